/* What every reader of samples is given. */
#pragma once

#include "lib/model/batch.h"
#include "lib/symbol/search.h"

struct read_options {
	/* A source may skip samples outside [from_ns, to_ns], but need not. 0, 0 means all. */
	u64 from_ns, to_ns;
	struct search_options search;
};

enum { SOURCE_MAGIC_SIZE = 8 };

/*
 * A reader fills the empty recording, calls the sink's begin() once the events are known, and then
 * gives it batches. For a sink that reads no columns, it may count the samples and give none.
 * Damage is no error as long as something can be read: the recording is marked as incomplete.
 */
struct source {
	const char *name; /* for messages */
	int fd; /* a file or a pipe, just past the magic */
	char magic[SOURCE_MAGIC_SIZE];
	const char *directory; /* of a perf.data in directory format, or NULL */
	const struct read_options *options;
	struct recording *recording;
	struct sink *sink;
};
