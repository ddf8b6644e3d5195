/* The WIRE_STACK record, which bpf/stack.bpf.h sends and snapshots.c receives. */
#pragma once

#include "lib/capture/wire.h"
#include "lib/unwind/registers.h"

enum wire_stack_flags {
	WIRE_STACK_BY_CPU = 1 << 0, /* for a perf event's sample: `owner` is a CPU, not a thread */
	WIRE_STACK_32_BIT = 1 << 1,
	WIRE_STACK_GONE = 1 << 2, /* exec or exit has discarded the thread's user stack */
};

/*
 * A snapshot is one or more of these with the same time and owner, each followed by `size` bytes
 * that were at `addr`. Any of them may be missing.
 */
struct wire_stack {
	struct wire_head head;
	__s32 owner;
	__u32 flags;
	__u64 addr, size;
	__u64 regs[UNWIND_REGS_COUNT]; /* in the order of UNWIND_REGS_MASK */
};
