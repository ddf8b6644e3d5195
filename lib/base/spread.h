/* Runs independent jobs on all the cores that trc may use. */
#pragma once

#include "lib/base/base.h"

enum { SPREAD_MAX_THREADS = 8 };

/*
 * How many threads should share a stage of recording: one for every four cores, so that most are
 * left to the workload, or as many as TRC_THREADS says.
 */
size_t spread_threads(void);

/* Calls `job` once with each index below `count`, and returns when all have finished. */
void spread(void (*job)(void *context, size_t index), void *context, size_t count);
