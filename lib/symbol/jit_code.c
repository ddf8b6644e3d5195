#include "lib/symbol/jit_code.h"

#define PAGE_BITS 12
/* Larger functions share one list, under a page number that no address has. */
#define PAGED_SIZE_LIMIT (256 * KIB)
#define LARGE_PAGE UINT64_MAX
#define MEMORY_LIMIT (512 * MIB)
/* How far back a list is searched, so that a file of one line repeated cannot stall a recording. */
#define SEARCH_LIMIT 16384

static u32 newest_link(const struct jit_code *code, u64 page)
{
	const u32 *link = u32_map_find(&code->pages, page);

	return link ? *link : 0;
}

#define for_each_function(each, code, page)                                               \
	for (u32 link = newest_link(code, page), left = SEARCH_LIMIT;                     \
	     link && left-- &&                                                            \
	     ((each) = &(code)->functions.items[(code)->links.items[link - 1].function]); \
	     link = (code)->links.items[link - 1].older)

static bool overlaps(const struct jit_code *code, u64 page, const struct jit_function *new)
{
	const struct jit_function *old;

	for_each_function(old, code, page)
	{
		if (old->start - new->start < new->size || new->start - old->start < old->size)
			return true;
	}
	return false;
}

bool jit_code_add(struct jit_code *code, const struct jit_function *function)
{
	u64 last = function->start + function->size - 1;
	bool large = function->size > PAGED_SIZE_LIMIT;
	u64 first_page = large ? LARGE_PAGE : function->start >> PAGE_BITS;
	u64 pages = large ? 1 : (last >> PAGE_BITS) - first_page + 1;

	if (code->bytes > MEMORY_LIMIT)
		return false;
	if (!function->size || last < function->start || !*function->name)
		return true;

	struct jit_function copy = *function;
	bool renames = large || overlaps(code, LARGE_PAGE, function);

	copy.name = arena_strdup(&code->names, function->name);

	u32 index = vec_push(&code->functions, copy);

	for (u64 i = 0; i < pages; i++) {
		renames = renames || overlaps(code, first_page + i, function);

		u32 *newest = u32_map_slot(&code->pages, first_page + i);

		*newest = vec_push(&code->links, (struct jit_link){ index, *newest }) + 1;
	}
	if (renames && code->changes)
		vec_push(code->changes, function->time_ns);
	code->bytes += sizeof(copy) + strlen(copy.name) +
		       pages * (sizeof(struct jit_link) + sizeof(struct u32_map_entry));
	return true;
}

/* Of two that came at the same time, the one listed later replaced the other. */
static bool is_better(const struct jit_function *a, const struct jit_function *b, u64 time_ns)
{
	if (a->time_ns == b->time_ns)
		return a > b;
	if (a->time_ns <= time_ns && b->time_ns <= time_ns)
		return a->time_ns > b->time_ns;
	return a->time_ns < b->time_ns;
}

const struct jit_function *jit_code_find(const struct jit_code *code, u64 addr, u64 time_ns)
{
	const u64 pages[] = { addr >> PAGE_BITS, LARGE_PAGE };
	const struct jit_function *best = NULL, *function;

	for (size_t i = 0; i < ARRAY_SIZE(pages); i++) {
		for_each_function(function, code, pages[i])
		{
			if (addr - function->start < function->size &&
			    (!best || is_better(function, best, time_ns)))
				best = function;
		}
	}
	return best;
}

void jit_code_release(struct jit_code *code)
{
	vec_release(&code->functions);
	vec_release(&code->links);
	u32_map_release(&code->pages);
	arena_release(&code->names);
	code->bytes = 0;
}
