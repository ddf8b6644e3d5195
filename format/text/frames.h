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

enum { FRAMES_LOOKAHEAD = 12 };

/* Starts the loads for the next FRAMES_LOOKAHEAD of these stacks, each link a few samples ahead. */
static inline void frames_prefetch(const struct frame_printer *printer, const struct tables *tables,
				   const u64 *stacks)
{
	const struct node *nodes = tables->nodes.items;
	const struct piece *pieces = printer->pieces.by_id.items;
	u32 later = nodes[stacks[8]].frame, sooner = nodes[stacks[4]].frame;

	prefetch(&nodes[stacks[FRAMES_LOOKAHEAD]]);
	if (MAX(later, sooner) < printer->pieces.by_id.count) {
		prefetch(&pieces[later]);
		prefetch(&tables->frames.items[later]);
		prefetch(pieces[sooner].text);
		prefetch((void *)((uintptr_t)pieces[sooner].text + 64));
	}
}

void frames_put_data(struct frame_printer *printer, struct buf *out, const struct tables *tables,
		     u32 id, u64 addr);
