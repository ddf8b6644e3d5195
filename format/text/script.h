/* Sinks that print each sample: in perf's layout, or as one JSON object a line. */
#pragma once

#include "format/text/fields.h"
#include "lib/base/file.h"
#include "lib/profile/view.h"
#include "lib/symbol/symbolizer.h"

struct script_options {
	struct field_choice fields; /* for text */
	bool nanoseconds, relative_time, hide_stacks;
	bool header, delta_time; /* for text */
	size_t max_depth;
	struct symbolizer *symbolizer;
	struct view *patterns; /* or NULL */
	struct out *out; /* flushed after each batch */
};

/* The options must outlive these. */
struct sink *script_text_new(const struct script_options *options);
void script_text_free(struct sink *sink);
struct sink *script_json_new(const struct script_options *options);
void script_json_free(struct sink *sink);
