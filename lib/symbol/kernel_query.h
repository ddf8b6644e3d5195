/*
 * Asks the running kernel to name one address at a time, through a BPF program that formats it
 * with "%pS". A recording touches few of the kernel's symbols, and printing all of them into
 * /proc/kallsyms takes the kernel longer than the whole of a short recording.
 */
#pragma once

#include "lib/symbol/search.h"

struct kernel_query;

/* NULL without the privileges to load the program. */
struct kernel_query *kernel_query_new(void);
void kernel_query_free(struct kernel_query *query);
/* As kernel_symbols_find(). */
bool kernel_query_find(struct kernel_query *query, u64 addr, struct found_symbol *found,
		       const char **module);
