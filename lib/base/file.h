/* Whole-file reads and whole writes. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/error.h"

/* Appends the rest of `fd` to `out`. Returns false with errno set; EFBIG past `limit` bytes. */
bool fd_read_all(int fd, struct buf *out, size_t limit) MUST_USE;
/* Returns false with errno set. */
bool fd_write_all(int fd, const void *data, size_t size) MUST_USE;

/*
 * The text of a small file such as one in /proc or /sys, without its last newline, to be freed.
 * Returns NULL with errno set.
 */
char *file_read_text(const char *path_format, ...) PRINTF(1, 2);
/* The decimal or 0x number that such a file starts with, or `fallback`. */
s64 file_read_number(s64 fallback, const char *path_format, ...) PRINTF(2, 3);

/* What follows the last '/'. */
const char *path_basename(const char *path);

/*
 * Buffered output. Append to `buf`, call out_step() between items and out_flush() at the end.
 * Does not own the descriptor.
 */
struct out {
	struct buf buf;
	int fd;
	const char *name; /* for errors */
};

#define OUT_STDOUT ((struct out){ .fd = 1, .name = "standard output" })

struct error *out_flush(struct out *out) MUST_USE;
void out_release(struct out *out);

/* Flushes once enough has gathered to fill a pipe. */
static inline MUST_USE struct error *out_step(struct out *out)
{
	return out->buf.size >= 60 * KIB ? out_flush(out) : NULL;
}
