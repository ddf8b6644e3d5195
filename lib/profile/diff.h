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
	bool normalize; /* compares shares of the totals, and not the weights themselves */
};

static inline const struct metric *diff_metric(const struct diff *diff, int side)
{
	return &diff->sides[side].profile->metrics.items[diff->sides[side].metric];
}

/* What changes are a share of: the old total, or the new one if there was nothing. */
static inline u64 diff_whole(const struct diff *diff)
{
	return diff_metric(diff, DIFF_OLD)->total.weight ?:
							   diff_metric(diff, DIFF_NEW)->total.weight;
}

/* What new weights are multiplied by before they are compared: 1 unless the diff normalizes. */
double diff_scale(const struct diff *diff);
double diff_change(const struct diff *diff, struct cost old_cost, struct cost new_cost);
/* Whether sampling alone could well make this difference: it is within three standard errors. */
bool diff_is_noise(const struct diff *diff, struct cost old_cost, struct cost new_cost);

/* Finds the metric of the new profile that measures what the old side's does. */
bool diff_match_metric(struct diff *diff);
