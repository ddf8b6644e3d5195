/*
 * For BPF programs of any tracing type: sends the current thread's user registers and the live part
 * of its stack as WIRE_STACK records. Call stack_send() and, if it succeeds, set WIRE_SNAPSHOT in
 * the wire sample.
 */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "lib/capture/snapshot_wire.h"

#ifdef __TARGET_ARCH_arm64
#include "bpf/stack_arm64.bpf.h"
#else
#include "bpf/stack_x86.bpf.h"
#endif

enum {
	STACK_PAGE = 4096,
	STACK_RECORD_PAGES = 7, /* a per-CPU value holds 32 KiB */
	STACK_LIMIT = 2 << 20,
	STACK_GUESS = 64 << 10, /* how much to copy of a stack whose top is unknown */
	STACK_SIGNAL_FRAME = 16 << 10, /* the most that the kernel pushes for a signal */
	STACK_SCRATCHES = 3,
	STACK_PF_KERNEL_ONLY = 0x00200010, /* PF_KTHREAD and PF_IO_WORKER */
};

struct mm_struct___stack {
	unsigned long start_stack, start_code;
} __attribute__((preserve_access_index));

struct task_struct___stack {
	unsigned int flags;
	struct mm_struct___stack *mm;
	unsigned long sas_ss_sp, sas_ss_size;
	struct thread_struct___stack thread;
} __attribute__((preserve_access_index));

/* A loop's state is here, where the verifier does not follow its values, and so is quickly done. */
struct stack_scratch {
	__u64 busy;
	__u64 at, end; /* what is left to copy, or to search */
	__u64 ucontext;
	bool top_known, sent, ring_full;
	struct stack_saved_regs saved;
	struct wire_stack record;
	__u8 data[STACK_RECORD_PAGES * STACK_PAGE];
};

/* Several for each CPU, because a uprobe's program can be preempted by another. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, STACK_SCRATCHES);
	__type(key, __u32);
	__type(value, struct stack_scratch);
} stack_scratches SEC(".maps");

struct stack_job {
	void *ctx, *outputs;
	struct stack_scratch *scratch;
};

static __always_inline struct task_struct___stack *stack_task(void)
{
	return (void *)bpf_get_current_task_btf();
}

/* False for the kernel's own threads. */
static __always_inline bool stack_has_user_side(void)
{
	return !(stack_task()->flags & STACK_PF_KERNEL_ONLY);
}

static __always_inline void stack_flush(const struct stack_job *job)
{
	struct stack_scratch *scratch = job->scratch;
	struct wire_stack *record = &scratch->record;
	__u64 size = record->size;

	if (size > sizeof(scratch->data))
		return;
	if (bpf_perf_event_output(job->ctx, job->outputs, BPF_F_CURRENT_CPU, &record->head.kind,
				  sizeof(*record) - sizeof(record->head.size) + size))
		scratch->ring_full = true;
	else
		scratch->sent = true;
	record->size = 0;
}

/* Adds a page to the record. Sends it when it is full, and before a page that is not in memory. */
static long stack_copy_page(__u32 index, const struct stack_job *job)
{
	struct stack_scratch *scratch = job->scratch;
	__u64 at = scratch->at, filled = scratch->record.size;
	__u64 size = STACK_PAGE - at % STACK_PAGE;

	if (size > scratch->end - at)
		size = scratch->end - at;
	barrier_var(size);
	if (size > STACK_PAGE || filled > sizeof(scratch->data) - STACK_PAGE)
		return 1;
	if (!filled)
		scratch->record.addr = at;

	bool absent = bpf_probe_read_user(scratch->data + filled, size, (void *)at);

	if (!absent)
		scratch->record.size += size;
	scratch->at += size;

	bool done = scratch->at >= scratch->end || (absent && index > 1 && !scratch->top_known);

	filled = scratch->record.size;
	if (filled && (done || absent || filled > sizeof(scratch->data) - STACK_PAGE))
		stack_flush(job);
	return done || scratch->ring_full;
}

static __always_inline bool stack_is_below(__u64 sp, __u64 top)
{
	return top - sp <= STACK_LIMIT;
}

/* Where the stack that holds `sp` ends, or 0. */
static __always_inline __u64 stack_find_top(__u64 sp, __u64 goroutine)
{
	struct task_struct___stack *task = stack_task();
	__u64 main_top = task->mm->start_stack, thread_top = stack_thread_pointer(task);
	struct {
		__u64 low, high;
	} go;

	if (stack_is_below(sp, main_top))
		return main_top + 16;
	/* A goroutine starts with the bounds of its stack, whose size is a power of two. */
	if (goroutine >= 1 << 16 && !bpf_probe_read_user(&go, sizeof(go), (void *)goroutine) &&
	    go.low <= sp && stack_is_below(sp, go.high) && !((go.low | go.high) & 2047) &&
	    !((go.high - go.low) & (go.high - go.low - 1)))
		return go.high;
	/* C libraries put a thread's control block just above its stack. */
	return stack_is_below(sp, thread_top) ? thread_top : 0;
}

