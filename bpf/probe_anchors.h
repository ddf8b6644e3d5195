/*
 * The perf events that put probes into processes. They count and sample nothing: the kernel plants
 * a breakpoint, and raises its semaphore, in each address space that has a task with such an event.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/base/map.h"
#include "lib/base/vec.h"

struct anchor {
	int tid, fd;
};

/* For one tracepoint. Set the first three in a zeroed one. */
struct anchors {
	u64 id;
	bool inherit;
	bool from_exec; /* leave out the program that the task runs now */
	/*
	 * Before 6.12, a switch between two tasks may swap their inherited events, so that one
	 * takes the other's with it when it exits. Each new process then needs an anchor of its
	 * own.
	 */
	bool inheritance_is_loose;
	VEC(struct anchor) open;
	struct u32_map tids;
};

/*
 * Opens an anchor that is never inherited, in a task or with -1 in all, for the caller to close.
 * Attach programs to such a one: a child takes an inherited event's program with it when it exits.
 * Returns -1 with errno set.
 */
int anchors_open_holder(const struct anchors *anchors, int tid);
/* Anchors the probe in a task. A task that has one or is gone is no error. */
struct error *anchors_add(struct anchors *anchors, int tid) MUST_USE;
/* Closes those whose tasks have ended, but for the first `kept`. */
void anchors_prune(struct anchors *anchors, size_t kept);
void anchors_release(struct anchors *anchors);
