/* Rings in plain memory, filled as the kernel would, with a decoder that understands them. */
#pragma once

#include "lib/capture/pipeline.h"
#include "lib/capture/sample.h"
#include "lib/capture/scan.h"

enum { SIMULATED_CPUS = 128 };

struct simulated_sample {
	struct perf_event_header header;
	u64 id, ip;
	u32 pid, tid;
	u64 time_ns, period;
};

struct simulation {
	struct recording recording;
	struct decoder *decoder;
	struct pipeline *pipeline;
	struct cpu_rings rings[SIMULATED_CPUS];
	struct {
		_Alignas(64) u64 value;
	} heads[SIMULATED_CPUS], tails[SIMULATED_CPUS];
};

/* Fills in a zeroed simulation. */
static inline struct error *simulation_start(struct simulation *simulation, size_t ring_bytes,
					     struct sink *sink,
					     const struct pipeline_options *options)
{
	struct stream stream = { .attr = { .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
							  PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
							  PERF_SAMPLE_PERIOD } };

	scan_machine(&simulation->recording);
	recording_add_event(&simulation->recording,
			    &(struct event){ .name = "simulated", .columns = COLUMNS_BASIC });
	simulation->decoder = decoder_new(&simulation->recording, sink,
					  &(struct decoder_options){ .live = true });
	decoder_add_stream(simulation->decoder, &stream);
	for (int cpu = 0; cpu < SIMULATED_CPUS; cpu++) {
		decoder_add_id_on_cpu(simulation->decoder, 0, cpu + 1, cpu);
		simulation->rings[cpu].samples =
			(struct ring){ .head = &simulation->heads[cpu].value,
				       .tail = &simulation->tails[cpu].value,
				       .data = xmalloc(ring_bytes),
				       .size = ring_bytes,
				       .fd = -1 };
	}
	TRY(sink_begin(sink, &simulation->recording));
	return pipeline_new(simulation->rings, SIMULATED_CPUS, simulation->decoder, options,
			    &simulation->pipeline);
}

/* Returns false if the ring is full. */
static inline bool simulation_write(struct simulation *simulation, u32 cpu, u64 time_ns, u64 ip,
				    u64 period)
{
	struct simulated_sample sample = { { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
					     sizeof(sample) },
					   cpu + 1,
					   ip,
					   1000,
					   1000 + cpu,
					   time_ns,
					   period };
	struct ring *ring = &simulation->rings[cpu].samples;
	u64 head = *ring->head;

	if (head + sizeof(sample) - __atomic_load_n(ring->tail, __ATOMIC_ACQUIRE) > ring->size)
		return false;
	for (size_t at = 0; at < sizeof(sample); at += sizeof(u64))
		memcpy(ring->data + ((head + at) & (ring->size - 1)), (char *)&sample + at,
		       sizeof(u64));
	__atomic_store_n(ring->head, head + sizeof(sample), __ATOMIC_RELEASE);
	return true;
}

/* Decodes what has been drained. */
static inline struct error *simulation_feed(struct simulation *simulation)
{
	while (!pipeline_is_empty(simulation->pipeline)) {
		TRY(pipeline_push(simulation->pipeline));
		TRY(decoder_advance(simulation->decoder,
				    pipeline_horizon_ns(simulation->pipeline)));
	}
	return NULL;
}

static inline struct error *simulation_finish(struct simulation *simulation)
{
	pipeline_stop(simulation->pipeline);
	TRY(simulation_feed(simulation));
	return decoder_finish(simulation->decoder);
}

static inline void simulation_release(struct simulation *simulation)
{
	decoder_free(simulation->decoder);
	pipeline_free(simulation->pipeline);
	for (int cpu = 0; cpu < SIMULATED_CPUS; cpu++)
		free(simulation->rings[cpu].samples.data);
	recording_release(&simulation->recording);
}
