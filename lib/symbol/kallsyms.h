/* A kernel's symbols as text, in the format of /proc/kallsyms and System.map. */
#pragma once

#include "lib/base/arena.h"
#include "lib/symbol/intervals.h"
#include "lib/symbol/search.h"

#define KALLSYMS_PATH "/proc/kallsyms"
#define KALLSYMS_HIDDEN \
	"the kernel hides its addresses; run as root, with kernel.kptr_restrict below 2"

struct kallsyms_line {
	u64 addr; /* 0 where the kernel hides it */
	char type;
	const char *name;
	const char *module; /* in square brackets, or NULL */
};

/* Returns false to stop. */
typedef bool kallsyms_visitor(void *context, const struct kallsyms_line *line);

/* Reads no further than the visitor goes. Returns false, with errno set, if it cannot read. */
bool kallsyms_scan(const char *path, kallsyms_visitor *visit, void *context);
/* The address of a symbol, or 0. */
u64 kallsyms_address(const char *path, const char *name);

/* A zeroed table is empty. */
struct kallsyms {
	struct intervals ranges; /* the values index `lines` */
	VEC(struct kallsyms_line) lines;
	struct arena arena;
};

bool kallsyms_load(struct kallsyms *table, const char *path);
bool kallsyms_find(const struct kallsyms *table, u64 addr, struct found_symbol *found,
		   const char **module);
void kallsyms_release(struct kallsyms *table);
