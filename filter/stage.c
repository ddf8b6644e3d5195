#include "filter/stage.h"

#include "filter/evaluate.h"
#include "lib/base/log.h"

struct rule {
	int event;
	const struct filter *filter;
};

/* What the rules come to for one event. */
struct lane {
	struct plan plan;
	bool planned;
	u32 count, end; /* of its rows in this batch */
};

struct filter_stage {
	struct sink sink;
	struct sink *next;
	VEC(struct rule) rules;
	VEC(struct lane) lanes; /* by event */
	struct evaluator evaluator;
	u32 *rows; /* of the batch, grouped by event */
	u8 *verdicts;
};

static struct error *plan_for_user_space(const struct filter *filter, const struct event *event,
					 struct plan *plan)
{
	TRY(plan_make(filter, event, plan));
	vec_for_each(part, &plan->parts) {
		if (cond_contains(part->cond, COND_KERNEL))
			return error_hint(
				error_usage("bad filter: only the kernel can test %s", part->text),
				"a trace has the address, not what is there; this needs "
				"'trc record', and a kernel that accepts the test");
	}
	return NULL;
}

static struct error *plan_lane(struct filter_stage *stage, const struct recording *recording,
			       u32 index)
{
	struct lane *lane = &stage->lanes.items[index];
	const struct event *event = &recording->events.items[index];

	if (lane->planned)
		return NULL;
	vec_for_each(rule, &stage->rules) {
		if (rule->event != (int)index && rule->event != FILTER_EVERY_EVENT)
			continue;

		struct error *error = plan_for_user_space(rule->filter, event, &lane->plan);

		TRY(error_hint(error, "--event chooses the events that a filter is for"));
	}
	lane->planned = true;
	return NULL;
}

/* Fails with the first event's error unless the filter suits one. */
static struct error *check_rule(const struct rule *rule, const struct recording *recording)
{
	AUTO(error) struct error *first = NULL;

	for (size_t i = 0; i < recording->events.count; i++) {
		AUTO_RELEASE(plan) struct plan plan = { 0 };

		if (rule->event != (int)i && rule->event != FILTER_EVERY_EVENT)
			continue;

		struct error *error =
			plan_for_user_space(rule->filter, &recording->events.items[i], &plan);

		if (!error)
			return NULL;
		first = error_first(first, error);
	}
	return MOVE(first);
}

static struct error *begin(struct sink *sink, struct recording *recording)
{
	struct filter_stage *stage = container_of(sink, struct filter_stage, sink);

	vec_for_each(rule, &stage->rules)
		TRY(check_rule(rule, recording));
	return sink_begin(stage->next, recording);
}

static void group_rows(struct filter_stage *stage, const struct batch *batch)
{
	const u64 *events = batch->columns[COL_EVENT];
	struct lane *lanes = stage->lanes.items;
	u32 *rows = stage->rows, start = 0;

	if (stage->lanes.count == 1) {
		lanes->count = lanes->end = batch->count;
		return;
	}
	vec_for_each(lane, &stage->lanes)
		lane->count = 0;
	for (size_t i = 0; i < batch->count; i++)
		lanes[events[i]].count++;
	vec_for_each(lane, &stage->lanes) {
		lane->end = start;
		start += lane->count;
	}
	for (size_t i = 0; i < batch->count; i++)
		rows[lanes[events[i]].end++] = i;
}

static struct error *filter_batch(struct sink *sink, struct batch *batch)
{
	struct filter_stage *stage = container_of(sink, struct filter_stage, sink);
	struct recording *recording = batch->recording;

	vec_extend(&stage->lanes, recording->events.count);
	group_rows(stage, batch);
	memset(stage->verdicts, 1, batch->count);
	for (u32 event = 0; event < recording->events.count; event++) {
		const struct lane *lane = &stage->lanes.items[event];
		const u32 *rows = stage->rows + lane->end - lane->count;
		struct event_counts *counts = &recording->events.items[event].counts;

		if (!lane->count)
			continue;
		TRY(plan_lane(stage, recording, event));

		size_t dropped = lane->count - evaluate(&stage->evaluator, &lane->plan, batch, rows,
							lane->count, stage->verdicts);

		counts->samples -= dropped;
		counts->filtered_user += dropped;
	}
	batch_keep(batch, stage->verdicts);
	return stage->next->batch(stage->next, batch);
}

static struct error *end_segment(struct sink *sink, struct tables *tables)
{
	struct filter_stage *stage = container_of(sink, struct filter_stage, sink);

	evaluator_end_segment(&stage->evaluator);
	return sink_end_segment(stage->next, tables);
}

struct filter_stage *filter_stage_new(struct sink *next)
{
	struct filter_stage *stage = NEW(struct filter_stage);

	stage->sink = (struct sink){ 0, begin, filter_batch, end_segment };
	stage->next = next;
	return stage;
}

void filter_stage_free(struct filter_stage *stage)
{
	if (!stage)
		return;
	evaluator_release(&stage->evaluator);
	vec_for_each(lane, &stage->lanes)
		plan_release(&lane->plan);
	vec_release(&stage->lanes);
	vec_release(&stage->rules);
	free(stage->rows);
	free(stage->verdicts);
	free(stage);
}

void filter_stage_add(struct filter_stage *stage, int event, const struct filter *filter)
{
	if (!filter)
		return;
	vec_push(&stage->rules, (struct rule){ event, filter });
	/* Any term may turn out to be a tracepoint's field. */
	stage->sink.columns |= filter_columns(filter) | BIT(COL_EVENT) | BIT(COL_PAYLOAD);
}

void filter_stage_use_symbolizer(struct filter_stage *stage, struct symbolizer *symbolizer)
{
	stage->evaluator.symbolizer = symbolizer;
}

struct sink *filter_stage_sink(struct filter_stage *stage)
{
	if (!stage->rules.count)
		return stage->next;
	if (!stage->rows) {
		stage->verdicts = xmalloc(BATCH_MAX_SAMPLES);
		stage->rows = xmalloc(BATCH_MAX_SAMPLES * sizeof(*stage->rows));
		for (u32 i = 0; i < BATCH_MAX_SAMPLES; i++)
			stage->rows[i] = i;
	}
	stage->sink.columns |= stage->next->columns;
	return &stage->sink;
}

void filter_stage_warn(const struct filter_stage *stage)
{
	vec_for_each(memo, &stage->evaluator.memos) {
		AUTO_RELEASE(buf) struct buf text = { 0 };
		const struct cond *cond = memo->cond;

		if (memo->matched || !memo->tried ||
		    (cond->kind == COND_TEXT && cond->operand.source != COL_CGROUP))
			continue;
		syntax_print_value(cond->value, &text);
		log_warn("filter: %s%s matched none of the samples that it was tried on",
			 cond->kind == COND_TEXT ? "the cgroup " : "", buf_cstr(&text));
	}
}
