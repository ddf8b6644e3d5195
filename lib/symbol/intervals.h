/* Finds which of many address ranges, which may nest, holds an address. A zeroed set is empty. */
#pragma once

#include "lib/base/vec.h"

struct interval {
	u64 start;
	u32 size;
	u32 value;
};

struct intervals {
	VEC(struct interval) all;
	u32 *outer; /* for each, 1 + the index of the last one that was open at its start, or 0 */
	/* Narrows the search: how many start before each stretch of 2^shift addresses. */
	u32 *before;
	unsigned int shift;
};

static inline void intervals_add(struct intervals *set, u64 start, u64 size, u32 value)
{
	vec_push(&set->all, (struct interval){ start, MIN(size, UINT32_MAX), value });
}

/* By start. Those that start together keep their order. */
void intervals_sort(struct intervals *set);
/* After sorting and any changes to `all`, and before finding. */
void intervals_index(struct intervals *set);
/* The last, in sorted order, of those that hold `addr`; or NULL. */
const struct interval *intervals_find(const struct intervals *set, u64 addr);
void intervals_release(struct intervals *set);
