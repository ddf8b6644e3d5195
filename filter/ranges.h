/* Sets of numbers, which is what every comparison but '&' comes down to. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/vec.h"

struct range {
	u64 low, high; /* both included */
};

typedef VEC(struct range) range_vec;

/* Lives in an arena. */
struct ranges {
	const struct range *items; /* ascending, with gaps between them */
	size_t count;
	const u64 *bitmap; /* of number - items[0].low; may be NULL */
};

/* The numbers of `domain` that are in any of these ranges. Reorders them. */
struct ranges ranges_make(struct arena *arena, range_vec *any, struct range domain);
/* Speeds up a set of several ranges that lie close together. */
void ranges_add_bitmap(struct arena *arena, struct ranges *set);
/* Appends the numbers of `domain` that the set lacks. */
void ranges_add_gaps(const struct ranges *set, struct range domain, range_vec *out);

/* From the first number to the last of a set that is not empty. */
static inline struct range ranges_hull(const struct ranges *set)
{
	return (struct range){ set->items[0].low, set->items[set->count - 1].high };
}

static inline bool range_has(struct range range, u64 number)
{
	return number - range.low <= range.high - range.low;
}

/* The set is not empty. */
static inline bool ranges_have(const struct ranges *set, u64 number)
{
	const struct range *at = set->items;

	if (set->bitmap) {
		bool inside = range_has(ranges_hull(set), number);
		u64 bit = inside ? number - at->low : 0;

		return inside & (set->bitmap[bit / 64] >> bit % 64);
	}
	for (size_t count = set->count; count > 1; count -= count / 2)
		at += at[count / 2].low <= number ? count / 2 : 0;
	return range_has(*at, number);
}
