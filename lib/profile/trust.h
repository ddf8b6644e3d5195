/* What is amiss in a profile: cut stacks, lost samples and code without names. */
#pragma once

#include "lib/model/recording.h"
#include "lib/profile/view.h"

/* A module with samples that have no symbol. */
struct nameless {
	u32 function; /* the module's unknown function */
	u32 advice; /* a text of the view, or 0 */
	u64 samples;
};

/* Counts of samples. A zeroed one is empty. */
struct trust {
	u64 samples;
	u64 cut[MARKERS];
	VEC(struct nameless) nameless;
	struct u32_map nameless_places; /* by function: its index, plus 1 */
	VEC(u8) roots; /* by node of the current segment: the marker that cut it, or 0 */
};

void trust_add(struct trust *trust, struct view *view, struct tables *tables, u32 stack,
	       u64 samples);
void trust_end_segment(struct trust *trust);
void trust_release(struct trust *trust);

/*
 * Appends a sentence for each thing that is amiss, with its remedy, as a line of printable text.
 * Lines that start with blanks give details of the one before. Appends nothing if all is well.
 */
void trust_describe(const struct trust *trust, const struct view *view,
		    const struct recording *recording, struct buf *out);
