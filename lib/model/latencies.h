/* Waits summed by thread. A zeroed table is empty. */
#pragma once

#include "lib/base/map.h"
#include "lib/base/vec.h"
#include "lib/model/latency.h"

struct latencies {
	VEC(struct thread_latency) threads;
	struct u32_map rows; /* by key: the index in `threads`, plus 1 */
	struct latency unlisted; /* waits that belong to no row */
};

/* The row with this key, which is any number that tells threads apart. A new one is zeroed. */
struct thread_latency *latencies_row(struct latencies *latencies, u64 key);
/* Leaves out threads with no waits and puts the longest total first. No row may be added after. */
void latencies_sort(struct latencies *latencies);
void latencies_sum(const struct latencies *latencies, struct latency *sum);
void latencies_release(struct latencies *latencies);

/* Estimated from the buckets, to within a quarter. 0 if there are no waits. */
u64 latency_percentile(const struct latency *latency, unsigned int percent);
