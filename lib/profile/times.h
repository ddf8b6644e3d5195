/* The ranges of --time. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/vec.h"

enum time_base {
	TIME_CLOCK, /* ns on the samples' clock */
	TIME_FROM_START, /* ns after the first sample */
	TIME_SHARE, /* billionths of the way from the first sample to the last */
};

struct time_point {
	enum time_base base;
	u64 value;
	u64 ns; /* on the samples' clock, once resolved */
};

/* Both ends are inside. */
struct time_range {
	struct time_point from, to;
};

/* A zeroed one has no ranges. */
struct times {
	VEC(struct time_range) ranges;
};

/* Adds the ranges of "12.5,13", "100ms,2s", "10%/2" or "0%-10%,30%-40%". */
struct error *times_parse(struct times *times, const char *text) MUST_USE;
/* Whether times_resolve() needs the times of the first and last samples. */
bool times_are_relative(const struct times *times);
void times_resolve(struct times *times, u64 first_ns, u64 last_ns);
/* The least range that covers them all, or 0 and 0 if there are none. */
void times_span(const struct times *times, u64 *from_ns, u64 *to_ns);
/* How much of a span lies in the resolved ranges. Moves *to_ns back to the end of that part. */
u64 times_trim(const struct times *times, u64 from_ns, u64 *to_ns);