static __always_inline void stack_copy(struct stack_job *job, __u64 sp, __u64 top)
{
	struct stack_scratch *scratch = job->scratch;

	scratch->top_known = top;
	scratch->at = (sp - STACK_RED_ZONE) & ~7ULL;
	scratch->end = ((top ?: sp + STACK_GUESS) + 7) & ~7ULL;
	bpf_loop(STACK_LIMIT / STACK_PAGE + 3, stack_copy_page, job, 0);
}

/* The outermost ucontext on a signal stack describes that stack, which gives it away. */
static long stack_find_ucontext(__u32 index, const struct stack_job *job)
{
	struct task_struct___stack *task = stack_task();
	struct stack_scratch *scratch = job->scratch;
	struct {
		__u64 flags, link, stack, stack_flags, stack_size;
	} head;

	scratch->at -= 16;
	if (bpf_probe_read_user(&head, sizeof(head), (void *)scratch->at) || head.link ||
	    head.stack != task->sas_ss_sp || head.stack_size != task->sas_ss_size)
		return 0;
	scratch->ucontext = scratch->at;
	return 1;
}

static __always_inline void stack_copy_all(struct stack_job *job)
{
	struct task_struct___stack *task = stack_task();
	struct stack_scratch *scratch = job->scratch;
	__u64 sp = scratch->record.regs[UNWIND_REG_SP];
	__u64 goroutine = scratch->record.regs[STACK_REG_GOROUTINE];

	if (sp - task->sas_ss_sp < task->sas_ss_size) {
		__u64 top = task->sas_ss_sp + task->sas_ss_size;

		scratch->ucontext = 0;
		scratch->at = top & ~15ULL;
		bpf_loop(STACK_SIGNAL_FRAME / 16, stack_find_ucontext, job, 0);

		void *ucontext = (void *)scratch->ucontext;

		stack_copy(job, sp, ucontext ? (__u64)ucontext + STACK_UCONTEXT_SP + 16 : top);
		if (bpf_probe_read_user(&sp, sizeof(sp), ucontext + STACK_UCONTEXT_SP))
			return;
		bpf_probe_read_user(&goroutine, sizeof(goroutine),
				    ucontext + STACK_UCONTEXT_GOROUTINE);
	}
	stack_copy(job, sp, stack_find_top(sp, goroutine));
}

static __always_inline struct stack_scratch *stack_claim_scratch(void)
{
	for (__u32 i = 0; i < STACK_SCRATCHES; i++) {
		__u32 key = i;
		struct stack_scratch *scratch = bpf_map_lookup_elem(&stack_scratches, &key);

		if (scratch && !__sync_lock_test_and_set(&scratch->busy, 1))
			return scratch;
	}
	return NULL;
}

/*
 * `outputs` is the PERF_EVENT_ARRAY, and `owner` the tid that the wire sample will have. That
 * sample gets the thread's latest snapshot whose `time_ns` is not after its own. `flags` is 0, or
 * WIRE_STACK_HELD at a switch-out. Returns whether a snapshot was sent.
 */
static __noinline bool stack_send(void *ctx, void *outputs, __s32 owner, __u64 time_ns, __u32 flags)
{
	struct task_struct___stack *task = stack_task();
	struct stack_scratch *scratch = stack_has_user_side() ? stack_claim_scratch() : NULL;
	struct stack_job job = { ctx, outputs, scratch };

	if (!scratch)
		return false;
	bpf_probe_read_kernel(&scratch->saved, sizeof(scratch->saved),
			      (void *)bpf_task_pt_regs((void *)task));
	if (!stack_order_regs(&scratch->saved, scratch->record.regs))
		flags |= WIRE_STACK_32_BIT;
	/* exec sets start_code last of all, just before it gives the thread its new registers. */
	if (!task->mm || !task->mm->start_code)
		flags |= WIRE_STACK_GONE;
	scratch->record.head.kind = WIRE_STACK;
	scratch->record.head.time_ns = time_ns;
	scratch->record.owner = owner;
	scratch->record.flags = flags;
	scratch->record.size = 0;
	scratch->sent = scratch->ring_full = false;

	if (!(scratch->record.flags & (WIRE_STACK_32_BIT | WIRE_STACK_GONE)))
		stack_copy_all(&job);
	if (!scratch->sent)
		stack_flush(&job);

	bool sent = scratch->sent;

	barrier();
	scratch->busy = 0;
	return sent;
}
