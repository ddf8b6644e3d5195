#include "lib/symbol/intervals.h"

enum { DIGIT_BITS = 9, DIGITS = 1 << DIGIT_BITS };

/* A radix sort: on a large symbol table, qsort would cost more than all the rest of loading it. */
void intervals_sort(struct intervals *set)
{
	size_t count = set->all.count;
	struct interval *from = set->all.items;
	u64 varying = 0;
	bool sorted = true;

	for (size_t i = 1; i < count; i++) {
		varying |= from[i].start ^ from[0].start;
		sorted &= from[i].start >= from[i - 1].start;
	}
	if (sorted)
		return;

	struct interval *to = xmalloc(count * sizeof(*to));

	while (varying) {
		unsigned int shift = __builtin_ctzll(varying);
		u32 places[DIGITS + 1] = { 0 };
		struct interval *spent = from;

		for (size_t i = 0; i < count; i++)
			places[(from[i].start >> shift) % DIGITS + 1]++;
		for (size_t digit = 1; digit < DIGITS; digit++)
			places[digit] += places[digit - 1];
		for (size_t i = 0; i < count; i++)
			to[places[(from[i].start >> shift) % DIGITS]++] = from[i];
		from = to;
		to = spent;
		varying &= ~((DIGITS - 1ULL) << shift);
	}
	free(to);
	set->all.items = from;
	set->all.capacity = count;
}

/* Starts at 1 + an index and gives the same, or 0. */
static u32 innermost(const struct intervals *set, u32 place, u64 addr)
{
	while (place && addr - set->all.items[place - 1].start >= set->all.items[place - 1].size)
		place = set->outer[place - 1];
	return place;
}

static size_t stretch_of(const struct intervals *set, u64 addr)
{
	return MIN((addr - set->all.items[0].start) >> set->shift, (u64)set->all.count / 2);
}

static void index_stretches(struct intervals *set)
{
	size_t last = set->all.count / 2, stretch = 0;
	u64 span = vec_last(&set->all).start - set->all.items[0].start;

	for (set->shift = 0; set->shift < 63 && span >> set->shift > last;)
		set->shift++;
	set->before = xrealloc(set->before, last + 2, sizeof(*set->before));
	for (size_t i = 0; i <= set->all.count; i++) {
		size_t own =
			i < set->all.count ? stretch_of(set, set->all.items[i].start) : last + 1;

		while (stretch <= own)
			set->before[stretch++] = i;
	}
}

void intervals_index(struct intervals *set)
{
	if (set->all.count)
		index_stretches(set);
	set->outer = xrealloc(set->outer, set->all.count + 1, sizeof(*set->outer));
	for (size_t i = 0; i < set->all.count; i++)
		set->outer[i] = innermost(set, i, set->all.items[i].start);
}

const struct interval *intervals_find(const struct intervals *set, u64 addr)
{
	if (!set->all.count || addr < set->all.items[0].start)
		return NULL;

	size_t stretch = stretch_of(set, addr);
	size_t low = set->before[stretch], high = set->before[stretch + 1];

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (set->all.items[middle].start <= addr)
			low = middle + 1;
		else
			high = middle;
	}

	u32 place = innermost(set, low, addr);

	return place ? &set->all.items[place - 1] : NULL;
}

void intervals_release(struct intervals *set)
{
	vec_release(&set->all);
	free(MOVE(set->outer));
	free(MOVE(set->before));
}
