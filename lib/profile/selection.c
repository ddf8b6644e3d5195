#include "lib/profile/selection.h"

#include <strings.h>

void sample_selection_release(struct sample_selection *selection)
{
	vec_release(&selection->times.ranges);
	vec_release(&selection->events);
	vec_release(&selection->comms);
	u32_map_release(&selection->pids);
	u32_map_release(&selection->tids);
	u32_map_release(&selection->cpus);
}

bool event_name_matches(const struct event *event, const char *wanted)
{
	size_t length = strlen(wanted);

	for (const char *part = event->name; part; part = strpbrk(part, ":/")) {
		part += part != event->name || *part == ':' || *part == '/';
		if (strncasecmp(part, wanted, length) == 0 && strchr(":/", part[length]))
			return true;
	}
	return false;
}

bool selection_wants_event(const struct sample_selection *selection, const struct event *event)
{
	vec_for_each(wanted, &selection->events) {
		if (event_name_matches(event, *wanted))
			return true;
	}
	return !selection->events.count;
}

static bool set_allows(const struct u32_map *set, u32 number)
{
	return !set->count || u32_map_find(set, number);
}

bool selection_wants_thread(const struct sample_selection *selection, const struct tables *tables,
			    const struct thread *thread)
{
	if (!set_allows(&selection->pids, thread->pid) ||
	    !set_allows(&selection->tids, thread->tid))
		return false;
	vec_for_each(comm, &selection->comms) {
		if (strcmp(*comm, tables_string(tables, thread->comm)) == 0)
			return true;
	}
	return !selection->comms.count;
}

static bool event_is_wait(const struct event *event)
{
	return event->kind == EVENT_OFF_CPU || event->kind == EVENT_RUNQ;
}

bool recording_has_waits(const struct recording *recording)
{
	vec_for_each(event, &recording->events) {
		if (event_is_wait(event))
			return true;
	}
	return false;
}

static void test_times(const struct times *times, const struct batch *batch, u8 *keep)
{
	const u64 *time_ns = batch->columns[COL_TIME];
	size_t count = batch->count;

	memset(keep, 0, count);
	vec_for_each(range, &times->ranges) {
		u64 from_ns = range->from.ns, to_ns = range->to.ns;

		for (size_t i = 0; i < count; i++)
			keep[i] |= (time_ns[i] >= from_ns) & (time_ns[i] <= to_ns);
	}
}

/* A wait is sampled at its end, and counts for as long as it lies in the ranges. */
static void trim_waits(const struct times *times, struct batch *batch, u8 *keep)
{
	u64 *time_ns = batch->columns[COL_TIME], *periods = batch->columns[COL_PERIOD];

	for (size_t i = 0; i < batch->count; i++) {
		if (!event_is_wait(&batch->recording->events.items[batch->columns[COL_EVENT][i]]))
			continue;
		periods[i] =
			times_trim(times, time_ns[i] - MIN(periods[i], time_ns[i]), &time_ns[i]);
		keep[i] |= periods[i] > 0;
	}
}

static void test_ids(const u8 *wanted, const u64 *ids, size_t count, u8 *keep)
{
	for (size_t i = 0; i < count; i++)
		keep[i] &= wanted[ids[i]];
}

static void test_batch(struct selector *selector, struct batch *batch, u8 *keep)
{
	const struct sample_selection *selection = selector->selection;
	struct tables *tables = batch->tables;

	if (selector->columns & BIT(COL_TIME))
		test_times(&selection->times, batch, keep);
	else
		memset(keep, 1, batch->count);
	if (selector->trims)
		trim_waits(&selection->times, batch, keep);
	if (selection->events.count) {
		for (size_t i = selector->events.count; i < batch->recording->events.count; i++)
			vec_push(&selector->events,
				 selection_wants_event(selection,
						       &batch->recording->events.items[i]));
		test_ids(selector->events.items, batch->columns[COL_EVENT], batch->count, keep);
	}
	if (selector->columns & BIT(COL_THREAD)) {
		for (size_t i = selector->threads.count; i < tables->threads.count; i++)
			vec_push(&selector->threads,
				 selection_wants_thread(selection, tables,
							&tables->threads.items[i]));
		test_ids(selector->threads.items, batch->columns[COL_THREAD], batch->count, keep);
	}
	for (size_t i = 0; selector->columns & BIT(COL_CPU) && i < batch->count; i++)
		keep[i] &= set_allows(&selection->cpus, batch->columns[COL_CPU][i]);
	for (size_t i = 0; selector->columns & BIT(COL_STACK) && i < batch->count; i++)
		keep[i] = keep[i] && path_is_shown(view_path(selector->view, tables,
							     batch->columns[COL_STACK][i]));
}

