/* Makes the whole BPF program for a plan at a hook, without loading it. Needs no privileges. */
#pragma once

#include "filter/emit.h"
#include "filter/kernel.h"

/* MAP_DROPS has a counter for each CPU, in a cache line of its own. */
enum { DROP_STRIDE_SHIFT = 6 };

/* A power of two that is above every CPU's number. */
u32 drop_counter_count(void);

bool hook_wants_creds(const struct filter_hook *hook);
/* Looks no further into the kernel than the plan makes necessary. */
void find_places(const struct plan *plan, const struct filter_hook *hook, struct places *places);
/* The program returns 1 or tail-calls MAP_NEXT to keep a sample, and counts one that it drops. */
void compile(const struct plan *plan, const struct filter_hook *hook, const struct places *places,
	     struct assembler *as);
/* As filter_program_describe(). */
void describe_plan(const struct plan *plan, const struct places *places, const char *indent,
		   struct buf *out);
