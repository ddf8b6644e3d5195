/* A diff as rows by sort keys. */
#pragma once

#include "lib/profile/diff.h"
#include "lib/profile/table.h"

struct diff_row {
	struct row_key key;
	struct cost costs[DIFF_SIDES];
	double change;
};

typedef VEC(struct diff_row) diff_row_vec;

/* Gives the rows that change by `least_percent` of the old total or more, largest change first. */
void diff_rows(const struct diff *diff, struct grouping *grouping, bool children,
	       double least_percent, diff_row_vec *rows);
