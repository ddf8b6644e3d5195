/*
 * Turns the kernel's records, from live rings or a perf.data, into batches: it orders them, follows
 * threads and address spaces, unwinds, and interns frames with their symbols.
 *
 * It adds to the recording's counts of records, samples, throttling and, unless live, loss.
 * One thread at a time.
 */
#pragma once

#include <linux/perf_event.h>

#include "lib/capture/wire.h"
#include "lib/model/batch.h"
#include "lib/symbol/search.h"

struct decoder;

struct decoder_options {
	bool live; /* the processes are on this machine now */
	bool deduplicate; /* a thread may have inherited an event and also been attached to */
	struct search_options search;
};

/* A stream's `event` may be one of these instead of an index into the recording's events. */
enum {
	STREAM_SIDEBAND = -1, /* it has no samples, or none that are wanted */
	STREAM_WIRE = -2, /* PERF_COUNT_SW_BPF_OUTPUT with PERF_SAMPLE_IDENTIFIER | _RAW only */
};

/* The records of one perf_event_attr. */
struct stream {
	struct perf_event_attr attr;
	int event;
	bool snapshots; /* the BPF copier sends its user stacks */
	bool wire_creds; /* WIRE_CREDS records give its uid and gid; otherwise /proc does */
};

/* Set the recording's INFO_ARCH first. Does not call the sink's begin(). */
struct decoder *decoder_new(struct recording *recording, struct sink *sink,
			    const struct decoder_options *options);
void decoder_free(struct decoder *decoder);
DEFINE_AUTO(decoder)

/* Copies the stream and returns its index. With several, their records must carry ids. */
u32 decoder_add_stream(struct decoder *decoder, const struct stream *stream);
/* A `cpu` other than -1 is that of all its samples, which then need no PERF_SAMPLE_CPU. */
void decoder_add_id_on_cpu(struct decoder *decoder, u32 stream, u64 id, int cpu);

static inline void decoder_add_id(struct decoder *decoder, u32 stream, u64 id)
{
	decoder_add_id_on_cpu(decoder, stream, id, -1);
}

/* From a perf.data's table: the build-id of the file, or "[kernel.kallsyms]", with this path. */
void decoder_add_identity(struct decoder *decoder, const char *path,
			  const struct identity *identity);

/*
 * What /proc says of a task that ran before the recording, or whose records were lost. Each takes
 * effect at its time, in order with the kernel's records.
 */
void decoder_add_thread(struct decoder *decoder, u64 time_ns, s32 pid, s32 tid, const char *comm);
void decoder_add_mapping(struct decoder *decoder, const struct mapped_file *mapped);
void decoder_add_cgroup(struct decoder *decoder, u64 id, const char *path);

/* Whole records, 8-aligned, in the order of their ring or file. */
struct records {
	const void *data;
	size_t size;
	/* Optional. Called once the decoder has finished with the data, also after an error. */
	void (*release)(void *owner);
	void *owner;
};

/* Queues records, and opens the files that they map. Fails on one that is malformed. */
struct error *decoder_push(struct decoder *decoder, const struct records *records) MUST_USE;
/* Queues a copy of a record from a source in user space. */
void decoder_push_wire(struct decoder *decoder, const struct wire_head *record);
/* The latest time among the records of the last push. */
u64 decoder_pushed_ns(const struct decoder *decoder);
/* Handles the queued records up to this time. Full batches go to the sink. */
struct error *decoder_advance(struct decoder *decoder, u64 time_ns) MUST_USE;
/* Gives the sink the batch so far. */
struct error *decoder_flush(struct decoder *decoder) MUST_USE;
/* Handles everything that is queued, flushes, and ends the segment. */
struct error *decoder_finish(struct decoder *decoder) MUST_USE;
/* The sum of the periods of an event's samples that `deduplicate` dropped. */
u64 decoder_duplicates(const struct decoder *decoder, u32 event);
