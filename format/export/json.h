/* Long JSON arrays, written item by item without building a document first. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/text.h"

/* Appends the comma that an item needs unless it is the first. */
static inline void json_next(struct buf *out, size_t index)
{
	if (index)
		buf_char(out, ',');
}

/* Appends "KEY":[...] and `after`. For each index `i` below `count`, `item` appends one item. */
#define JSON_ARRAY(out, key, i, count, item, after)    \
	do {                                           \
		buf_str(out, "\"" key "\":[");         \
		for (size_t i = 0; i < (count); i++) { \
			json_next(out, i);             \
			item;                          \
		}                                      \
		buf_str(out, "]" after);               \
	} while (0)
