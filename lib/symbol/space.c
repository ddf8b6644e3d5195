#include "lib/symbol/space.h"

size_t regions_at_or_below(const region_vec *regions, u64 addr)
{
	size_t low = 0, high = regions->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (regions->items[middle].start > addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct region *regions_find(const region_vec *regions, u64 addr)
{
	size_t at = regions_at_or_below(regions, addr);

	return at < regions->count && addr < regions->items[at].end ? &regions->items[at] : NULL;
}

/* Clears the range of `new`, and with `insert` puts it there. Returns whether code changed. */
static bool replace_range(region_vec *regions, const struct region *new, bool insert)
{
	size_t first = regions_at_or_below(regions, new->end - 1), past = first, count = 0;
	struct region pieces[3];
	bool changed = false;

	for (; past < regions->count && regions->items[past].end > new->start; past++)
		changed |= regions->items[past].kind != OBJECT_JIT ||
			   (insert && new->kind != OBJECT_JIT);
	if (past > first && regions->items[first].end > new->end) {
		pieces[count] = regions->items[first];
		pieces[count].file_offset = region_file_offset(&pieces[count], new->end);
		pieces[count++].start = new->end;
	}
	if (insert)
		pieces[count++] = *new;
	if (past > first && regions->items[past - 1].start < new->start) {
		pieces[count] = regions->items[past - 1];
		pieces[count++].end = new->start;
	}
	if (!count && past == first)
		return false;

	vec_reserve(regions, count);
	memmove(regions->items + first + count, regions->items + past,
		(regions->count - past) * sizeof(*pieces));
	memcpy(regions->items + first, pieces, count * sizeof(*pieces));
	regions->count += count - (past - first);
	return changed;
}

void space_map(struct space *space, const struct region *region, bool executable)
{
	if (region->end <= region->start)
		return;
	replace_range(&space->data, region, !executable);
	space->version += replace_range(&space->code, region, executable);
}

static void copy_regions(region_vec *to, const region_vec *from)
{
	to->items = xmemdup(from->items, from->count * sizeof(*from->items));
	to->count = to->capacity = from->count;
}

void space_copy(struct space *space, const struct space *from)
{
	copy_regions(&space->code, &from->code);
	copy_regions(&space->data, &from->data);
}

void space_release(struct space *space)
{
	vec_release(&space->code);
	vec_release(&space->data);
}
