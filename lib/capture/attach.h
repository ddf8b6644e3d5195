/*
 * Opens events on every thread of running processes while these start more threads.
 *
 * A new thread inherits what its parent has at that moment: all of the events, some or none. The
 * FORK records show which threads are sure to have them all. The others get events of their own,
 * and the decoder drops what is then sampled twice.
 */
#pragma once

#include "lib/capture/counters.h"
#include "lib/capture/pipeline.h"
#include "lib/capture/scan.h"
#include "lib/capture/watch.h"

struct attach {
	const struct target *target; /* only its tasks and `no_inherit` matter */
	struct counters *counters;
	struct pipeline *pipeline; /* shows its sideband to `watch` */
	struct watch *watch;
	struct scan scan; /* for the processes' names and mappings */
};

struct error *attach_tasks(const struct attach *attach) MUST_USE;
