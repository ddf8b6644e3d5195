#include "cmd/record_plan.h"

#include <bpf/bpf.h>

#include "bpf/express.h"
#include "bpf/loader.h"
#include "bpf/stack.h"
#include "cmd/record_choice.h"
#include "lib/base/log.h"

static struct event *row_of(const struct record_plan *plan, const struct planned_event *event)
{
	return &plan->recording->events.items[event->row];
}

static enum stack_mode stacks_for(const struct record_options *options,
				  const struct planned_event *event)
{
	static const enum stack_mode modes[] = { [EVENT_STACKS_NO] = STACKS_NONE,
						 [EVENT_STACKS_FP] = STACKS_FP,
						 [EVENT_STACKS_DWARF] = STACKS_UNWIND };
	bool implied = filter_needs_stacks(event->filter) ||
		       (options->off_cpu && event->spec->event.kind == EVENT_OFF_CPU);

	if (event->spec->stacks != EVENT_STACKS_DEFAULT)
		return modes[event->spec->stacks];
	return implied && !options->stacks_given ? STACKS_UNWIND : options->sampling.stacks;
}

static void set_sampling(const struct record_options *options, struct planned_event *event)
{
	const struct event *own = &event->spec->event;

	event->sampling = options->sampling;
	event->sampling.columns |= filter_columns(event->filter);
	event->sampling.stacks = stacks_for(options, event);
	if (own->rate) {
		event->sampling.period = own->frequency ? 0 : own->rate;
		event->sampling.frequency = own->frequency ? own->rate : 0;
	}
}

static void add_row(struct record_plan *plan, struct planned_event *event)
{
	struct event row = event->spec->event;

	row.filter = filter_text(event->filter);
	event->row = event->spec->auxiliary ? -1 : (int)recording_add_event(plan->recording, &row);
}

struct error *record_plan_need_outputs(struct record_plan *plan)
{
	if (plan->output_map >= 0)
		return NULL;
	loader_init();
	plan->output_map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "trc_outputs", sizeof(int),
					  sizeof(int), cpus_possible(), NULL);
	if (plan->output_map >= 0)
		return NULL;
	plan->output_map = -1;
	return error_hint(error_errno("cannot make a BPF map"),
			  "run trc as root, or with CAP_BPF and CAP_PERFMON");
}

struct error *record_plan_load_filter(struct record_plan *plan, struct planned_event *event,
				      struct filter_hook hook)
{
	hook.event = row_of(plan, event);
	TRY(filter_check(event->filter, hook.event));
	return filter_load(event->filter, &hook, &event->program);
}

static struct error *load_copier(struct record_plan *plan, struct planned_event *event)
{
	TRY(record_plan_need_outputs(plan));
	TRY(stack_copier_new(plan->output_map, &event->copier));
	stack_copier_prepare(&event->sampler->attr);
	event->sampler->snapshots = true;
	event->sampler->program = stack_copier_program(event->copier);
	return NULL;
}

/* A program on a tracepoint would act for every tracer on the machine. */
static bool takes_programs(const struct planned_event *event)
{
	return event->spec->attr.type != PERF_TYPE_TRACEPOINT;
}

static void plan_user_stacks(struct record_plan *plan, struct planned_event *event)
{
	if (takes_programs(event) && !plan->options->stack_bytes) {
		AUTO(error) struct error *error = load_copier(plan, event);

		if (!error)
			return;
		log_debug("using the kernel's copy of the stack: %s", error->message);
	}
	sampler_dump_stacks(event->sampler, plan->options->stack_bytes);
}

/* Not for running tasks: the decoder needs the kernel's ids to see what is sampled twice. */
static void plan_express(struct record_plan *plan, struct planned_event *event)
{
	if (target_is_attached(&plan->options->targets.target) ||
	    !express_suits(event->sampler, filter_columns(event->filter)))
		return;

	AUTO(error)
	struct error *error =
		express_new(event->sampler, plan->options->ring_bytes, &event->express);

	if (error)
		log_debug("the kernel writes the samples: %s", error->message);
}

static struct error *plan_program(struct record_plan *plan, struct planned_event *event)
{
	struct sampler *sampler = event->sampler;
	struct filter_hook hook = { .type = BPF_PROG_TYPE_PERF_EVENT,
				    .next_fd = MAX(sampler->program, 0) };

