/* The events that this machine has, for people to choose from. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"
#include "lib/base/vec.h"

enum catalog_kind {
	CATALOG_HARDWARE,
	CATALOG_CACHE,
	CATALOG_SOFTWARE,
	CATALOG_BPF,
	CATALOG_PMU,
	CATALOG_CLR,
	CATALOG_FORM, /* a way to write a name, such as rNNN */
	CATALOG_TRACEPOINT,
	CATALOG_KINDS
};

struct catalog_entry {
	enum catalog_kind kind;
	const char *name;
	const char *summary; /* may be "" */
	const char *alias; /* or NULL */
};

/* A zeroed catalog is empty. */
struct catalog {
	VEC(struct catalog_entry) entries;
	struct arena arena;
};

void catalog_release(struct catalog *catalog);
/* Adds every kind but tracepoints. */
void catalog_add_events(struct catalog *catalog);
struct error *catalog_add_tracepoints(struct catalog *catalog) MUST_USE;
