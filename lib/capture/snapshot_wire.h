/* The WIRE_STACK record, which bpf/stack.bpf.h sends and snapshots.c receives. */
#pragma once

#include "lib/capture/wire.h"
#include "lib/unwind/registers.h"

enum wire_stack_flags {
	WIRE_STACK_BY_CPU = 1 << 0, /* for a perf event's sample: `owner` is a CPU, not a thread */
	WIRE_STACK_32_BIT = 1 << 1,
	WIRE_STACK_GONE = 1 << 2, /* exec or exit has discarded the thread's user stack */
	/*
	 * The outer pages of a stack seldom change, so they are sent once and then named by
	 * their hashes. Such a name holds for WIRE_STACK_PAGE_LIFE_NS at most.
	 */
	WIRE_STACK_PAGE = 1 << 3, /* no part of a snapshot: one page, whose hash is in `addr` */
	WIRE_STACK_HASHES = 1 << 4, /* a hash for each page from `addr` on; 0 for an absent one */
};

enum { WIRE_STACK_PAGE_SIZE = 4096, WIRE_STACK_PAGE_LIFE_NS = 1 << 25 };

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
