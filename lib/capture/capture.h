/*
 * A live recording, from the kernel to a sink: rings, open events, drain threads and the decoder.
 * One thread makes all calls, and the sink is called on that thread.
 *
 * The order is open, attach and connect; step and flush, many times; then stop and finish.
 */
#pragma once

#include "lib/capture/sampler.h"
#include "lib/capture/watch.h"
#include "lib/model/batch.h"

struct capture;

/* Everything that it points to must outlive the capture. */
struct capture_options {
	struct recording *recording; /* has its machine and its events */
	const struct target *target;
	struct sampler *samplers;
	size_t sampler_count;
	int output_map; /* a PERF_EVENT_ARRAY to fill, for wire records; -1 for none */
	size_t wire_bytes; /* the room in each ring that producers need */
	size_t ring_bytes; /* from -m, a power of two; 0 to choose */
	u64 lag_ns; /* how long to wait for records from user space */
	struct name_listener listener;
	bool delayed; /* sampling waits for capture_start() */
};

/* Makes the rings, which may lower the samplers' rates. */
struct error *capture_open(const struct capture_options *options, struct capture **out) MUST_USE;
void capture_free(struct capture *capture);
DEFINE_AUTO(capture)

/* Opens the events on the target and, unless delayed, starts them. */
struct error *capture_attach(struct capture *capture) MUST_USE;
/* Says where the samples go, and calls its begin(). */
struct error *capture_connect(struct capture *capture, struct sink *sink) MUST_USE;
void capture_start(struct capture *capture);

/* Readable when capture_step() has work. */
int capture_fd(const struct capture *capture);
/* Decodes some of what has been drained. Never waits for more. */
struct error *capture_step(struct capture *capture) MUST_USE;
/* Samples up to this time have been decoded. */
u64 capture_decoded_ns(const struct capture *capture);
/* Queues a copy of a record from user space. */
void capture_push(struct capture *capture, const struct wire_head *record);
/* Call it about once a second: gives the sink the batch so far, and follows CPU hotplug. */
struct error *capture_flush(struct capture *capture) MUST_USE;

/* Takes no more samples. */
void capture_stop(struct capture *capture);
/* Gives the sink all that is left. */
struct error *capture_finish(struct capture *capture) MUST_USE;

/*
 * Updates the samplers' counts in the recording. Set `filtered_kernel` of those with a program
 * first. They are exact after capture_finish().
 */
void capture_count(struct capture *capture);
