#include "filter/ranges.h"

/* A bitmap can span every pid, and takes at most 128 bytes for each range. */
enum { BITMAP_MAX_BITS = 1 << 22, BITMAP_BITS_PER_RANGE = 1024 };

static int compare_ranges(const void *a, const void *b)
{
	return COMPARE(((const struct range *)a)->low, ((const struct range *)b)->low);
}

void ranges_add_bitmap(struct arena *arena, struct ranges *set)
{
	struct range hull = ranges_hull(set);
	u64 last = hull.high - hull.low;

	if (set->count == 1 || last >= BITMAP_MAX_BITS ||
	    last >= set->count * BITMAP_BITS_PER_RANGE)
		return;

	u64 *bitmap = arena_alloc(arena, (last / 64 + 1) * sizeof(*bitmap));

	for (const struct range *range = set->items; range < set->items + set->count; range++) {
		u64 end = range->high - hull.low + 1;

		for (u64 bit = range->low - hull.low; bit < end; bit = (bit | 63) + 1)
			bitmap[bit / 64] |= UINT64_MAX >> (64 - MIN(end - bit, 64ULL)) << bit % 64;
	}
	set->bitmap = bitmap;
}

struct ranges ranges_make(struct arena *arena, range_vec *any, struct range domain)
{
	struct range *items = arena_alloc(arena, (any->count + 1) * sizeof(*items));
	struct ranges set = { .items = items };

	vec_sort(any, compare_ranges);
	vec_for_each(range, any) {
		struct range next = { MAX(range->low, domain.low), MIN(range->high, domain.high) };
		struct range *last = set.count ? &items[set.count - 1] : NULL;

		if (next.low > next.high)
			continue;
		if (last && (next.low <= last->high || next.low - 1 == last->high))
			last->high = MAX(last->high, next.high);
		else
			items[set.count++] = next;
	}
	return set;
}

void ranges_add_gaps(const struct ranges *set, struct range domain, range_vec *out)
{
	u64 from = domain.low;

	for (size_t i = 0; i < set->count; i++) {
		if (set->items[i].low > from)
			vec_push(out, (struct range){ from, set->items[i].low - 1 });
		if (set->items[i].high == domain.high)
			return;
		from = set->items[i].high + 1;
	}
	vec_push(out, (struct range){ from, domain.high });
}
