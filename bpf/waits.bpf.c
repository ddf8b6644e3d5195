/*
 * The events off-cpu and runq. A wait's length is known at sched_switch, where its thread is not
 * yet current. So that hook only decides what to sample, and another sends it a moment later, as
 * the thread leaves the scheduler: its stacks are still those that it waited with. A wait that is
 * not sampled costs no stack at all.
 */
#include "bpf/send.bpf.h"
#include "bpf/waits_abi.h"

#define NS_PER_SEC 1000000000ULL

enum {
	WINDOWS_PER_SEC = 4,
	LONG_WAIT_NS = 10000000, /* one this long is always a sample of its own */
	OWED_SHARE = 128, /* a thread's samples lack at most this part of its total */
	TRACING_FRAMES = 6, /* the most that lie between a program and the scheduler */
};

/* Values of `out_ns` that are no time. */
enum { OUT_UNSEEN, OUT_RUNNING, OUT_CLOSED };

struct thread {
	__u64 out_ns; /* when it left its CPU */
	__u64 delay_ns, arrivals; /* its sched_info then */
	bool blocked;
	struct owed {
		__u64 total_ns;
		__u64 ns; /* of short waits that no sample stands for yet */
		__u32 waits;
	} owed[WAIT_KINDS];
	struct wait_payload waker;
};

/* A time off the CPU that has just ended. */
struct absence {
	__u64 length_ns[WAIT_KINDS];
	bool present[WAIT_KINDS];
};

struct cpu {
	__u32 due_kinds; /* a bit for each sample that the arriving thread is to send */
	__u32 kernel_skip;
	struct {
		__u64 time_ns, period;
		struct wait_payload payload;
	} due[WAIT_KINDS];
	struct pace {
		__u64 window_ns, samples;
		__u64 short_ns; /* waits shorter than this are sampled */
	} pace[WAIT_KINDS];
};

const volatile struct wait_config configs[WAIT_KINDS];
__u64 start_ns;
__u64 table_overflows;
__u64 scheduler_start, scheduler_end; /* of its code; 0 if addresses are hidden */
static const struct thread unseen_thread;
static struct open_wait open_wait;

/* By task. Task storage would allocate while the run queue is locked. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, struct thread);
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu);
} cpus SEC(".maps");

static __always_inline struct cpu *this_cpu(void)
{
	__u32 key = 0;

	return bpf_map_lookup_elem(&cpus, &key);
}

/* Like perf's events, these end where a thread begins to exit. */
static __always_inline bool is_traced(const struct task_struct *task)
{
	return selection_has_task(task) && task->pid && !(task->flags & PF_EXITING);
}

static __always_inline struct thread *thread_of(const struct task_struct *task)
{
	__u64 key = (__u64)task;
	struct thread *thread = bpf_map_lookup_elem(&threads, &key);

	if (thread)
		return thread;
	bpf_map_update_elem(&threads, &key, &unseen_thread, BPF_NOEXIST);
	return bpf_map_lookup_elem(&threads, &key);
}

static __always_inline void name_task(struct wait_payload *payload, const struct task_struct *task)
{
	payload->pid = task_pid(task);
	payload->tid = task_tid(task);
	task_copy_comm(task, payload->comm);
}

static __always_inline __u64 since(__u64 now, __u64 then)
{
	return (__s64)(now - then) > 0 ? now - then : 0;
}

