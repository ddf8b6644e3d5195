/* Makes the producers that a recording's events need, and is their host. */
#pragma once

#include "cmd/record_plan.h"
#include "lib/capture/capture.h"
#include "lib/capture/workload.h"

enum producer_step { PRODUCERS_ATTACH, PRODUCERS_START, PRODUCERS_POLL, PRODUCERS_STOP };

/* Zero it, and set the four members that follow `host`. */
struct producers {
	struct producer_host host;
	struct record_plan *plan;
	struct workload *workload; /* NULL for a dry run */
	struct capture *capture; /* needed from PRODUCERS_ATTACH on */
	int epoll; /* gets the descriptors that they watch, with `data.ptr` pointing here */

	VEC(struct producer *) all;
	VEC(struct producer_event) events;
	size_t wire_bytes; /* the room that they need in each ring */
	u64 lag_ns; /* how late their records may come */
};

struct error *producers_prepare(struct producers *producers) MUST_USE;
/* Calls that step of each. PRODUCERS_STOP reaches them all, even after an error. */
struct error *producers_run(struct producers *producers, enum producer_step step) MUST_USE;
/* For a name_listener, whose context is the producers. */
void producers_thread_named(void *context, int pid, const char *name);
void producers_count(struct producers *producers);
void producers_release(struct producers *producers);
