/* A table of strings with dense ids. Id 0 is "". The text never moves. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/map.h"
#include "lib/base/vec.h"

/* A zeroed table is empty. */
struct strings {
	VEC(const char *) text;
	struct string_map ids;
	struct arena arena;
};

/* The id of this text, which is copied if it is new. */
u32 strings_intern(struct strings *strings, const char *text);
/* A new id, without the cost of looking for the text. strings_intern() will not find it. */
u32 strings_append(struct strings *strings, const char *text, size_t length);
void strings_release(struct strings *strings);

static inline const char *strings_get(const struct strings *strings, u32 id)
{
	return id ? strings->text.items[id] : "";
}

/* One more than the highest id. */
static inline size_t strings_count(const struct strings *strings)
{
	return strings->text.count ? strings->text.count : 1;
}