	if (filter_columns(event->filter) & (BIT(COL_UID) | BIT(COL_GID))) {
		error_free(record_plan_need_outputs(plan));
		hook.creds_map_fd = MAX(plan->output_map, 0);
	}
	TRY(record_plan_load_filter(plan, event, hook));
	if (filter_program_fd(event->program) >= 0) {
		sampler->program = filter_program_fd(event->program);
		sampler->wire_creds = hook.creds_map_fd;
	}
	return NULL;
}

static struct error *plan_filter(struct record_plan *plan, struct planned_event *event)
{
	if (takes_programs(event))
		return plan_program(plan, event);
	TRY(filter_check(event->filter, row_of(plan, event)));
	/* The kernel filters hits, not samples, which is the same only if each hit is one. */
	if (sampler_samples_every_hit(event->sampler))
		event->sampler->tracepoint_filter =
			filter_for_tracepoint(event->filter, row_of(plan, event), &event->rest);
	return NULL;
}

static struct error *check_collisions(const struct record_plan *plan, const struct sampler *sampler)
{
	for (const struct sampler *other = plan->samplers.items; other < sampler; other++) {
		if (samplers_collide(other, sampler))
			return error_hint(
				error_usage(
					"%s and %s are one software event, and the kernel would mix up their samples",
					other->spec->event.name, sampler->spec->event.name),
				"give it once, and join its filters with ||");
	}
	return NULL;
}

static struct error *plan_sampler(struct record_plan *plan, struct planned_event *event)
{
	struct sampler *sampler = &plan->samplers.items[plan->samplers.count++];

	event->sampler = sampler;
	TRY(sampler_init(sampler, event->spec, &event->sampling));
	sampler->event = event->row;
	sampler->leader =
		(plan->events.items[event->spec->leader].sampler ?: sampler) - plan->samplers.items;
	if (event->row < 0)
		return NULL;
	TRY(check_collisions(plan, sampler));
	if (event->sampling.stacks == STACKS_UNWIND)
		plan_user_stacks(plan, event);
	plan_express(plan, event);
	sampler_describe(sampler, row_of(plan, event));
	row_of(plan, event)->columns |= event->sampling.columns & (BIT(COL_UID) | BIT(COL_GID));
	if (event->filter)
		TRY(plan_filter(plan, event));
	if (sampler->program >= 0)
		event_attr_prepare_for_bpf(&sampler->attr);
	return NULL;
}

/* Opening the map's events takes privileges of its own, so it stays only if it has a user. */
static void drop_unused_outputs(struct record_plan *plan)
{
	vec_for_each(sampler, &plan->samplers) {
		if (sampler->snapshots || sampler->wire_creds)
			return;
	}
	close_cleanup(&plan->output_map);
}

struct error *record_plan_make(struct record_plan *plan, const struct record_options *options,
			       struct recording *recording)
{
	*plan = (struct record_plan){ .options = options,
				      .recording = recording,
				      .output_map = -1 };
	TRY(record_choose_events(plan));
	vec_for_each(event, &plan->events) {
		set_sampling(options, event);
		add_row(plan, event);
	}
	vec_reserve(&plan->samplers, plan->events.count);
	vec_for_each(event, &plan->events) {
		if (event->spec->event.kind == EVENT_PERF)
			TRY(plan_sampler(plan, event));
	}
	drop_unused_outputs(plan);
	return NULL;
}

void record_plan_release(struct record_plan *plan)
{
	if (!plan->options)
		return;
	vec_for_each(event, &plan->events) {
		if (event->program)
			filter_program_free(event->program);
		if (event->copier)
			stack_copier_free(event->copier);
		express_free(event->express);
	}
	vec_for_each(sampler, &plan->samplers)
		sampler_release(sampler);
	vec_for_each(filter, &plan->filters)
		filter_free(*filter);
	vec_release(&plan->events);
	vec_release(&plan->samplers);
	vec_release(&plan->filters);
	event_list_release(&plan->list);
	close_cleanup(&plan->output_map);
}

/*
 * One clr: name gives many events, and a filter is for those of them that have its fields. If none
 * has, the most useful error is one that suggests a field, and the least the first event's.
 */
