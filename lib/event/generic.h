/* The events that have the same name on every machine: hardware, cache, software and trc's own. */
#pragma once

#include <linux/perf_event.h>

#include "lib/model/recording.h"

enum { GENERIC_NAME_SIZE = 32 };

struct generic_event {
	char name[GENERIC_NAME_SIZE];
	const char *alias; /* or NULL */
	enum event_kind kind;
	u32 type;
	u64 config;
	const char *summary; /* or NULL */
};

typedef VEC(struct generic_event) generic_event_vec;

/* Appends them all. */
void generic_events(generic_event_vec *out);
/* By any of its spellings, in any case. out->name is the spelling that matched. */
bool generic_event_find(const char *name, struct generic_event *out);

static inline bool generic_event_needs_pmu(const struct generic_event *event)
{
	return event->kind == EVENT_PERF && event->type != PERF_TYPE_SOFTWARE;
}
