/*
 * The symbols of a kernel and its modules, read when they are first needed. One thread at a time.
 */
#pragma once

#include "lib/symbol/search.h"

struct kernel_symbols;

/* The running kernel's. */
struct kernel_symbols *kernel_symbols_live(void);
/*
 * Those of the kernel in a perf.data, where the symbol `anchor` (such as "_text") was at
 * `anchor_addr`. They come from --kallsyms, or from the running kernel if it is that build;
 * otherwise nothing is ever found.
 */
struct kernel_symbols *kernel_symbols_recorded(const struct search_options *options,
					       const struct identity *identity, const char *anchor,
					       u64 anchor_addr);
void kernel_symbols_free(struct kernel_symbols *symbols);

/* Sets *module to a name such as "[ext4]" or "[bpf]", or to NULL for the kernel itself. */
bool kernel_symbols_find(struct kernel_symbols *symbols, u64 addr, struct found_symbol *found,
			 const char **module);
/* Code that PERF_RECORD_KSYMBOL announced or withdrew. */
void kernel_symbols_add(struct kernel_symbols *symbols, const struct found_symbol *symbol);
void kernel_symbols_remove(struct kernel_symbols *symbols, u64 addr);
const struct identity *kernel_symbols_identity(struct kernel_symbols *symbols);
/* Why there are no names, and the remedy; or NULL. */
const char *kernel_symbols_advice(struct kernel_symbols *symbols);