static __always_inline __u64 least(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

/*
 * Splits the time since the thread left its CPU. The runnable part is the scheduler's own figure,
 * as in runqlat. Each absence goes to one caller, whose `mark` replaces `out_ns`.
 */
static __always_inline bool end_absence(struct thread *thread, const struct task_struct *task,
					__u64 now_ns, __u64 mark, struct absence *absence)
{
	__u64 out_ns = thread->out_ns, arrivals = task->sched_info.pcount;
	__u64 queued_ns = task->sched_info.last_queued, clock_ns = task->se.cfs_rq->rq->clock;
	__u64 runnable_ns = queued_ns ? since(clock_ns, queued_ns) : 0, off_ns;
	bool blocked = thread->blocked;

	if (out_ns == OUT_CLOSED ||
	    __sync_val_compare_and_swap(&thread->out_ns, out_ns, mark) != out_ns)
		return false;
	if (out_ns > OUT_CLOSED && thread->arrivals == arrivals) {
		off_ns = since(now_ns, out_ns);
		runnable_ns += task->sched_info.run_delay - thread->delay_ns;
	} else if (!arrivals) {
		runnable_ns =
			least(runnable_ns + task->sched_info.run_delay, since(now_ns, start_ns));
		off_ns = runnable_ns;
		blocked = false;
	} else {
		/* It left before the start, or before it came into the cgroup. */
		off_ns = since(now_ns, start_ns);
		if (selection_config.cgroup_count)
			off_ns = least(off_ns, since(current_task()->se.cfs_rq->rq->clock,
						     task->sched_info.last_arrival));
		blocked = off_ns > runnable_ns;
	}
	runnable_ns = blocked ? least(runnable_ns, off_ns) : off_ns;
	absence->length_ns[WAIT_BLOCKED] = off_ns - runnable_ns;
	absence->length_ns[WAIT_RUNNABLE] = runnable_ns;
	absence->present[WAIT_BLOCKED] = blocked;
	absence->present[WAIT_RUNNABLE] = queued_ns || !blocked;
	return true;
}

/* Counts a sample, and moves the limit for short waits so that the CPU keeps to its budget. */
static __always_inline void keep_pace(struct pace *pace, __u64 budget, __u64 now_ns)
{
	__u64 allowed = budget / WINDOWS_PER_SEC + 1, step_ns = NS_PER_SEC / budget;

	if (++pace->samples > allowed)
		pace->short_ns = least(pace->short_ns * 2 ?: step_ns, LONG_WAIT_NS);
	else if (now_ns - pace->window_ns < NS_PER_SEC / WINDOWS_PER_SEC)
		return;
	else if (pace->samples < allowed / 2)
		pace->short_ns = pace->short_ns > step_ns / 8 ? pace->short_ns / 2 : 0;
	pace->window_ns = now_ns;
	pace->samples = 0;
}

/*
 * Makes the wait due, or adds it to what the thread is owed. The short wait that takes the debt
 * over the limit carries all of it, so totals stay true and stacks are chosen by their time.
 */
static __always_inline bool offer(struct cpu *cpu, struct thread *thread, enum wait_kind kind,
				  __u64 length_ns, __u64 end_ns, const struct wait_payload *who)
{
	struct owed *owed = &thread->owed[kind];
	__u64 period = length_ns, short_ns = configs[kind].every_ns;
	__u32 waits = 1;

	owed->total_ns += length_ns;
	if (configs[kind].budget)
		short_ns = least(cpu->pace[kind].short_ns, owed->total_ns / OWED_SHARE);
	if (length_ns < short_ns) {
		owed->ns += length_ns;
		owed->waits++;
		if (owed->ns < short_ns)
			return false;
		period = owed->ns;
		waits = owed->waits;
		owed->ns = owed->waits = 0;
	}
	cpu->due_kinds |= 1 << kind;
	cpu->due[kind].time_ns = end_ns;
	cpu->due[kind].period = period;
	if (who)
		cpu->due[kind].payload = *who;
	cpu->due[kind].payload.length_ns = length_ns;
	cpu->due[kind].payload.waits = waits;
	return true;
}

/* Counts as lost the sample of each kind in the mask. */
static __always_inline void lose(__u32 kinds)
{
	for (int kind = 0; kind < WAIT_KINDS; kind++) {
		struct send_cell *cell = send_cell(configs[kind].slot);

		if (configs[kind].wanted && kinds >> kind & 1 && cell) {
			cell->hits++;
			cell->lost++;
		}
	}
}

static __always_inline void arrive(struct cpu *cpu, const struct task_struct *next,
				   const struct task_struct *prev, __u64 now_ns)
{
	struct thread *thread = thread_of(next);
	struct absence absence;

	if (!thread) {
		table_overflows++;
		lose(~0U);
		return;
	}
	if (!end_absence(thread, next, now_ns, OUT_RUNNING, &absence) || !selection_has_this_cpu())
		return;

	__u64 runnable_ns = absence.length_ns[WAIT_RUNNABLE];

	if (configs[WAIT_BLOCKED].wanted && absence.present[WAIT_BLOCKED])
		offer(cpu, thread, WAIT_BLOCKED, absence.length_ns[WAIT_BLOCKED],
		      now_ns - runnable_ns, &thread->waker);
	if (configs[WAIT_RUNNABLE].wanted && absence.present[WAIT_RUNNABLE] &&
	    offer(cpu, thread, WAIT_RUNNABLE, runnable_ns, now_ns, NULL))
		name_task(&cpu->due[WAIT_RUNNABLE].payload, prev);
}

static __always_inline void depart(const struct task_struct *prev, bool blocked, __u64 now_ns)
{
	struct thread *thread = thread_of(prev);

	if (!thread || thread->out_ns == OUT_CLOSED)
		return;
	thread->delay_ns = prev->sched_info.run_delay;
	thread->arrivals = prev->sched_info.pcount;
	thread->blocked = blocked;
	thread->out_ns = now_ns;
}

SEC("tp_btf/sched_switch")
int waits_switch(const __u64 *args)
{
	const struct task_struct *prev = (void *)args[1], *next = (void *)args[2];
	/* A task that is preempted may have set its state already. */
	__u32 state = (__u8)args[0] ? 0 : args[3];
	bool leaves = is_traced(prev), arrives = is_traced(next);

	if (state & TASK_DEAD) {
		__u64 key = (__u64)prev;

		bpf_map_delete_elem(&threads, &key);
	}
	if (!leaves && !arrives)
		return 0;

	__u64 now_ns = bpf_ktime_get_ns();
	struct cpu *cpu = this_cpu();

	if (!cpu)
		return 0;
	/* The kernel skips a kprobe's program while a BPF system call is under way on its CPU. */
	if (cpu->due_kinds) {
		lose(cpu->due_kinds);
		cpu->due_kinds = 0;
	}
	if (leaves)
		depart(prev, state, now_ns);
	if (arrives)
		arrive(cpu, next, prev, now_ns);
	return 0;
}

SEC("tp_btf/sched_waking")
int waits_waking(const __u64 *args)
{
	const struct task_struct *task = (void *)args[0];
	struct thread *thread = is_traced(task) ? thread_of(task) : NULL;

	if (!thread)
		return 0;
	if (in_interrupt(args))
		thread->waker = (struct wait_payload){ .comm = "[interrupt]" };
	else
		name_task(&thread->waker, current_task());
	return 0;
}

/* Puts the sample in the scheduler. Returns how many frames belong to the tracing itself. */
static __always_inline int enter_kernel(void *ctx, struct cpu *cpu, struct wire_sample *sample)
{
	__u64 frames[TRACING_FRAMES];

	if (bpf_get_stack(ctx, frames, sizeof(frames), 0) <= 0)
		return -1;
		/* A new task does not come through that code, but has as many frames as the last
		 * had. */
#pragma unroll
	for (int i = TRACING_FRAMES - 1; i >= 0; i--) {
		if (frames[i] - scheduler_start < scheduler_end - scheduler_start)
			cpu->kernel_skip = i;
	}

	__u64 skip = cpu->kernel_skip;

	barrier_var(skip);
	if (skip >= TRACING_FRAMES)
		return -1;
	sample->mode = PERF_RECORD_MISC_KERNEL;
	sample->ip = frames[skip];
	return skip;
}

static __always_inline void send_wait(void *ctx, struct cpu *cpu, enum wait_kind kind)
{
	struct send_cell *cell = send_cell(configs[kind].slot);

	if (!cell)
		return;
	cell->hits++;
	if (configs[kind].budget)
		keep_pace(&cpu->pace[kind], configs[kind].budget, cpu->due[kind].time_ns);

	struct send_buffer *buffer =
		send_begin(cell, cpu->due[kind].time_ns, cpu->due[kind].period);

	if (!buffer)
		return;
	buffer->sample.flags = kind == WAIT_BLOCKED ? WIRE_BLOCKED : WIRE_RUNNABLE;
	buffer->sample.payload_size = sizeof(struct wait_payload);
	*(struct wait_payload *)buffer->data = cpu->due[kind].payload;
	buffer->sample.ip = task_user_ip(current_task());

	bool in_kernel = configs[kind].kernel_stacks || !stack_has_user_side();
	int kernel_skip = in_kernel ? enter_kernel(ctx, cpu, &buffer->sample) : -1;

	if (send_passes(ctx, cell))
		send_output(ctx, cell, buffer, kernel_skip);
}

static __always_inline int resume(void *ctx)
{
	struct cpu *cpu = this_cpu();

	if (!cpu || !cpu->due_kinds)
		return 0;
	if (configs[WAIT_BLOCKED].wanted && cpu->due_kinds & 1 << WAIT_BLOCKED)
		send_wait(ctx, cpu, WAIT_BLOCKED);
	if (configs[WAIT_RUNNABLE].wanted && cpu->due_kinds & 1 << WAIT_RUNNABLE)
		send_wait(ctx, cpu, WAIT_RUNNABLE);
	cpu->due_kinds = 0;
	return 0;
}

/* The loader takes this one where the kernel has the tracepoint, and the next elsewhere. */
SEC("raw_tp/sched_exit_tp")
int waits_resume(void *ctx)
{
	return resume(ctx);
}

SEC("kprobe")
int waits_resume_probe(void *ctx)
{
	return selection_has_task(current_task()) ? resume(ctx) : 0;
}

/* Ends the tracing of each thread, and writes a struct open_wait for one that is off its CPU. */
SEC("iter/task")
int waits_close(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct thread *thread = task && is_traced(task) ? thread_of(task) : NULL;
	struct open_wait *open = &open_wait;
	__u64 now_ns = bpf_ktime_get_ns();
	struct absence absence;

	if (!thread || task->on_cpu || !selection_has_cpu(task->thread_info.cpu))
		return 0;
	open->arrivals = task->sched_info.pcount;
	if (!end_absence(thread, task, now_ns, OUT_CLOSED, &absence))
		return 0;
	for (int kind = 0; kind < WAIT_KINDS; kind++) {
		open->length_ns[kind] = absence.length_ns[kind];
		open->present[kind] = absence.present[kind];
	}
	open->waker = absence.present[WAIT_RUNNABLE] ? thread->waker : (struct wait_payload){ 0 };
	open->has_user_side = !(task->flags & STACK_PF_KERNEL_ONLY);
	bpf_probe_read_kernel(&open->regs, sizeof(open->regs), (void *)bpf_task_pt_regs(task));
	send_describe(&open->sample, task, now_ns);
	open->sample.cpu = task->thread_info.cpu;
	open->sample.ip = task_user_ip(task);

	long size = bpf_get_task_stack(task, open->kernel_chain, sizeof(open->kernel_chain), 0);

	open->sample.kernel_depth = size > 0 ? size / sizeof(__u64) : 0;
	bpf_seq_write(ctx->meta->seq, open, sizeof(*open));
	return 0;
}

/* Run once by trc itself: much quicker than reading /proc/kallsyms. */
SEC("syscall")
int waits_locate(void *ctx)
{
	char start[] = "__sched_text_start", end[] = "__sched_text_end";

	bpf_kallsyms_lookup_name(start, sizeof(start), 0, &scheduler_start);
	bpf_kallsyms_lookup_name(end, sizeof(end), 0, &scheduler_end);
	return 0;
}
