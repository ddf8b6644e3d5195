/* Many small allocations that never move and are freed together. A zeroed arena is empty. */
#pragma once

#include "lib/base/base.h"

struct arena {
	struct arena_block *blocks;
	char *next;
	size_t left;
};

/* Zeroed, and aligned to 8 bytes. */
void *arena_alloc(struct arena *arena, size_t size);
/* A copy of `length` bytes with a NUL after them. */
char *arena_strndup(struct arena *arena, const char *text, size_t length);
void arena_release(struct arena *arena);

static inline char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_strndup(arena, text, strlen(text));
}
