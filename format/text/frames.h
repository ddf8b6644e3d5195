/* Prints stacks, as perf's frame lines or as JSON. Each frame is formatted once in a segment. */
#pragma once

#include "format/text/fields.h"
#include "format/text/pieces.h"
#include "lib/profile/view.h"
#include "lib/symbol/symbolizer.h"

enum frame_form {
	FORM_LEAF, /* the sampled instruction, on the sample's own line */
	FORM_CHAIN, /* a line for each frame, leaf first */
	FORM_JSON, /* objects with a comma after each, leaf first */
};

struct frame_printer {
	enum frame_form form;
	u64 fields;
	size_t max_depth;
	struct symbolizer *symbolizer;
	struct view *patterns; /* if not NULL, stacks are printed as it rewrites them */
	struct pieces pieces; /* by frame, or by the view's site */
};

/* `space` is that of the sample's thread. */
void frames_put_stack(struct frame_printer *printer, struct buf *out, struct tables *tables,
		      u32 space, u32 stack);
void frames_put_data(struct frame_printer *printer, struct buf *out, const struct tables *tables,
		     u32 frame, u64 addr);
