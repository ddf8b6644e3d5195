/*
 * The open descriptors of a recording: one for each event, CPU and thread or cgroup. It connects
 * each to its ring and makes it known to the decoder, switches them on and off, and sums their
 * counts into their samplers.
 */
#pragma once

#include "lib/capture/decoder.h"
#include "lib/capture/ring.h"
#include "lib/capture/sampler.h"

struct counters;

/* Everything that it points to must outlive the counters. */
struct counters_options {
	const struct target *target;
	struct sampler *samplers;
	size_t sampler_count;
	struct cpu_rings *rings; /* by CPU; a CPU without a sideband ring is left out */
	size_t cpu_count;
	struct decoder *decoder;
	u64 columns; /* of all events: some need more sideband */
	int output_map; /* see struct producer_host; -1 for none */
	bool delayed; /* a launched command's exec does not start the samplers */
};

struct counters *counters_new(const struct counters_options *options);
void counters_free(struct counters *counters);

/*
 * Opens the sideband on a thread and, if `sampled`, the samplers. A thread that is gone is no
 * error. With `at_exec` they start at its next exec.
 */
struct error *counters_open_thread(struct counters *counters, int tid, bool sampled, bool at_exec)
	MUST_USE;
/* Opens whatever the target needs on whole CPUs, on each that is online and lacks it. */
struct error *counters_open_cpus(struct counters *counters, bool *opened_any) MUST_USE;
/* Closes the events that went offline with their CPU; the kernel does not bring them back. */
void counters_close_dead(struct counters *counters);

/* Samplers that are opened later start in the same state. The sideband runs all along. */
void counters_start(struct counters *counters);
void counters_stop(struct counters *counters);

/* Updates the samplers' sums. Unless `all`, reads just the next few thousand descriptors. */
void counters_read(struct counters *counters, bool all);
u64 counters_lost_sideband(const struct counters *counters);
/* Show it every run from a ring: before Linux 6.0 only these tell of loss. */
void counters_observe(struct counters *counters, const struct records *records, bool sideband);
