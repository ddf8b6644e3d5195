/*
 * Carries records from rings to a decoder. Drain threads do nothing but copy them into a queue, so
 * a ring never waits for unwinding or compression. The queue is bounded: when it is full the rings
 * overflow, and the kernel counts the loss.
 *
 * One thread, the worker, makes all calls but pipeline_wake(); the decoder runs on that thread.
 */
#pragma once

#include "lib/capture/decoder.h"
#include "lib/capture/ring.h"

struct pipeline;

enum run_kind {
	RUN_SAMPLES,
	RUN_SIDEBAND,
	RUN_SIDEBAND_FULL, /* it had filled its ring, so later records may be lost */
};

struct pipeline_options {
	size_t threads; /* that drain; 0 picks by the number of CPUs */
	size_t queue_bytes; /* of samples, for each drain thread; 0 for the default */
	const struct perf_event_attr *dump_layout; /* optional: see ring_read_trimmed() */
	/* Optional. The worker shows it each run of records just before the decoder gets it. */
	void (*observe)(void *observer, enum run_kind kind, const struct records *records);
	void *observer;
};

/* Starts draining. The rings must outlive the pipeline, and the pipeline the decoder. */
struct error *pipeline_new(struct cpu_rings *rings, size_t count, struct decoder *decoder,
			   const struct pipeline_options *options, struct pipeline **out) MUST_USE;
void pipeline_free(struct pipeline *pipeline);
DEFINE_AUTO(pipeline)

/* Readable while there is something to feed. */
int pipeline_fd(const struct pipeline *pipeline);
/* Has every ring drained soon, as a ring's descriptor does when the ring passes its watermark. */
void pipeline_wake(struct pipeline *pipeline);
/* Drains the sideband rings now, on this thread. */
void pipeline_drain_sideband(struct pipeline *pipeline);
/* Ends the drain threads and queues all that is left in the rings. */
void pipeline_stop(struct pipeline *pipeline);

/* Pushes the queued sideband to the decoder. */
struct error *pipeline_push_sideband(struct pipeline *pipeline) MUST_USE;
/* Pushes that, and the samples of one pass over a thread's rings. Never waits. */
struct error *pipeline_push(struct pipeline *pipeline) MUST_USE;
/* For decoder_advance(): the records up to this time have been pushed. */
u64 pipeline_horizon_ns(const struct pipeline *pipeline);
bool pipeline_is_empty(struct pipeline *pipeline);
/* Whether a ring of samples has ever lacked room for the largest record. */
bool pipeline_has_been_full(struct pipeline *pipeline);
