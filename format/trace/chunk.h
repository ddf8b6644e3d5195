/* The framing of a trace: the file header, and checksummed chunks. SPEC.md has the layout. */
#pragma once

#include "format/source.h"

#define TRACE_MAGIC "\x89TRC\r\n\x1a\n"

enum { TRACE_VERSION = 1, CHUNK_MAX_SIZE = 256 * MIB };

enum chunk_kind {
	CHUNK_HEADER = 1,
	CHUNK_TABLES,
	CHUNK_SAMPLES,
	CHUNK_COUNTS,
	CHUNK_END,
};

enum chunk_flags {
	CHUNK_REQUIRED = 1 << 0,
	CHUNK_LATE_NAMES = 1 << 1, /* it names frames that earlier samples use */
};

struct chunk_header {
	u32 sync;
	u16 kind, flags;
	u32 segment, sequence;
	u32 size, samples;
	u64 first_ns, last_ns;
	u32 payload_check, header_check;
};

void chunk_put_file_header(struct buf *out);
/* Leaves room for a header, and returns where it is. The payload is appended after that. */
size_t chunk_start(struct buf *out);
/* Fills in the header at `start`, with its sync marker, size and checks. */
void chunk_finish(struct buf *out, size_t start, struct chunk_header header);

struct chunk {
	struct chunk_header header;
	u64 offset; /* of the header in the file */
};

/* Finds chunks in a file or a pipe. */
struct chunk_reader {
	const char *name;
	int fd;
	bool seekable;
	u64 origin; /* where the trace starts in a file */
	u64 offset; /* where the next chunk should start */
	u64 skipped; /* bytes that belonged to no chunk */
	struct buf window; /* bytes from `window_offset` on */
	u64 window_offset;
};

/* Checks the file header. One that is damaged counts as skipped if a chunk follows it. */
struct error *chunk_reader_open(struct chunk_reader *reader, const struct source *source) MUST_USE;
void chunk_reader_release(struct chunk_reader *reader);
/* The next chunk with a sound header. Its kind is 0 at the end of the input. */
struct error *chunk_next(struct chunk_reader *reader, struct chunk *chunk) MUST_USE;
/*
 * The payload, until the next call; overrun if it is cut short or fails its check. From a pipe,
 * only that of the latest chunk.
 */
struct error *chunk_load(struct chunk_reader *reader, const struct chunk *chunk,
			 struct cursor *payload) MUST_USE;
