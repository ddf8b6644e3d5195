/* What the stack copier needs to know of x86-64. */
#pragma once

#define STACK_RED_ZONE 128
#define STACK_REG_FP 6
#define STACK_UCONTEXT_SP 160
#define STACK_UCONTEXT_FP 120
#define STACK_UCONTEXT_GOROUTINE 88

#ifdef __bpf__
struct thread_struct___stack {
	unsigned long fsbase;
} __attribute__((preserve_access_index));

#define stack_thread_pointer(task) ((task)->thread.fsbase)
#define stack_goroutine(task, regs) stack_peek(stack_thread_pointer(task) - 8)
#endif

/* struct pt_regs */
struct stack_saved_regs {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 orig_ax, ip, cs, flags, sp;
};

static inline bool stack_is_user_mode(const struct stack_saved_regs *regs)
{
	return regs->cs & 3;
}

/* Returns whether the thread runs 64-bit code. */
static inline bool stack_order_regs(const struct stack_saved_regs *from, __u64 *to)
{
	*to++ = from->ax;
	*to++ = from->bx;
	*to++ = from->cx;
	*to++ = from->dx;
	*to++ = from->si;
	*to++ = from->di;
	*to++ = from->bp;
	*to++ = from->sp;
	*to++ = from->ip;
	*to++ = from->r8;
	*to++ = from->r9;
	*to++ = from->r10;
	*to++ = from->r11;
	*to++ = from->r12;
	*to++ = from->r13;
	*to++ = from->r14;
	*to++ = from->r15;
	return (__u16)from->cs == 0x33;
}
