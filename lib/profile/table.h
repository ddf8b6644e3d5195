/* One metric of a profile, summed into rows by sort keys, with a call graph for each. */
#pragma once

#include "lib/profile/graph.h"
#include "lib/profile/grouping.h"

struct table_options {
	bool children; /* callers get rows too */
	bool by_self; /* orders by `self`, even with `children` */
	bool relative; /* the whole leaves out hidden samples */
	double least_percent; /* of a row */

	/* The call graphs: */
	bool callees; /* of a row's total or, without `children`, from the roots down to its self */
	bool callers; /* of a row's self or, with `children` and no `callees`, of its total */
	double least_branch_percent;
	bool relative_branches;
};

struct table_row {
	struct row_key key;
	struct cost self, total; /* without `children` they are the same */
	u32 depth; /* with `children`: the least at which it occurs */
	u32 callees, callers; /* roots in `graphs`, or 0 */
};

struct table {
	const struct profile *profile;
	const struct metric *metric;
	const struct grouping *grouping;
	struct table_options options;
	u64 whole; /* the weight that is 100% */
	VEC(struct table_row) rows; /* the heaviest first, unless time is the first key */
	struct graphs graphs;
};

/*
 * Unless inlined calls were asked for or patterns changed the frames, a sample is the self cost of
 * the real function that holds it.
 */
void table_init(struct table *table, const struct profile *profile, u32 metric,
		struct grouping *grouping, const struct table_options *options);
void table_release(struct table *table);
/* The weight that is 100% of a metric. */
u64 metric_whole(const struct metric *metric, bool relative);
