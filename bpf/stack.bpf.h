/*
 * For BPF programs of any tracing type: sends the current thread's user registers and the live part
 * of its stack as WIRE_STACK records. Call stack_send() and, if it succeeds, set WIRE_SNAPSHOT in
 * the wire sample.
 */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "bpf/stack_layout.h"

enum {
	STACK_GUESS = 64 << 10, /* how much to copy of a stack whose top is unknown */
	STACK_SIGNAL_FRAME = 16 << 10, /* the most that the kernel pushes for a signal */
	STACK_GO_FRAMES = 128, /* the most that Go's runtime has on a thread's own stack */
	STACK_KNOWN_PAGES = 1024,
	STACK_HASH_WORDS = 32, /* in one turn of the loop */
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
	__u64 sp, fp, goroutine, ucontext;
	__u32 top_known, sent, ring_full;
	struct stack_saved_regs saved;
	__u64 salt, lanes[4]; /* of a page's hash */
	__u64 known[STACK_KNOWN_PAGES]; /* the hashes of pages that were sent from here */
	struct wire_stack page_record;
	__u64 page[STACK_PAGE / 8];
	struct wire_stack record;
	union {
		__u8 data[STACK_PAGE];
		__u64 hashes[STACK_LIMIT / STACK_PAGE];
	};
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

static __always_inline bool stack_output(const struct stack_job *job, struct wire_stack *record,
					 __u64 size)
{
	if (!bpf_perf_event_output(job->ctx, job->outputs, BPF_F_CURRENT_CPU, &record->head.kind,
				   sizeof(*record) - sizeof(record->head.size) + size))
		return true;
	job->scratch->ring_full = true;
	return false;
}

static __always_inline void stack_flush(const struct stack_job *job)
{
	struct stack_scratch *scratch = job->scratch;
	__u64 size = scratch->record.size;

	if (size <= sizeof(scratch->data) && stack_output(job, &scratch->record, size))
		scratch->sent = true;
	scratch->record.size = 0;
}

/* The innermost page has nearly always changed, so its live part is sent as it is. */
static __always_inline void stack_send_first_page(const struct stack_job *job)
{
	struct stack_scratch *scratch = job->scratch;
	__u64 at = scratch->at, size = STACK_PAGE - at % STACK_PAGE;

	if (size > scratch->end - at)
		size = scratch->end - at;
	barrier_var(size);
	scratch->at += size;
	if (size > STACK_PAGE || bpf_probe_read_user(scratch->data, size, (void *)at))
		return;
	scratch->record.addr = at;
	scratch->record.size = size;
	stack_flush(job);
}

static __always_inline __u64 stack_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

static long stack_hash_words(__u32 index, const struct stack_job *job)
{
	struct stack_scratch *scratch = job->scratch;
	const __u64 *words = scratch->page + index * STACK_HASH_WORDS % (STACK_PAGE / 8);

#pragma unroll
	for (int lane = 0; lane < 4; lane++) {
		__u64 hash = scratch->lanes[lane];

#pragma unroll
		for (int i = lane; i < STACK_HASH_WORDS; i += 4)
			hash = stack_mix(hash, words[i]);
		scratch->lanes[lane] = hash;
	}
	return 0;
}

/* Adds a page's hash to the record, and sends the page unless that was done a moment ago. */
static long stack_name_page(__u32 index, const struct stack_job *job)
{
	struct stack_scratch *scratch = job->scratch;
	__u64 hash = 0;

	if (!bpf_probe_read_user(scratch->page, STACK_PAGE, (void *)scratch->at)) {
		struct stack_job inner = *job;
		__u64 *lanes = scratch->lanes;

		lanes[0] = lanes[1] = lanes[2] = lanes[3] = scratch->salt;
		bpf_loop(STACK_PAGE / 8 / STACK_HASH_WORDS, stack_hash_words, &inner, 0);
		hash = stack_mix(stack_mix(stack_mix(stack_mix(1, lanes[0]), lanes[1]), lanes[2]),
				 lanes[3]);

		/* Stacks lie a round distance apart, so each gets its own start in the table. */
		__u64 *known =
			&scratch->known[(scratch->at / STACK_PAGE + stack_mix(0, scratch->end)) %
					STACK_KNOWN_PAGES];

		if (*known != hash) {
			scratch->page_record.addr = hash;
			if (!stack_output(job, &scratch->page_record, STACK_PAGE))
				return 1;
			*known = hash;
		}
	} else if (!scratch->top_known && index) {
		return 1;
	}
	scratch->hashes[index % (sizeof(scratch->hashes) / 8)] = hash;
	scratch->record.size += sizeof(hash);
	scratch->at += STACK_PAGE;
	return scratch->at >= scratch->end;
}

static __always_inline bool stack_is_below(__u64 sp, __u64 top)
{
	return top - sp <= STACK_LIMIT;
}

static __noinline __u64 stack_peek(__u64 addr)
{
	__u64 value = 0;

	/* A read that faults is slow, and these are often small numbers. */
	if (addr >= 1 << 16)
		bpf_probe_read_user(&value, sizeof(value), (void *)addr);
	return value;
}

/* Go's record of a goroutine starts with its stack's bounds. Its seventh word is its thread. */
static __always_inline bool stack_is_goroutine(__u64 goroutine)
{
	__u64 thread = stack_peek(goroutine + 48);

	/* A thread starts with its own goroutine, which points back to it. */
	return thread && stack_peek(stack_peek(thread) + 48) == thread &&
	       stack_peek(goroutine) < stack_peek(goroutine + 8);
}

/* Where the stack that holds `sp` ends, or 0. */
static __always_inline __u64 stack_find_top(__u64 sp, __u64 goroutine)
{
	struct task_struct___stack *task = stack_task();
	__u64 main_top = task->mm->start_stack, thread_top = stack_thread_pointer(task);

	if (stack_is_below(sp, main_top))
		return main_top + 16;
	if (goroutine) {
		__u64 top = stack_peek(goroutine + 8), own_top;

		if (stack_peek(goroutine) <= sp && stack_is_below(sp, top))
			return top;
		/* Calls into the vDSO run on the thread's own stack, in the goroutine's name. */
		own_top = stack_peek(stack_peek(stack_peek(goroutine + 48)) + 8);
		if (own_top - sp <= STACK_GUESS)
			return own_top;
	}
	/* C libraries put a thread's control block just above its stack. */
	return stack_is_below(sp, thread_top) ? thread_top : 0;
}

static __always_inline void stack_copy(struct stack_job *job, __u64 sp, __u64 top)
{
	struct stack_scratch *scratch = job->scratch;

	scratch->top_known = top != 0;
	scratch->at = (sp - STACK_RED_ZONE) & ~7ULL;
	scratch->end = ((top ?: sp + STACK_GUESS) + 7) & ~7ULL;
	stack_send_first_page(job);
	if (scratch->at >= scratch->end || scratch->ring_full)
		return;

	scratch->salt = stack_mix(~0ULL, scratch->record.head.time_ns / WIRE_STACK_PAGE_LIFE_NS);
	scratch->page_record.head = scratch->record.head;
	scratch->page_record.flags = WIRE_STACK_PAGE;
	scratch->page_record.size = STACK_PAGE;
	scratch->record.addr = scratch->at;
	bpf_loop(STACK_LIMIT / STACK_PAGE, stack_name_page, job, 0);
	scratch->record.flags |= WIRE_STACK_HASHES;
	stack_flush(job);
	scratch->record.flags &= ~WIRE_STACK_HASHES;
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

/* Follows frame pointers until one leads out of the stack that was just copied. */
static long stack_find_way_out(__u32 index, const struct stack_job *job)
{
	struct stack_scratch *scratch = job->scratch;

	if (scratch->fp < scratch->sp || scratch->fp >= scratch->end)
		return 1;
	scratch->fp = stack_peek(scratch->fp);
	return 0;
}

/* Copies a signal stack, and moves on to the registers that the signal interrupted. */
static __always_inline bool stack_copy_signal_stack(struct stack_job *job, __u64 top)
{
	struct stack_scratch *scratch = job->scratch;

	scratch->ucontext = 0;
	scratch->at = top & ~15ULL;
	bpf_loop(STACK_SIGNAL_FRAME / 16, stack_find_ucontext, job, 0);

	__u64 ucontext = scratch->ucontext;

	stack_copy(job, scratch->sp, ucontext ? ucontext + STACK_UCONTEXT_SP + 16 : top);
	scratch->sp = stack_peek(ucontext + STACK_UCONTEXT_SP);
	scratch->fp = stack_peek(ucontext + STACK_UCONTEXT_FP);
	scratch->goroutine = stack_peek(ucontext + STACK_UCONTEXT_GOROUTINE);
	return scratch->sp;
}

static __always_inline void stack_copy_all(struct stack_job *job)
{
	struct task_struct___stack *task = stack_task();
	struct stack_scratch *scratch = job->scratch;

	scratch->sp = scratch->record.regs[UNWIND_REG_SP];
	scratch->fp = scratch->record.regs[STACK_REG_FP];
	scratch->goroutine = stack_goroutine(task, scratch->record.regs);
	if (scratch->sp - task->sas_ss_sp < task->sas_ss_size &&
	    !stack_copy_signal_stack(job, task->sas_ss_sp + task->sas_ss_size))
		return;
	/* Go gives every thread a signal stack. */
	if (!task->sas_ss_size || !stack_is_goroutine(scratch->goroutine))
		scratch->goroutine = 0;
	stack_copy(job, scratch->sp, stack_find_top(scratch->sp, scratch->goroutine));
	if (!scratch->goroutine)
		return;

	/* Go's runtime, and C code that Go calls, have callers on a goroutine's stack. */
	bpf_loop(STACK_GO_FRAMES, stack_find_way_out, job, 0);
	if (stack_peek(scratch->fp + 8) &&
	    (scratch->fp < scratch->sp || scratch->fp >= scratch->end))
		stack_copy(job, scratch->fp, 0);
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
 * A perf event's context starts with its sample's registers, which a precise event has corrected.
 */
static __always_inline void stack_load_sampled_regs(const volatile __u64 *ctx,
						    struct stack_saved_regs *regs)
{
#pragma unroll
	for (__u32 i = 0; i < sizeof(*regs) / sizeof(*ctx); i++)
		((__u64 *)regs)[i] = ctx[i];
}

/*
 * `outputs` is the PERF_EVENT_ARRAY, and `owner` the tid that the wire sample will have. That
 * sample gets the thread's latest snapshot whose `time_ns` is not after its own. `flags` is 0, but
 * for a perf-event program. Returns whether a snapshot was sent.
 */
static __noinline bool stack_send(void *ctx, void *outputs, __s32 owner, __u64 time_ns, __u32 flags)
{
	struct task_struct___stack *task = stack_task();
	struct stack_scratch *scratch = stack_has_user_side() ? stack_claim_scratch() : NULL;
	struct stack_job job = { ctx, outputs, scratch };

	if (!scratch)
		return false;
	if (flags & WIRE_STACK_BY_CPU)
		stack_load_sampled_regs(ctx, &scratch->saved);
	if (!(flags & WIRE_STACK_BY_CPU) || !stack_is_user_mode(&scratch->saved))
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
