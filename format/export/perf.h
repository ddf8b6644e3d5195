/* The two halves of the perf.data writer: perf.c has the records, perf_file.c the rest. */
#pragma once

#include <linux/perf_event.h>

#include "format/export/destination.h"
#include "lib/model/batch.h"

/* Samples and attributes find each other by this. */
static inline u64 perf_event_id(u32 event)
{
	return event + 1;
}

/* The PERF_SAMPLE_* bits of an event's samples. */
u64 perf_sample_type(const struct event *event);

/* Starts a record, and returns its place for perf_end_record(). */
static inline size_t perf_begin_record(struct buf *out, u32 type, u16 misc)
{
	struct perf_event_header header = { .type = type, .misc = misc };

	buf_add(out, &header, sizeof(header));
	return out->size - sizeof(header);
}

/* Pads with zeros to a multiple of 8 bytes from `start`. */
static inline void perf_align(struct buf *out, size_t start)
{
	buf_fill(out, 0, (start - out->size) % 8);
}

/* Takes the record back, and returns false, if it is too long for its header. */
static inline bool perf_end_record(struct buf *out, size_t start)
{
	perf_align(out, start);

	u16 size = out->size - start;

	memcpy(out->data + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
	if (out->size - start > UINT16_MAX)
		out->size = start;
	return out->size > start;
}

/* A file has a header that points to its parts. In a pipe, they are records. */
struct perf_file {
	struct destination *to;
	size_t events; /* how many it has described, or left room for */
	u64 data_offset;
};

/* Call before any record, and again before each batch: events may be announced late. */
void perf_file_update(struct perf_file *file, const struct recording *recording);
struct error *perf_file_finish(struct perf_file *file, const struct recording *recording) MUST_USE;
