/*
 * The files of a recording: one, or a series in which each stands alone.
 *
 * A file is always made anew, private to the user who ran trc, so a link that was left in its place
 * leads nowhere. A device or a pipe is written as it is, and never renamed.
 */
#pragma once

#include "lib/model/batch.h"

struct series;

struct series_options {
	const char *path; /* "-" is standard output */
	int level; /* zstd's */
	bool rotating; /* fail unless it can rotate, and give the last file a stamp too */
	size_t max_files; /* of those with stamps; 0 for no limit */
};

/* Checks that the output can be written, and changes no file. Waits for a FIFO's reader. */
struct error *series_open(const struct series_options *options, struct series **out) MUST_USE;
void series_free(struct series *series);
DEFINE_AUTO(series)

/* Makes the first file, and keeps an older one as PATH.old. */
struct error *series_begin(struct series *series, struct recording *recording) MUST_USE;
/* Takes batches after that. */
struct sink *series_sink(struct series *series);
/* Writes the running counts and the notes. */
struct error *series_update(struct series *series) MUST_USE;
/* Completes the file, renames it to PATH.STAMP, and begins the next. */
struct error *series_rotate(struct series *series) MUST_USE;
struct error *series_finish(struct series *series) MUST_USE;

bool series_can_rotate(const struct series *series);
/* Whether the current file has any. */
bool series_has_samples(const struct series *series);
bool series_is_stdout(const struct series *series);
/* Of the file that was completed last. */
const char *series_name(const struct series *series);
size_t series_file_count(const struct series *series);
/* Bytes in the current file, and in all of them. */
u64 series_file_size(const struct series *series);
u64 series_total_size(const struct series *series);
