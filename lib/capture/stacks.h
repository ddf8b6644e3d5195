/* Joins a sample's kernel chain, and its user chain or stack memory, into one interned stack. */
#pragma once

#include "lib/capture/intern.h"
#include "lib/capture/sample.h"

struct stack_builder {
	struct interner *interner;
	struct unwinder *unwinder;
	struct chain chain; /* scratch */
};

/* A struct chain in no more room than it needs. */
struct unwound {
	const u64 *addrs;
	const u8 *kinds;
	size_t depth;
	bool cut;
	enum marker reason;
};

/* How a sample's stack was taken. */
struct stack_style {
	bool unwind; /* from registers and memory */
	bool check; /* the kernel followed frame pointers, and may have gone astray */
	u16 max_depth; /* the kernel's limit for that */
	u8 wire_flags;
	const struct unwound *unwound; /* its user part, if that has been unwound already */
};

/* The leaf's node. intern_thread() comes first. */
u32 stack_build(struct stack_builder *builder, struct task *task, const struct raw_sample *sample,
		struct stack_style style);
