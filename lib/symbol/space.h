/* What a process has mapped, at the moment that the ordered stream of records has reached. */
#pragma once

#include "lib/symbol/binary.h"

struct region {
	u64 start, end, file_offset;
	enum object_kind kind; /* a file, the vDSO, JIT code (executable, in no file) or memory */
	struct binary *binary; /* of a file or the vDSO */
	const char *path; /* owned by whoever added the region */
	s32 pid; /* the process that mapped it: a child's regions are its parent's */
	/* For lib/capture: the region's object row, if `space_id` is its process's. */
	u32 object, space_id;
};

/* From high addresses to low, the order in which the kernel hands them out. */
typedef VEC(struct region) region_vec;

/* A zeroed space is empty. */
struct space {
	region_vec code, data;
	size_t recent; /* the code region that was found last */
	u64 version; /* changes whenever an address comes to hold other code */
};

/* Adds a region in place of whatever it overlaps. */
void space_map(struct space *space, const struct region *region, bool executable);
/* Fills an empty space. */
void space_copy(struct space *space, const struct space *from);
void space_release(struct space *space);

/* The index of the highest region that starts at or below `addr`, or the count. */
size_t regions_at_or_below(const region_vec *regions, u64 addr);
struct region *regions_find(const region_vec *regions, u64 addr);

/* NULL outside all code. The pointer lasts until the next space_map(). */
static inline struct region *space_find_code(struct space *space, u64 addr)
{
	if (likely(space->recent < space->code.count)) {
		struct region *recent = &space->code.items[space->recent];

		if (addr - recent->start < recent->end - recent->start)
			return recent;
	}

	struct region *region = regions_find(&space->code, addr);

	if (region)
		space->recent = region - space->code.items;
	return region;
}

static inline u64 region_file_offset(const struct region *region, u64 addr)
{
	return addr - region->start + region->file_offset;
}
