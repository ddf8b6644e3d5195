#include "lib/model/recording.h"

#include <linux/perf_event.h>
#include <strings.h>

/* Keeps input that is damaged in many places from growing the list without end. */
#define MAX_NOTES 64

void recording_release(struct recording *recording)
{
	vec_release(&recording->events);
	vec_release(&recording->notes);
	arena_release(&recording->arena);
	*recording = (struct recording){ 0 };
}

static const char *keep_text(struct recording *recording, const char *text)
{
	return text && *text ? arena_strdup(&recording->arena, text) : "";
}

void recording_set_info(struct recording *recording, enum info info, const char *text)
{
	recording->info[info] = keep_text(recording, text);
}

void recording_note(struct recording *recording, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGS(format);

	vec_for_each(note, &recording->notes) {
		if (strcmp(*note, text) == 0)
			return;
	}
	if (recording->notes.count < MAX_NOTES)
		vec_push(&recording->notes, keep_text(recording, text));
}

u32 recording_add_event(struct recording *recording, const struct event *event)
{
	struct field *fields = arena_alloc(&recording->arena, event->field_count * sizeof(*fields));
	struct event copy = *event;

	for (size_t i = 0; i < event->field_count; i++) {
		fields[i] = event->fields[i];
		fields[i].name = keep_text(recording, fields[i].name);
	}
	copy.fields = fields;
	copy.name = keep_text(recording, event->name);
	copy.filter = keep_text(recording, event->filter);
	copy.format = keep_text(recording, event->format);
	return vec_push(&recording->events, copy);
}

void event_counts_add(struct event_counts *sum, const struct event_counts *more)
{
	sum->samples += more->samples;
	sum->filtered_kernel += more->filtered_kernel;
	sum->filtered_user += more->filtered_user;
	sum->lost += more->lost;
	sum->count += more->count;
	sum->throttles += more->throttles;
	sum->throttled_ns += more->throttled_ns;
	sum->missed_ticks += more->missed_ticks;
}

double event_counts_missed_percent(const struct event_counts *counts)
{
	u64 ticks = counts->samples + counts->filtered_kernel + counts->filtered_user +
		    counts->lost + counts->missed_ticks;

	return counts->missed_ticks * 100 > ticks ? 100.0 * counts->missed_ticks / ticks : 0;
}

const struct field *event_field(const struct event *event, const char *name)
{
	for (size_t i = 0; i < event->field_count; i++) {
		if (strcasecmp(event->fields[i].name, name) == 0)
			return &event->fields[i];
	}
	return NULL;
}

bool event_measures_time(const struct event *event)
{
	if (event->kind != EVENT_PERF)
		return event->kind == EVENT_OFF_CPU || event->kind == EVENT_RUNQ;
	return event->type == PERF_TYPE_SOFTWARE && (event->config == PERF_COUNT_SW_CPU_CLOCK ||
						     event->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool event_is_tracepoint(const struct event *event)
{
	return event->kind == EVENT_PERF && event->type == PERF_TYPE_TRACEPOINT;
}
