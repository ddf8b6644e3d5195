/* What is known of a recording as a whole: the machine, the events, and what became of samples. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/vec.h"
#include "lib/model/payload.h"

enum { MAX_EVENTS = 4096 };

/* These numbers are stored in traces. */
enum event_kind {
	EVENT_PERF, /* `type` and `config` are those of its perf_event_attr */
	EVENT_MEM_FAULTS,
	EVENT_OFF_CPU, /* the time is the end of the wait, the period its length or weight in ns */
	EVENT_RUNQ, /* likewise */
	EVENT_PROBE,
	EVENT_CLR,
	EVENT_KINDS
};

/*
 * Running totals. For an event of period 1, the first four add up to `count`. A source adds each
 * batch to `samples`; a filter behind it moves what it drops from there to `filtered_user`.
 */
struct event_counts {
	u64 samples; /* kept */
	u64 filtered_kernel, filtered_user;
	u64 lost;
	u64 count; /* the kernel's own count of the event; 0 when unknown */
	u64 throttles, throttled_ns;
	u64 missed_ticks; /* of a clock whose timer came late; only some kernels tell */
};

struct event {
	const char *name;
	const char *filter; /* as it was given to record, or "" */
	const char *format; /* a tracepoint's format file, or "" */
	enum event_kind kind;
	u32 type;
	u64 config;
	u64 rate; /* the period, or with `frequency` the samples a second */
	u64 columns; /* BIT(enum column) for each that its samples have */
	bool frequency;
	bool stacks; /* samples have call chains */
	bool weight_struct; /* COL_WEIGHT packs three weights of 32, 16 and 16 bits */
	const struct field *fields; /* of the payload */
	size_t field_count;
	struct event_counts counts;
};

/* Text about the recording. These numbers are stored in traces. */
enum info {
	INFO_HOST,
	INFO_KERNEL, /* the release */
	INFO_ARCH, /* as in uname -m */
	INFO_CPU, /* the model */
	INFO_CPUS, /* how many were online */
	INFO_COMMAND, /* the recorder's command line */
	INFO_RECORDER, /* such as "trc 0.1.0" or "perf 6.12" */
	INFOS
};

/* Counts of the kernel's records are kept for types below this, which covers perf's own too. */
enum { RECORD_TYPES = 96 };

/* A zeroed recording is empty. Its text and fields live in its arena. */
struct recording {
	const char *info[INFOS]; /* read through recording_info() */
	u64 start_ns, end_ns; /* on the samples' clock */
	u64 first_sample_ns, last_sample_ns; /* of the samples read so far */
	u64 start_unix_ns; /* the date at start_ns, or 0 */
	VEC(struct event) events;
	u64 records[RECORD_TYPES]; /* by PERF_RECORD_*, samples excepted */
	u64 lost_sideband; /* mapping, fork and name records that the kernel lost */
	bool incomplete; /* cut short or damaged; a note says how */
	VEC(const char *) notes; /* what anyone who reads the results should know */
	struct arena arena;
};

void recording_release(struct recording *recording);
void recording_set_info(struct recording *recording, enum info info, const char *text);
/* Adds a note unless it is there already. */
void recording_note(struct recording *recording, const char *format, ...) PRINTF(2, 3);
/* Adds a copy of the event, its text and fields included, and returns its index. */
u32 recording_add_event(struct recording *recording, const struct event *event);

static inline const char *recording_info(const struct recording *recording, enum info info)
{
	return recording->info[info] ? recording->info[info] : "";
}

/* Widens first_sample_ns and last_sample_ns to cover these times. */
static inline void recording_cover(struct recording *recording, u64 first_ns, u64 last_ns)
{
	if (!recording->last_sample_ns || first_ns < recording->first_sample_ns)
		recording->first_sample_ns = first_ns;
	recording->last_sample_ns = MAX(recording->last_sample_ns, last_ns);
}

void event_counts_add(struct event_counts *sum, const struct event_counts *more);
/* The share of missed ticks, or 0 up to 1%: any virtual machine misses a few. */
double event_counts_missed_percent(const struct event_counts *counts);
/* The payload field of this name, in any case, or NULL. */
const struct field *event_field(const struct event *event, const char *name);
/* Whether its periods are nanoseconds. */
bool event_measures_time(const struct event *event);
bool event_is_tracepoint(const struct event *event);
