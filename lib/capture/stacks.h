/* Joins a sample's kernel chain, and its user chain or stack memory, into one interned stack. */
#pragma once

#include "lib/capture/intern.h"
#include "lib/capture/sample.h"

struct stack_builder {
	struct interner *interner;
	struct unwinder *unwinder;
	struct chain chain; /* scratch */
};

/* How a sample's stack was taken. */
struct stack_style {
	bool unwind; /* from registers and memory */
	bool check; /* the kernel followed frame pointers, and may have gone astray */
	u16 max_depth; /* the kernel's limit for that */
	u8 wire_flags;
};

/* The leaf's node. intern_thread() comes first. */
u32 stack_build(struct stack_builder *builder, struct task *task, const struct raw_sample *sample,
		struct stack_style style);