static struct error *selector_batch(struct sink *sink, struct batch *batch)
{
	struct selector *selector = container_of(sink, struct selector, sink);
	const u8 *keep = selector->keep;

	if (!keep)
		return selector->next->batch(selector->next, batch);
	test_batch(selector, batch, selector->keep);
	for (size_t start = 0, end; start < batch->count; start = end) {
		const u64 *events = batch->columns[COL_EVENT];
		struct event_counts *counts = &batch->recording->events.items[events[start]].counts;
		u64 dropped = 0;

		for (end = start; end < batch->count && events[end] == events[start]; end++)
			dropped += !keep[end];
		counts->samples -= dropped;
		counts->filtered_user += dropped;
	}
	batch_keep(batch, keep);
	selector->passed |= batch->count != 0;
	return batch->count ? selector->next->batch(selector->next, batch) : NULL;
}

static struct error *check_event_names(const struct sample_selection *selection,
				       const struct recording *recording)
{
	AUTO_RELEASE(buf) struct buf names = { 0 };

	vec_for_each(wanted, &selection->events) {
		bool found = false;

		names.size = 0;
		vec_for_each(event, &recording->events) {
			found |= event_name_matches(event, *wanted);
			buf_printf(&names, "%s%s", names.size ? ", " : "", event->name);
		}
		if (!found)
			return error_usage("--event: the recording has no event '%s'; it has %s",
					   *wanted, buf_cstr(&names));
	}
	return NULL;
}

bool selection_has_column(const struct sample_selection *selection,
			  const struct recording *recording, enum column column)
{
	vec_for_each(event, &recording->events) {
		if (event->columns & BIT(column) && selection_wants_event(selection, event))
			return true;
	}
	return false;
}

static struct error *selector_begin(struct sink *sink, struct recording *recording)
{
	struct selector *selector = container_of(sink, struct selector, sink);
	const struct sample_selection *selection = selector->selection;

	TRY(check_event_names(selection, recording));
	if (selection->times.ranges.count && !selection_has_column(selection, recording, COL_TIME))
		return error_usage("--time: the samples have no times; perf record -T adds them");
	if (selection->cpus.count && !selection_has_column(selection, recording, COL_CPU))
		return error_usage(
			"--cpu: the samples have no CPU; perf record --sample-cpu adds it");
	selector->trims = selector->role == SELECT_BEFORE_PROFILE &&
			  selection->times.ranges.count && recording_has_waits(recording);
	TRY(sink_begin(selector->next, recording));
	/* Now that it knows the events, the next sink may need less. */
	sink->columns = selector->next->columns | selector->columns;
	return NULL;
}

static struct error *selector_end_segment(struct sink *sink, struct tables *tables)
{
	struct selector *selector = container_of(sink, struct selector, sink);
	struct error *error = sink_end_segment(selector->next, tables);

	selector->threads.count = 0;
	view_end_segment(selector->view);
	return error;
}

void selector_init(struct selector *selector, const struct sample_selection *selection,
		   struct view *view, struct sink *next, enum selector_role role)
{
	u64 columns = 0;

	if (role != SELECT_AFTER_PROFILE) {
		columns |= selection->times.ranges.count ? BIT(COL_TIME) : 0;
		columns |= selection->events.count ? BIT(COL_EVENT) : 0;
		columns |= selection->cpus.count ? BIT(COL_CPU) : 0;
	}
	if (role != SELECT_BEFORE_PROFILE) {
		if (selection->comms.count || selection->pids.count || selection->tids.count)
			columns |= BIT(COL_THREAD);
		columns |= view_selects(&view->options) ? BIT(COL_STACK) : 0;
	}
	columns |= columns ? BIT(COL_EVENT) : 0;
	*selector = (struct selector){
		.sink = { .columns = next->columns | columns,
			  .begin = selector_begin,
			  .batch = selector_batch,
			  .end_segment = selector_end_segment },
		.selection = selection,
		.view = view,
		.next = next,
		.columns = columns,
		.role = role,
		.keep = columns ? xmalloc(BATCH_MAX_SAMPLES) : NULL,
	};
}

void selector_release(struct selector *selector)
{
	free(selector->keep);
	vec_release(&selector->events);
	vec_release(&selector->threads);
}
