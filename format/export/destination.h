/*
 * Where an export goes. A file is private to its owner, and takes the place of an older one only
 * when it is whole. Devices and pipes are written as they are.
 */
#pragma once

#include "lib/base/file.h"

struct destination {
	struct out out; /* append to its buffer; out_flush() suits only one that is not gzipped */
	struct gzFile_s *gzip;
	char *path; /* the file to make or replace, or NULL */
	char *temporary; /* its name until then, if it has one */
	bool keep_old; /* set this to have a file that is replaced kept as NAME.old */
	bool old_is_input; /* then nothing may be kept under that name */
	bool opened;
};

/*
 * Opens a zeroed destination. A path of "-" is standard output. Refuses to overwrite one of
 * `inputs`, and to send `binary` data to a terminal.
 */
struct error *destination_open(struct destination *to, const char *path, bool binary,
			       const char *const *inputs, size_t input_count) MUST_USE;
/* Compresses all that is written. */
struct error *destination_gzip(struct destination *to) MUST_USE;
struct error *destination_flush(struct destination *to) MUST_USE;
/* Flushes, and gives the file its name. */
struct error *destination_commit(struct destination *to) MUST_USE;
/* Discards a file that was not committed. */
void destination_release(struct destination *to);

/* Call between items. */
static inline MUST_USE struct error *destination_step(struct destination *to)
{
	return to->out.buf.size >= 60 * KIB ? destination_flush(to) : NULL;
}

/* Whether pwrite() can change what was written, counting from its first byte. */
static inline bool destination_can_seek(const struct destination *to)
{
	return to->path && !to->gzip;
}
