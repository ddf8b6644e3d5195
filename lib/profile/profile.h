/*
 * A profile sums samples by context and path. It counts by the segment's ids and names each
 * distinct stack once, when the segment ends. For one thread.
 */
#pragma once

#include "lib/model/batch.h"
#include "lib/profile/trust.h"
#include "lib/profile/view.h"

/* Tells what a sample's payload is summed by. Embed it. */
struct payload_namer {
	void (*name)(struct payload_namer *namer, struct buf *out, const struct batch *batch,
		     size_t sample);
};

/* What tells contexts apart, besides the event. Each one more makes more rows. */
struct profile_options {
	bool comm, pid, tid;
	u64 columns; /* at most CONTEXT_VALUES; not COL_EVENT, COL_THREAD or COL_STACK */
	u64 time_step_ns; /* COL_TIME is rounded down to this */
	struct payload_namer *payloads; /* needed with COL_PAYLOAD */
};

enum { CONTEXT_VALUES = 8 };

/* What was not asked for is 0. Some contexts have no rows. */
struct context {
	u32 event;
	u32 comm; /* for view_text() */
	s32 pid, tid;
	u64 values[CONTEXT_VALUES]; /* see context_value() */
};

struct cost {
	u64 samples;
	u64 weight; /* the sum of periods */
};

/* No two rows have the same context and path. */
struct profile_row {
	u32 context, path;
	struct cost cost;
};

/* Events whose weights add up. See metric_leader(). */
struct metric {
	u32 leader; /* the first of its events */
	const char *name; /* such as "cycles" or "cpu-clock+off-cpu+runq" */
	bool time; /* weights are ns */
	bool stacks;
	bool selected; /* false if --event leaves it out; its name is then empty */
	struct cost total; /* of its rows */
	struct cost hidden; /* left out by thread, dso or symbol */
};

struct profile {
	struct sink sink;
	struct profile_options options;
	struct view *view; /* not owned */
	const struct recording *recording; /* not owned */
	const struct sample_selection
		*selection; /* may be NULL; hides the threads that it does not want */
	VEC(struct context) contexts;
	VEC(struct profile_row) rows;
	VEC(struct metric) metrics; /* in the order of events, those without samples too */
	u32_vec event_metrics; /* by event, an index into `metrics` */
	struct trust trust;
	struct profile_state *state;
};

struct profile *profile_new(struct view *view, const struct profile_options *options);
void profile_free(struct profile *profile);
DEFINE_AUTO(profile)

/* Call after the last segment. Fills `metrics`. */
void profile_finish(struct profile *profile);
/* Moves each row of a finished profile to the path that `targets`, by call, gives for its own. */
void profile_redirect(struct profile *profile, const u32_vec *targets);

/*
 * The first of the events that are one profile with this one: itself, except that off-cpu makes
 * one profile of elapsed time with runq and the CPU's clock.
 */
u32 metric_leader(const struct recording *recording, u32 event);

static inline u32 profile_row_metric(const struct profile *profile, const struct profile_row *row)
{
	return profile->event_metrics.items[profile->contexts.items[row->context].event];
}

/*
 * Of a column in options.columns. COL_DATA gives a function; COL_CGROUP and COL_PAYLOAD give a text
 * of the view.
 */
static inline u64 context_value(const struct profile *profile, const struct context *context,
				enum column column)
{
	return context->values[__builtin_popcountll(profile->options.columns & (BIT(column) - 1))];
}

static inline void cost_add(struct cost *sum, struct cost more)
{
	sum->samples += more.samples;
	sum->weight += more.weight;
}
