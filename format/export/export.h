/* The formats of `trc export`. Adding one is a row in formats.c and a function. */
#pragma once

#include "format/export/destination.h"
#include "format/export/moments.h"
#include "lib/profile/diff.h"

/* What a format is written from, once every sample has been read. */
struct export_job {
	const struct profile *profile;
	struct view *view;
	const struct moments *moments; /* empty unless the format is `timed` */
	u32 metric; /* the first that has samples */
	const char *title; /* the recorded command, or the name of the input */
	struct destination *to;
};

/* Writes samples as they are read, with the stacks as they were recorded. */
struct export_stream {
	struct sink sink;
	struct error *(*finish)(struct export_stream *stream, const struct recording *recording);
	void (*destroy)(struct export_stream *stream);
};

struct export_format {
	const char *name, *summary;
	const char *suffixes[4]; /* of file names that choose it; the first is the usual one */
	bool binary; /* not for a terminal */
	bool gzip; /* always, and not just for a name that ends in ".gz" */
	bool one_metric; /* has no room for events that do not add up */
	bool timed;
	u32 slices; /* as in struct moments */
	enum view_detail detail;
	struct profile_options contexts;
	/* One of these two. The caller commits the destination. */
	struct error *(*write)(const struct export_job *job);
	struct export_stream *(*stream)(struct destination *to);
};

/* Ends with a row that has no name. */
extern const struct export_format export_formats[];

/* Ignores letter case. */
struct error *export_format_named(const char *name, const struct export_format **out) MUST_USE;
/* By the longest suffix, which ".gz" may follow. NULL if none matches. */
const struct export_format *export_format_of_file(const char *path);
/* Ignores letter case. */
bool export_has_suffix(const char *path, const char *suffix);

struct error *export_folded(const struct export_job *job) MUST_USE;
struct error *export_html(const struct export_job *job) MUST_USE;
struct error *export_pprof(const struct export_job *job) MUST_USE;
struct error *export_firefox(const struct export_job *job) MUST_USE;
struct error *export_speedscope(const struct export_job *job) MUST_USE;
struct error *export_perfview(const struct export_job *job) MUST_USE;
struct export_stream *export_perf(struct destination *to);

/*
 * Writes and flushes a differential flame graph, whose roots are thread names where rows have them.
 */
struct error *export_diff_page(const struct diff *diff, struct out *out) MUST_USE;

static inline u32 export_moment_metric(const struct export_job *job, const struct moment *moment)
{
	return job->profile->event_metrics.items[moment->event];
}

static inline void export_stream_free(struct export_stream *stream)
{
	stream->destroy(stream);
}
DEFINE_AUTO(export_stream)
