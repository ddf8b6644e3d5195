/* Typed growable arrays. A zeroed one is empty. Growth moves the items. */
#pragma once

#include "lib/base/base.h"

/* Use as a member or variable type, or give it a name with typedef to pass it around. */
#define VEC(type)                \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

#define vec_item_size(vec) sizeof(__typeof__(*(vec)->items))

/* Makes room for `extra` more items. */
#define vec_reserve(vec, extra)                                                              \
	({                                                                                   \
		size_t vec_needed = (vec)->count + (extra);                                  \
		if (unlikely(vec_needed > (vec)->capacity)) {                                \
			(vec)->capacity = MAX(vec_needed, (vec)->capacity * 2 + 8);          \
			(vec)->items =                                                       \
				xrealloc((vec)->items, (vec)->capacity, vec_item_size(vec)); \
		}                                                                            \
	})

/* Appends the value and gives its index. */
#define vec_push(vec, ...)                                          \
	({                                                          \
		__typeof__(*(vec)->items) vec_item = (__VA_ARGS__); \
		vec_reserve(vec, 1);                                \
		(vec)->items[(vec)->count] = vec_item;              \
		(vec)->count++;                                     \
	})

/* Grows to at least `wanted` items; new ones are zero. */
#define vec_extend(vec, wanted)                                                   \
	({                                                                        \
		size_t vec_wanted = (wanted);                                     \
		if (unlikely(vec_wanted > (vec)->count)) {                        \
			vec_reserve(vec, vec_wanted - (vec)->count);              \
			memset((vec)->items + (vec)->count, 0,                    \
			       (vec_wanted - (vec)->count) * vec_item_size(vec)); \
			(vec)->count = vec_wanted;                                \
		}                                                                 \
	})

#define vec_last(vec) ((vec)->items[(vec)->count - 1])

#define vec_sort(vec, compare)                                                          \
	({                                                                              \
		if ((vec)->count > 1)                                                   \
			qsort((vec)->items, (vec)->count, vec_item_size(vec), compare); \
	})

#define vec_release(vec)                            \
	({                                          \
		free((vec)->items);                 \
		(vec)->items = NULL;                \
		(vec)->count = (vec)->capacity = 0; \
	})

/* Frees a local vector's items at the end of its scope. */
#define AUTO_VEC AUTO_FREE

/* `item` points to each item in turn. */
#define vec_for_each(item, vec) \
	for (__auto_type item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)

typedef VEC(u32) u32_vec;
typedef VEC(u64) u64_vec;
typedef VEC(int) int_vec;
