/* A sink that makes several recordings, read one after another, look like one. */
#pragma once

#include "lib/model/batch.h"

struct merge {
	struct sink sink;
	struct sink *next;
	struct recording *merged;
	u32_vec events; /* the merged index of each event of the recording in hand */
	u64_vec counted; /* by merged event: its samples of that recording so far */
	bool begun;
};

void merge_init(struct merge *merge, struct recording *merged, struct sink *next);
void merge_release(struct merge *merge);
/* Adds the events that the merged recording lacks, and makes this the recording in hand. */
struct error *merge_add_events(struct merge *merge, const struct recording *recording) MUST_USE;
/* After a recording has been read: adds its counts, times and notes. */
struct error *merge_add_totals(struct merge *merge, const struct recording *recording) MUST_USE;
