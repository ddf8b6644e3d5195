/* Two profiles of one view, side by side. */
#pragma once

#include "lib/profile/profile.h"

enum { DIFF_OLD, DIFF_NEW, DIFF_SIDES };

struct diff_side {
	const char *name; /* of the file */
	const struct profile *profile; /* has the recording and the trust */
	u32 metric; /* the rows of this one are compared; a path is the same call on both sides */
};

struct diff {
	struct view *view;
	struct diff_side sides[DIFF_SIDES];
};

static inline const struct metric *diff_metric(const struct diff *diff, int side)
{
	return &diff->sides[side].profile->metrics.items[diff->sides[side].metric];
}

/* Whether sampling alone could well give these two costs their different shares of the totals. */
bool diff_is_noise(const struct diff *diff, struct cost old_cost, struct cost new_cost);
