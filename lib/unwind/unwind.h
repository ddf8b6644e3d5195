/*
 * Turns a thread's user registers and a copy of its stack into a call chain. It keeps what it
 * learns in the binaries' attachments, so only the thread that owns those may call it.
 */
#pragma once

#include "lib/symbol/space.h"

enum { UNWIND_MAX_FRAMES = 8192 };

/* Bytes that were at `addr` in the thread. */
struct stack_piece {
	u64 addr, size;
	const u8 *data;
};

struct user_stack {
	u64 abi; /* PERF_SAMPLE_REGS_ABI_* */
	u64 regs_mask; /* as in perf_event_attr.sample_regs_user */
	const u64 *regs; /* one for each bit of the mask */
	/* The kernel's own copy, which starts at the stack pointer; or pieces; or neither. */
	const u8 *dump;
	u64 dump_size;
	const struct stack_piece *pieces;
	size_t piece_count;
	bool in_kernel; /* the sample was taken in kernel mode */
	bool gone; /* exec or exit has discarded the stack that the registers refer to */
};

/* The register with this bit in the mask. */
static inline bool user_stack_register(const struct user_stack *stack, u8 bit, u64 *value)
{
	if (!stack->regs || !(stack->regs_mask & BIT(bit)))
		return false;
	*value = stack->regs[__builtin_popcountll(stack->regs_mask & (BIT(bit) - 1))];
	return true;
}

/* User frames, leaf first. A thread with no user stack has none, and is not cut. */
struct chain {
	size_t depth;
	u64 addrs[UNWIND_MAX_FRAMES];
	u8 kinds[UNWIND_MAX_FRAMES]; /* FRAME_PC or FRAME_RETURN */
	bool cut;
	enum marker reason; /* if cut */
};

struct unwinder;

/* `arch` is that of the recording, as in uname -m. */
struct unwinder *unwinder_new(const char *arch);
void unwinder_free(struct unwinder *unwinder);
DEFINE_AUTO(unwinder)

void unwind(struct unwinder *unwinder, struct space *space, const struct user_stack *stack,
	    struct chain *chain);
/*
 * The same if it needs nothing that has not been worked out before; otherwise false. It changes
 * nothing but the chain, so several threads may call it while none calls anything else.
 */
bool unwind_if_cached(struct unwinder *unwinder, struct space *space,
		      const struct user_stack *stack, struct chain *chain);

/*
 * For a chain that the kernel made by following frame pointers: drops the frames from the first
 * that cannot be real, and marks it as cut unless it reaches the thread's entry. `at_limit` says
 * that the kernel stopped at its maximum depth.
 */
void unwind_check_chain(struct unwinder *unwinder, struct space *space, bool at_limit,
			struct chain *chain);
