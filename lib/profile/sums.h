/*
 * The part of a view's call tree that some rows touch, with its costs. Filling and clearing take
 * time in proportion to that part, so one of these serves many sets of rows in turn.
 */
#pragma once

#include "lib/profile/profile.h"

/* Node 0 stands above the roots. A parent has a lower index than its children. */
struct sum_node {
	u32 key; /* see sums_init() */
	u32 parent, first_child, next_sibling; /* 0 for none */
	u32 call;
	u32 depth; /* 1 for a root */
	bool outermost; /* no caller has its key, so that recursion is counted once */
	struct cost self, total;
};

struct sums {
	const struct view *view;
	const u32 *site_keys;
	VEC(struct sum_node) nodes;
	u32 *call_nodes; /* by call; 0 for one that is not touched */
	u32_vec pending, repeats;
};

/* `site_keys` numbers the sites that count as the same. With NULL, a site's key is its function. */
void sums_init(struct sums *sums, const struct view *view, const u32 *site_keys);
void sums_release(struct sums *sums);
void sums_clear(struct sums *sums);
void sums_add(struct sums *sums, u32 path, struct cost cost);
/* Works out `total` and `outermost`. Add nothing after it. */
void sums_finish(struct sums *sums);
/* Clears, adds the rows of one metric and finishes. */
void sums_of_metric(struct sums *sums, const struct profile *profile, u32 metric);
