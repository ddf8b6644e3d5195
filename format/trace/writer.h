/*
 * Writes a trace, as SPEC.md describes. It stores only the table rows that its own samples use, so
 * a writer started in the middle of a recording makes a file that stands alone.
 */
#pragma once

#include "format/trace/chunk.h"

enum { TRACE_DEFAULT_LEVEL = 3, TRACE_MAX_LEVEL = 22 };

struct trace_writer;

/*
 * Does not own `fd`; `name` is for errors; `level` is zstd's. The file's counts are the recording's
 * less those of the files up to `before`: the finished writer that this one follows, or NULL.
 */
struct trace_writer *trace_writer_new(int fd, const char *name, int level,
				      const struct trace_writer *before);
void trace_writer_free(struct trace_writer *writer);
DEFINE_AUTO(trace_writer)

/* begin() writes the header. Each batch is written at once, with the running counts. */
struct sink *trace_writer_sink(struct trace_writer *writer);
/* Writes the running counts and the notes, if they have changed. */
struct error *trace_writer_update(struct trace_writer *writer) MUST_USE;
/* Writes them and the mark that the trace is complete. */
struct error *trace_writer_finish(struct trace_writer *writer) MUST_USE;
/* Bytes written so far. */
u64 trace_writer_size(const struct trace_writer *writer);
