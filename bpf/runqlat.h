/* Measures run-queue waits and sums them in the kernel. One thread makes all calls. */
#pragma once

#include "lib/capture/target.h"
#include "lib/model/latencies.h"

struct runqlat;

/*
 * `max_threads` is how many may wait between two drains, or 0 for no rows at all. The waits of any
 * others go into `unlisted`. The target must outlive the result.
 */
struct error *runqlat_new(const struct target *target, u32 max_threads, struct runqlat **out)
	MUST_USE;
void runqlat_free(struct runqlat *runqlat);
DEFINE_AUTO(runqlat)

/* Comes between workload_fork() and workload_start(). */
struct error *runqlat_start(struct runqlat *runqlat) MUST_USE;
/* Adds the waits that have ended since the last call. Call it every second or so. */
void runqlat_drain(struct runqlat *runqlat, struct latencies *latencies);
