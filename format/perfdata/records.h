/*
 * Cuts a stream of perf's records into blocks of whole records: a file's data section, a pipe, or
 * what its compressed records inflate to. Memory stays at a few blocks.
 */
#pragma once

#include <zstd.h>

#include "format/perfdata/layout.h"
#include "lib/base/cursor.h"
#include "lib/base/error.h"
#include "lib/capture/decoder.h"

/* Shared between a stream and the decoder. */
struct block {
	struct block **spare; /* where it goes when it is free, to be used again */
	struct block *next_spare;
	size_t references, size;
	u8 *data;
	bool mapped; /* a window on the file, instead of a copy */
};

struct record_stream {
	int fd; /* -1 for one that record_stream_inflate() fills */
	u64 unread; /* bytes of `fd` that belong to the stream, at most */
	u64 mappable_end; /* the file's size, if its bytes can be used in place; else 0 */
	struct block **spare;
	struct block *block;
	size_t at; /* the first byte that has not been taken */
	ZSTD_DStream *inflater;
};

void record_stream_release(struct record_stream *stream);
void spare_blocks_release(struct block **spare);

/* Reads more. *ended is set if there is none. */
struct error *record_stream_fill(struct record_stream *stream, bool *ended) MUST_USE;
/* Inflates some of `in` into the stream. *ended is set once all of it has come out. */
struct error *record_stream_inflate(struct record_stream *stream, ZSTD_inBuffer *in, bool *ended)
	MUST_USE;

/*
 * Takes what comes next among the bytes at hand: a run of the kernel's records for the decoder, or
 * one of perf's own, or, if neither is whole, nothing. One of perf's own may be unaligned.
 */
struct error *record_stream_take(struct record_stream *stream, struct records *run,
				 struct cursor *own) MUST_USE;
/* Takes the data that follows some records, keeping it if `out` is not NULL. */
struct error *record_stream_skip(struct record_stream *stream, u64 size, struct buf *out, bool *cut)
	MUST_USE;

static inline size_t record_stream_left(const struct record_stream *stream)
{
	return stream->block ? stream->block->size - stream->at : 0;
}
