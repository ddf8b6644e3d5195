/* Gathers what a perf.data says of itself, from its header or from records in a pipe. */
#pragma once

#include "format/perfdata/layout.h"
#include "lib/capture/decoder.h"

struct described_event {
	struct perf_event_attr attr;
	u64_vec ids;
	const char *name; /* or NULL */
};

struct described_file {
	const char *path;
	struct identity identity;
};

/* A zeroed one with `recording` set is empty. */
struct description {
	struct recording *recording;
	VEC(struct described_event) events;
	VEC(struct event) tracepoints;
	VEC(struct described_file) files;
	size_t events_given, files_given; /* to the decoder */
	u64 clock_unix_ns, clock_ns; /* one moment on both clocks */
	struct arena arena;
};

void description_release(struct description *description);
/* `attr` may be of any version. */
struct error *describe_event(struct description *description, struct cursor attr, struct cursor ids)
	MUST_USE;
/* What is malformed in these is left out. */
void describe_feature(struct description *description, u64 feature, struct cursor in);
void describe_name(struct description *description, u64 id, const char *name);
/* Adds the events and files that are new since the last call to the recording and the decoder. */
void description_apply(struct description *description, struct decoder *decoder);
