#include "format/merge.h"

static bool same_event(const struct event *a, const struct event *b)
{
	if (strcmp(a->name, b->name) != 0 || a->kind != b->kind ||
	    (a->columns & b->columns & BIT(COL_WEIGHT) && a->weight_struct != b->weight_struct) ||
	    a->field_count != b->field_count)
		return false;
	for (size_t i = 0; i < a->field_count; i++) {
		const struct field *x = &a->fields[i], *y = &b->fields[i];

		if (strcmp(x->name, y->name) != 0 || x->kind != y->kind || x->offset != y->offset ||
		    x->size != y->size)
			return false;
	}
	return true;
}

/* The columns that only some inputs have are given up, which is too late once samples have gone. */
static bool can_join(const struct merge *merge, const struct event *event,
		     const struct event *merged)
{
	return same_event(event, merged) && (!merge->begun || !(merged->columns & ~event->columns));
}

static void join(struct recording *recording, const struct event *event, struct event *merged)
{
	if (merged->columns != event->columns)
		recording_note(recording, "fields that only some inputs have for %s are left out",
			       event->name);
	merged->columns &= event->columns;
	merged->stacks |= event->stacks;
}

static void add_info(struct recording *merged, enum info info, const char *text)
{
	const char *known = recording_info(merged, info);
	AUTO_FREE char *list = xasprintf(", %s, ", known);
	AUTO_FREE char *item = xasprintf(", %s, ", text);

	if (!*text || strstr(list, item) || (*known && info != INFO_HOST))
		return;

	AUTO_FREE char *longer = xasprintf("%s%s%s", known, *known ? ", " : "", text);

	recording_set_info(merged, info, longer);
}

struct error *merge_add_events(struct merge *merge, const struct recording *recording)
{
	struct recording *merged = merge->merged;
	bool taken[MAX_EVENTS + 1] = { false };

	merge->events.count = 0;
	vec_for_each(event, &recording->events) {
		size_t index = 0;

		while (index < merged->events.count &&
		       (taken[index] || !can_join(merge, event, &merged->events.items[index])))
			index++;
		if (index == MAX_EVENTS)
			return error_new("the inputs have more than %d different events",
					 MAX_EVENTS);
		if (index == merged->events.count) {
			recording_add_event(merged, event);
			vec_last(&merged->events).counts = (struct event_counts){ 0 };
		}
		join(merged, event, &merged->events.items[index]);
		taken[index] = true;
		vec_push(&merge->events, index);
	}
	vec_extend(&merge->counted, merged->events.count);
	for (enum info info = 0; info < INFOS; info++)
		add_info(merged, info, recording_info(recording, info));
	if (recording->start_ns && (!merged->start_ns || recording->start_ns < merged->start_ns)) {
		merged->start_ns = recording->start_ns;
		merged->start_unix_ns = recording->start_unix_ns;
	}
	return NULL;
}

static struct error *begin(struct sink *sink, struct recording *recording)
{
	struct merge *merge = container_of(sink, struct merge, sink);

	TRY(merge_add_events(merge, recording));
	if (!merge->begun)
		TRY(sink_begin(merge->next, merge->merged));
	merge->begun = true;
	sink->columns = merge->next->columns ? merge->next->columns | BIT(COL_EVENT) : 0;
	return NULL;
}

static struct error *pass_batch(struct sink *sink, struct batch *batch)
{
	struct merge *merge = container_of(sink, struct merge, sink);
	struct recording *own = batch->recording;
	u64 *events = batch->columns[COL_EVENT];

	if (own->events.count != merge->events.count)
		TRY(merge_add_events(merge, own));
	for (size_t i = 0; i < batch->count; i++) {
		events[i] = merge->events.items[events[i]];
		merge->merged->events.items[events[i]].counts.samples++;
		merge->counted.items[events[i]]++;
	}
	recording_cover(merge->merged, own->first_sample_ns, own->last_sample_ns);
	batch->recording = merge->merged;

	struct error *error = merge->next->batch(merge->next, batch);

	batch->recording = own;
	return error;
}

static struct error *end_segment(struct sink *sink, struct tables *tables)
{
	return sink_end_segment(container_of(sink, struct merge, sink)->next, tables);
}

void merge_init(struct merge *merge, struct recording *merged, struct sink *next)
{
	*merge = (struct merge){ .sink = { next->columns, begin, pass_batch, end_segment },
				 .next = next,
				 .merged = merged };
}

void merge_release(struct merge *merge)
{
	vec_release(&merge->events);
	vec_release(&merge->counted);
}

struct error *merge_add_totals(struct merge *merge, const struct recording *recording)
{
	struct recording *merged = merge->merged;

	TRY(merge_add_events(merge, recording));
	for (size_t i = 0; i < recording->events.count; i++) {
		u32 index = merge->events.items[i];
		struct event_counts *counts = &merged->events.items[index].counts;

		event_counts_add(counts, &recording->events.items[i].counts);
		counts->samples -= merge->counted.items[index];
		merge->counted.items[index] = 0;
	}
	for (size_t type = 0; type < RECORD_TYPES; type++)
		merged->records[type] += recording->records[type];
	merged->lost_sideband += recording->lost_sideband;
	merged->incomplete |= recording->incomplete;
	merged->end_ns = MAX(merged->end_ns, recording->end_ns);
	if (recording->last_sample_ns)
		recording_cover(merged, recording->first_sample_ns, recording->last_sample_ns);
	vec_for_each(note, &recording->notes)
		recording_note(merged, "%s", *note);
	return NULL;
}