static struct error *check_siblings(const struct record_plan *plan,
				    const struct planned_event *event)
{
	AUTO(error) struct error *best = NULL;
	size_t seen = 0;

	vec_for_each(other, &plan->events) {
		if (other->choice != event->choice || other->spec->event.kind != EVENT_CLR)
			continue;

		AUTO(error) struct error *error = filter_check(event->filter, row_of(plan, other));

		if (!error)
			return NULL;
		if (seen++ == 0 || (!strstr(best->message, "did you mean") &&
				    (seen == 2 || strstr(error->message, "did you mean"))))
			best = error_first(MOVE(error), best);
	}
	return MOVE(best);
}

struct error *record_plan_check_filters(struct record_plan *plan)
{
	vec_for_each(event, &plan->events) {
		if (event->sampler || event->program || !event->filter)
			continue;

		AUTO(error) struct error *error = filter_check(event->filter, row_of(plan, event));

		if (!error)
			continue;
		if (event->spec->event.kind != EVENT_CLR)
			return MOVE(error);
		TRY(check_siblings(plan, event));
		event->filter = NULL;
		row_of(plan, event)->filter = "";
	}
	return NULL;
}

/*
 * A thread that starts during an attach can inherit an event before it has its program, and waits
 * that are open at the end come from user space.
 */
static bool may_bypass_program(const struct record_plan *plan, const struct planned_event *event)
{
	enum event_kind kind = event->spec->event.kind;

	return kind == EVENT_OFF_CPU || kind == EVENT_RUNQ ||
	       (kind == EVENT_PERF && target_is_attached(&plan->options->targets.target));
}

static const struct filter *rest_of(const struct record_plan *plan,
				    const struct planned_event *event)
{
	if (event->sampler && event->sampler->tracepoint_filter && !event->sampler->filter_refused)
		return event->rest;
	if (event->program && !may_bypass_program(plan, event))
		return filter_program_rest(event->program);
	return event->filter;
}

void record_plan_add_filters(const struct record_plan *plan, struct filter_stage *stage)
{
	vec_for_each(event, &plan->events) {
		const struct filter *rest = rest_of(plan, event);

		if (rest && event->row >= 0)
			filter_stage_add(stage, event->row, rest);
	}
}

void record_plan_count(const struct record_plan *plan)
{
	vec_for_each(event, &plan->events) {
		if (event->program)
			row_of(plan, event)->counts.filtered_kernel =
				filter_program_dropped(event->program);
		if (event->copier)
			event->sampler->program_lost = stack_copier_lost(event->copier);
		if (event->express)
			event->sampler->program_lost = express_lost(event->express);
	}
}

static void describe_sampler(const struct record_plan *plan, const struct sampler *sampler,
			     struct buf *out)
{
	const struct sampler *leader = &plan->samplers.items[sampler->leader];

	event_attr_describe(&sampler->attr, out);
	if (leader != sampler)
		buf_printf(out, "  in the group of %s\n", leader->spec->event.name);
	if (sampler->spec->cpus)
		buf_printf(out, "  on CPUs %s\n", sampler->spec->cpus);
	if (sampler->event < 0)
		buf_str(out, "  leads its group, and takes no samples\n");
	if (sampler->own_rings)
		buf_str(out,
			"  a BPF program gathers and writes these fields, in place of the kernel\n");
	if (sampler->snapshots)
		buf_str(out, "  user stacks are copied by a BPF program\n");
}

static void describe_filter(const struct record_plan *plan, const struct planned_event *event,
			    struct buf *out)
{
	const char *indent = "    ";

	buf_printf(out, "  filter: %s\n", filter_text(event->filter));
	if (event->program)
		filter_program_describe(event->program, indent, out);
	else if (event->sampler && sampler_samples_every_hit(event->sampler))
		filter_describe_tracepoint(event->filter, row_of(plan, event), indent, out);
	else
		buf_printf(out, "%sall of it runs in the recorder\n", indent);
}

void record_plan_describe(const struct record_plan *plan, struct buf *out)
{
	vec_for_each(event, &plan->events) {
		buf_printf(out, "%s\n", event->spec->event.name);
		if (event->sampler)
			describe_sampler(plan, event->sampler, out);
		else
			buf_printf(out, "  comes from %s\n",
				   event->spec->event.kind == EVENT_CLR ? "the .NET runtime" :
									  "a BPF program");
		if (event->filter && event->row >= 0)
			describe_filter(plan, event, out);
	}
}
