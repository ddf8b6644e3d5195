/* USDT probes and uprobes: where in a file they are, and where their arguments are at a hit. */
#pragma once

#include "lib/event/event.h"
#include "lib/event/probe_argument.h"

struct probe_site {
	u64 file_offset;
	u64 semaphore_offset; /* in the file; 0 for none */
	struct probe_arguments arguments;
};

/* Its payload is one 8-byte word for each argument. */
struct probe {
	const char *path;
	const struct probe_site *sites;
	size_t site_count;
	u32 argument_count;
};

/* Appends the events of "usdt:PATH:[PROVIDER:]NAME" or "uprobe:PATH:SYMBOL", less that prefix. */
struct error *event_list_add_usdt(struct event_list *list, const char *text) MUST_USE;
struct error *event_list_add_uprobe(struct event_list *list, const char *text) MUST_USE;

/* The file itself, or else a program or library of that name in the usual places. To be freed. */
char *probe_find_file(const char *name);
