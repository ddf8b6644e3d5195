#include "format/trace/summary.h"

#include "lib/model/batch.h"

#define MAX_FIELDS 1024

enum event_flags { FLAG_FREQUENCY = 1, FLAG_STACKS = 2, FLAG_WEIGHT_STRUCT = 4 };

/* In the order in which they are stored. */
static const size_t counters[] = {
	offsetof(struct event_counts, samples),
	offsetof(struct event_counts, filtered_kernel),
	offsetof(struct event_counts, filtered_user),
	offsetof(struct event_counts, lost),
	offsetof(struct event_counts, count),
	offsetof(struct event_counts, throttles),
	offsetof(struct event_counts, throttled_ns),
	offsetof(struct event_counts, missed_ticks),
};

static u64 *counter(const struct event_counts *counts, size_t index)
{
	return (u64 *)((const char *)counts + counters[index]);
}

void tally_take(struct tally *tally, const struct recording *recording)
{
	tally->events.count = 0;
	vec_for_each(event, &recording->events)
		vec_push(&tally->events, event->counts);
	memcpy(tally->records, recording->records, sizeof(tally->records));
	tally->lost_sideband = recording->lost_sideband;
}

void tally_release(struct tally *tally)
{
	vec_release(&tally->events);
}

static void put_text(struct buf *out, const char *text)
{
	buf_add(out, text, strlen(text) + 1);
}

static void put_event(struct buf *out, const struct event *event)
{
	AUTO_RELEASE(buf) struct buf item = { 0 };

	put_text(&item, event->name);
	put_text(&item, event->filter);
	put_text(&item, event->format);
	buf_varint(&item, event->kind);
	buf_varint(&item, event->type);
	buf_varint(&item, event->config);
	buf_varint(&item, event->rate);
	buf_varint(&item, event->columns);
	buf_varint(&item, event->frequency * FLAG_FREQUENCY | event->stacks * FLAG_STACKS |
				  event->weight_struct * FLAG_WEIGHT_STRUCT);
	buf_varint(&item, event->field_count);
	for (size_t i = 0; i < event->field_count; i++) {
		put_text(&item, event->fields[i].name);
		buf_varint(&item, event->fields[i].kind);
		buf_varint(&item, event->fields[i].offset);
		buf_varint(&item, event->fields[i].size);
	}
	buf_varint(out, item.size);
	buf_add(out, item.data, item.size);
}

void header_encode(const struct recording *recording, u64 start_ns, struct buf *out)
{
	u64 unix_ns = recording->start_unix_ns;

	out->size = 0;
	buf_varint(out, start_ns);
	buf_varint(out, unix_ns ? unix_ns + (start_ns - recording->start_ns) : 0);
	buf_varint(out, INFOS);
	for (enum info info = 0; info < INFOS; info++)
		put_text(out, recording_info(recording, info));
	buf_varint(out, recording->events.count);
	vec_for_each(event, &recording->events)
		put_event(out, event);
}

static bool get_event(struct cursor in, struct recording *recording)
{
	struct event event = { .name = cursor_cstr(&in) };

	event.filter = cursor_cstr(&in);
	event.format = cursor_cstr(&in);

	u64 kind = cursor_varint(&in);

	event.kind = kind < EVENT_KINDS ? kind : EVENT_PROBE;
	event.type = cursor_varint(&in);
	event.config = cursor_varint(&in);
	event.rate = cursor_varint(&in);
	event.columns = (cursor_varint(&in) & COLUMNS_ALL) | COLUMNS_ALWAYS;

	u64 flags = cursor_varint(&in);

	event.frequency = flags & FLAG_FREQUENCY;
	event.stacks = flags & FLAG_STACKS;
	event.weight_struct = flags & FLAG_WEIGHT_STRUCT;
	event.field_count = cursor_varint(&in);
	if (event.field_count > MAX_FIELDS)
		return false;

	AUTO_FREE struct field *fields = xcalloc(event.field_count, sizeof(*fields));

	for (struct field *field = fields; field < fields + event.field_count; field++) {
		field->name = cursor_cstr(&in);
		kind = cursor_varint(&in);
		field->kind = kind < FIELD_KINDS ? kind : FIELD_BYTES;
		field->offset = cursor_varint(&in);
		field->size = cursor_varint(&in);
	}
	event.fields = fields;
	if (!in.overrun)
		recording_add_event(recording, &event);
	return !in.overrun;
}

bool header_decode(struct cursor in, struct recording *recording)
{
	recording->start_ns = cursor_varint(&in);
	recording->start_unix_ns = cursor_varint(&in);
	for (u64 info = 0, count = cursor_varint(&in); info < count && !in.overrun; info++) {
		const char *text = cursor_cstr(&in);

		if (info < INFOS && !*recording_info(recording, info))
			recording_set_info(recording, info, text);
	}

	u64 count = cursor_varint(&in);

	for (u64 i = 0; i < count && count <= MAX_EVENTS; i++) {
		struct cursor item = cursor_slice(&in, cursor_varint(&in));

		if (i == recording->events.count && !get_event(item, recording))
			return false;
	}
	return !in.overrun && count <= MAX_EVENTS;
}

void counts_encode(const struct recording *recording, const struct tally *before, struct buf *out)
{
	static const struct event_counts none;

	out->size = 0;
	buf_varint(out, recording->end_ns);
	buf_varint(out, recording->incomplete);
	buf_varint(out, recording->lost_sideband - before->lost_sideband);
	buf_varint(out, RECORD_TYPES);
	for (size_t type = 0; type < RECORD_TYPES; type++)
		buf_varint(out, recording->records[type] - before->records[type]);
	buf_varint(out, recording->events.count);
	buf_varint(out, ARRAY_SIZE(counters));
	for (size_t event = 0; event < recording->events.count; event++) {
		const struct event_counts *now = &recording->events.items[event].counts;
		const struct event_counts *then =
			event < before->events.count ? &before->events.items[event] : &none;

		for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
			buf_varint(out,
				   *counter(now, i) - MIN(*counter(then, i), *counter(now, i)));
	}
	buf_varint(out, recording->notes.count);
	vec_for_each(note, &recording->notes)
		put_text(out, *note);
}

static void advance(u64 *total, u64 *seen, u64 now)
{
	*total += now - *seen;
	*seen = now;
}

bool counts_decode(struct cursor in, struct tally *seen, struct recording *recording)
{
	recording->end_ns = cursor_varint(&in);
	recording->incomplete |= cursor_varint(&in) & 1;
	advance(&recording->lost_sideband, &seen->lost_sideband, cursor_varint(&in));
	for (u64 type = 0, count = cursor_varint(&in); type < count && !in.overrun; type++) {
		u64 now = cursor_varint(&in);

		if (type < RECORD_TYPES)
			advance(&recording->records[type], &seen->records[type], now);
	}

	u64 event_count = cursor_varint(&in), counter_count = cursor_varint(&in);

	vec_extend(&seen->events, recording->events.count);
	for (u64 event = 0; event < MIN(event_count, (u64)MAX_EVENTS); event++) {
		for (u64 i = 0; i < counter_count && !in.overrun; i++) {
			u64 now = cursor_varint(&in), unused = 0;

			if (event < recording->events.count && i < ARRAY_SIZE(counters))
				advance(i ? counter(&recording->events.items[event].counts, i) :
					    &unused,
					counter(&seen->events.items[event], i), now);
		}
	}
	for (u64 i = 0, count = cursor_varint(&in); i < count && !in.overrun; i++)
		recording_note(recording, "%s", cursor_cstr(&in));
	return !in.overrun;
}
