/*
 * Merges blocks of records into time order without copying them. Each block is cut into runs whose
 * times do not fall, and a heap picks among the runs. Equal times keep the order of arrival.
 */
#pragma once

#include "lib/base/vec.h"

struct ordered {
	u64 time_ns;
	u32 offset; /* of the record in its block */
	u32 source; /* the caller's */
};

typedef VEC(struct ordered) ordered_vec;

struct order_block {
	const u8 *data;
	ordered_vec entries;
	void (*release)(void *owner); /* optional */
	void *owner;
	size_t runs_left;
};

struct order_run {
	const struct ordered *at, *end;
	struct order_block *block;
	u64 arrival;
};

/* A zeroed one is empty. */
struct order {
	VEC(struct order_run) heap;
	VEC(struct order_block *) finished; /* one for each run that has been popped */
	u64 arrivals;
};

/* Takes over the block's entries and its duty to release the data. */
void order_add(struct order *order, const struct order_block *given);
/* The longest stretch of one run that comes next and is no later than `limit_ns`; false if none. */
bool order_peek(const struct order *order, u64 limit_ns, struct order_run *stretch);
/* Removes the stretch that order_peek() gave. */
void order_pop(struct order *order, const struct order_run *stretch);
/* Releases the blocks all of whose records have been popped. */
void order_reclaim(struct order *order);
void order_release(struct order *order);
