/* What the stack copier needs to know of arm64. */
#pragma once

#define STACK_RED_ZONE 0
#define STACK_REG_FP 29
#define STACK_UCONTEXT_SP 432
#define STACK_UCONTEXT_FP 416
#define STACK_UCONTEXT_GOROUTINE 408

#ifdef __bpf__
struct thread_struct___stack {
	struct {
		unsigned long tp_value;
	} __attribute__((preserve_access_index)) uw;
} __attribute__((preserve_access_index));

/* As of the last context switch, or clone(). It stays the same for a thread's life. */
#define stack_thread_pointer(task) ((task)->thread.uw.tp_value)
#define stack_goroutine(task, regs) (regs)[28]
#endif

/* struct user_pt_regs */
struct stack_saved_regs {
	__u64 regs[UNWIND_REGS_COUNT], pstate;
};

static inline bool stack_is_user_mode(const struct stack_saved_regs *regs)
{
	return !(regs->pstate & 15);
}

/* Returns whether the thread runs 64-bit code. */
static inline bool stack_order_regs(const struct stack_saved_regs *from, __u64 *to)
{
	__builtin_memcpy(to, from->regs, sizeof(from->regs));
	return !(from->pstate & 0x10);
}
