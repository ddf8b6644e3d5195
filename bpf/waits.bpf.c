/*
 * The events off-cpu and runq. Waits begin and end at sched_switch, but a second hook sends them as
 * the thread leaves the scheduler. There the length is known and the thread is current, with the
 * stacks that it waited with, so a wait that is not sampled costs no stack at all.
 */
#include "bpf/send.bpf.h"
#include "bpf/waits_pace.bpf.h"

enum {
	LONG_RUN_NS = 200000, /* a task that holds a CPU this long is remembered */
	LONGEST_SWITCH_NS = 50000,
	TRACING_FRAMES = 6, /* the most that lie between a program and the scheduler */
	BIRTH_FUNCTION_SIZE =
		1024, /* more than it has, and less than the way to the tracing code */
};

/* Values of `out_ns` that are no time. */
enum { OUT_UNSEEN, OUT_RUNNING, OUT_CLOSED };

struct hrtimer {
	__s64 _softexpires; /* NOLINT: the kernel's name */
	void *function;
} RELOCATED;

struct thread {
	__u64 out_ns; /* when it left its CPU */
	__u64 delay_ns, arrivals; /* its sched_info then */
	__u64 timer, expires_ns; /* of its cpu-clock, if that has stopped since */
	bool blocked;
	struct owed owed[WAIT_KINDS];
	struct wait_payload waker;
};

/* What the scheduler knows of a thread that is off its CPU. */
struct standing {
	__u64 delay_ns; /* all its time on run queues, up to now */
	__u64 queued_ns; /* since it came on the present one */
	__u64 away_ns; /* since it last got a CPU */
	__u64 arrivals;
	bool queued;
};

struct cpu {
	__u64 arriving; /* the task that the next four are for */
	__u64 arrival_ns;
	bool clock_started;
	struct standing standing;
	struct wait_payload holder;
	struct {
		__u64 start_ns, end_ns; /* on the run queue's clock */
		struct wait_payload task;
	} long_run; /* the latest */
	struct pace pace[WAIT_KINDS];
};

const volatile struct wait_config configs[WAIT_KINDS];
__u64 start_ns, stop_ns; /* waits are cut to these */
__u64 table_overflows;
__u64 scheduler_start, scheduler_end; /* of its code; 0 if addresses are hidden */
__u64 birth_function; /* the scheduler's code for a new task, which lies apart; 0 likewise */
__u64 clock_function; /* what the timer of a cpu-clock calls; 0 likewise */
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

static __always_inline void read_standing(const struct task_struct *task, struct standing *standing)
{
	/* An idle CPU's clock stands still, so take this one's. */
	__u64 clock_ns = current_task()->se.cfs_rq->rq->clock;

	standing->queued = task->sched_info.last_queued;
	standing->queued_ns = standing->queued ? since(clock_ns, task->sched_info.last_queued) : 0;
	standing->delay_ns = task->sched_info.run_delay + standing->queued_ns;
	standing->away_ns = since(clock_ns, task->sched_info.last_arrival);
	standing->arrivals = task->sched_info.pcount;
}

/*
 * Splits the time since the thread left its CPU. After a wakeup, the runnable part is the
 * scheduler's own figure, as in runqlat. Each absence goes to one caller, who leaves `mark`.
 */
static __always_inline bool end_absence(struct thread *thread, const struct standing *standing,
					__u64 now_ns, __u64 mark, struct absence *absence)
{
	__u64 out_ns = thread->out_ns, off_ns = since(now_ns, start_ns), runnable_ns;
	/* Only in a cgroup can a thread run unseen, by leaving it for a time. */
	bool by_cgroup = selection_config.cgroup_count, blocked;

	if (out_ns == OUT_CLOSED ||
	    __sync_val_compare_and_swap(&thread->out_ns, out_ns, mark) != out_ns ||
	    out_ns > stop_ns)
		return false;
	if (out_ns > OUT_CLOSED && (!by_cgroup || thread->arrivals == standing->arrivals)) {
		off_ns = since(now_ns, out_ns);
		runnable_ns = since(standing->delay_ns, thread->delay_ns);
		blocked = thread->blocked;
	} else if (!standing->arrivals) {
		off_ns = runnable_ns = least(standing->delay_ns, off_ns);
		blocked = false;
	} else {
		if (by_cgroup || out_ns == OUT_RUNNING)
			off_ns = least(off_ns, standing->away_ns);
		runnable_ns = standing->queued_ns;
		blocked = off_ns > runnable_ns;
	}
	runnable_ns = blocked ? least(runnable_ns, off_ns) : off_ns;
	absence->length_ns[WAIT_BLOCKED] = off_ns - runnable_ns;
	absence->length_ns[WAIT_RUNNABLE] = runnable_ns;
	absence->present[WAIT_BLOCKED] = blocked;
	absence->present[WAIT_RUNNABLE] = standing->queued || !blocked;
	return true;
}

static __always_inline void lose(enum wait_kind kind)
{
	struct send_cell *cell = configs[kind].wanted ? send_cell(configs[kind].slot) : NULL;

	if (cell) {
		cell->hits++;
		cell->lost++;
	}
}

/* Returns the thread, for the caller to set its `out_ns`. */
static __always_inline struct thread *depart(const struct task_struct *task, bool blocked)
{
	struct thread *thread = thread_of(task);

	if (!thread || thread->out_ns == OUT_CLOSED)
		return NULL;
	/* The kernel skips a kprobe's program while a BPF system call is under way on its CPU. */
	if (thread->out_ns > OUT_CLOSED && !selection_config.cgroup_count) {
		lose(WAIT_RUNNABLE);
		if (thread->blocked)
			lose(WAIT_BLOCKED);
	}
	thread->delay_ns = task->sched_info.run_delay;
	thread->arrivals = task->sched_info.pcount;
	thread->blocked = blocked;
	thread->timer = 0;
	return thread;
}

static __always_inline void note_long_run(const struct task_struct *prev)
{
	__u64 end_ns = prev->se.cfs_rq->rq->clock, arrival_ns = prev->sched_info.last_arrival;
	struct cpu *cpu = end_ns - arrival_ns >= LONG_RUN_NS && prev->pid ? this_cpu() : NULL;

	if (cpu) {
		cpu->long_run.start_ns = arrival_ns;
		cpu->long_run.end_ns = end_ns;
		name_task(&cpu->long_run.task, prev);
	}
}

/* The last task on the CPU is often one that only slipped in after the real holder. */
static __always_inline void name_holder(struct cpu *cpu, const struct task_struct *prev)
{
	__u64 now_ns = prev->se.cfs_rq->rq->clock, end_ns = cpu->long_run.end_ns;
	__u64 overlap_ns = least(since(end_ns, now_ns - cpu->standing.queued_ns),
				 end_ns - cpu->long_run.start_ns);

	if (overlap_ns > least(since(now_ns, end_ns), since(now_ns, prev->sched_info.last_arrival)))
		cpu->holder = cpu->long_run.task;
	else
		name_task(&cpu->holder, prev);
}

SEC("tp_btf/sched_switch")
int waits_switch(const __u64 *args)
{
	const struct task_struct *prev = (void *)args[1], *next = (void *)args[2];
	/* A task that is preempted may have set its state already. */
	__u32 state = (__u8)args[0] ? 0 : args[3];
	bool leaves = is_traced(prev), arrives = is_traced(next);

	if (configs[WAIT_RUNNABLE].wanted)
		note_long_run(prev);
	if (state & TASK_DEAD) {
		__u64 key = (__u64)prev;

		bpf_map_delete_elem(&threads, &key);
	}

	struct cpu *cpu = leaves || arrives ? this_cpu() : NULL;

	if (!cpu)
		return 0;
	if (arrives) {
		cpu->arriving = (__u64)next;
		cpu->clock_started = false;
		read_standing(next, &cpu->standing);
		if (configs[WAIT_RUNNABLE].wanted)
			name_holder(cpu, prev);
	}

	struct thread *leaver = leaves ? depart(prev, state) : NULL;

	cpu->arrival_ns = bpf_ktime_get_ns();
	if (leaver)
		leaver->out_ns = cpu->arrival_ns;
	return 0;
}

/* The scheduler starts and stops timers of its own in a switch too. */
static __always_inline bool is_clock_timer(const struct hrtimer *timer)
{
	return !clock_function || (__u64)timer->function == clock_function;
}

static __always_inline struct thread *current_thread(void)
{
	__u64 key = (__u64)current_task();

	return bpf_map_lookup_elem(&threads, &key);
}

SEC("tp_btf/hrtimer_cancel")
int waits_clock_stop(const __u64 *args)
{
	const struct hrtimer *timer = (void *)args[0];
	struct thread *thread = is_clock_timer(timer) ? current_thread() : NULL;

	if (thread && !thread->timer) {
		thread->timer = (__u64)timer;
		thread->expires_ns = timer->_softexpires;
	}
	return 0;
}

/*
 * A thread's cpu-clock stops and starts some way into a switch. Where it is recorded too, a wait is
 * the time by which its timer was put off, or each switch would add an error to the thread's sum.
 */
SEC("tp_btf/hrtimer_start")
int waits_clock_start(const __u64 *args)
{
	const struct hrtimer *timer = (void *)args[0];
	struct cpu *cpu = is_clock_timer(timer) ? this_cpu() : NULL;

	/* A timer that expires during a switch is started again too, but it never stopped. */
	if (!cpu || cpu->arriving != (__u64)current_task() || cpu->clock_started ||
	    on_interrupt_stack(args))
		return 0;
	cpu->arrival_ns = bpf_ktime_get_ns();
	cpu->clock_started = true;

	struct thread *thread = current_thread();

	/* On another CPU it has another timer. */
	if (!thread || thread->timer != (__u64)timer)
		return 0;

	__u64 out_ns = thread->out_ns;
	__u64 stopped_ns = cpu->arrival_ns - (timer->_softexpires - thread->expires_ns);

	/* If it is further off, the timer has served another thread meanwhile. */
	if (stopped_ns - out_ns + LONGEST_SWITCH_NS < 2 * LONGEST_SWITCH_NS)
		__sync_val_compare_and_swap(&thread->out_ns, out_ns, stopped_ns);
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
static __always_inline int enter_kernel(void *ctx, struct wire_sample *sample)
{
	__u64 frames[TRACING_FRAMES], skip = 0;

	if (bpf_get_stack(ctx, frames, sizeof(frames), 0) <= 0)
		return -1;
#pragma unroll
	for (int i = 0; i < TRACING_FRAMES; i++) {
		if (birth_function && frames[i] - birth_function < BIRTH_FUNCTION_SIZE)
			skip = i;
	}
#pragma unroll
	for (int i = TRACING_FRAMES - 1; i >= 0; i--) {
		if (frames[i] - scheduler_start < scheduler_end - scheduler_start)
			skip = i;
	}
	barrier_var(skip);
	if (skip >= TRACING_FRAMES)
		return -1;
	sample->mode = PERF_RECORD_MISC_KERNEL;
	sample->ip = frames[skip];
	return skip;
}

static __always_inline void send_wait(void *ctx, struct cpu *cpu, struct thread *thread,
				      enum wait_kind kind, __u64 length_ns, __u64 end_ns)
{
	__u64 period = length_ns;
	__u32 waits = weigh(&thread->owed[kind], &cpu->pace[kind], &configs[kind], &period);
	struct send_cell *cell = waits ? send_cell(configs[kind].slot) : NULL;

	if (!cell)
		return;
	cell->hits++;
	if (configs[kind].budget)
		keep_pace(&cpu->pace[kind], configs[kind].budget, end_ns);

	struct task_struct *task = current_task();
	struct send_buffer *buffer = send_begin(cell, end_ns, period);

	if (!buffer)
		return;

	struct wait_payload *payload = (void *)buffer->data;

	*payload = kind == WAIT_BLOCKED ? thread->waker : cpu->holder;
	payload->length_ns = length_ns;
	payload->waits = waits;
	buffer->sample.payload_size = sizeof(*payload);
	buffer->sample.flags = kind == WAIT_BLOCKED ? WIRE_BLOCKED : WIRE_RUNNABLE;
	buffer->sample.ip = task_user_ip(task);

	bool in_kernel = configs[kind].kernel_stacks || !stack_has_user_side();
	int kernel_skip = in_kernel ? enter_kernel(ctx, &buffer->sample) : -1;
	/* A new thread has not been in user space, and has no stack there. */
	bool user_stack = cpu->standing.arrivals || task->pid == task->tgid;

	if (send_passes(ctx, cell))
		send_output(ctx, cell, buffer, kernel_skip, user_stack);
}

static __always_inline int arrive(void *ctx)
{
	const struct task_struct *task = current_task();
	struct cpu *cpu = is_traced(task) ? this_cpu() : NULL;
	struct absence absence;

	if (!cpu)
		return 0;

	struct thread *thread = thread_of(task);

	if (!thread) {
		cpu->arriving = 0;
		table_overflows++;
		lose(WAIT_BLOCKED);
		lose(WAIT_RUNNABLE);
		return 0;
	}
	/* Some kernels report no sched_switch now and then. The wait is in sched_info by now. */
	if (cpu->arriving != (__u64)task) {
		cpu->standing = (struct standing){ .delay_ns = task->sched_info.run_delay,
						   .arrivals = task->sched_info.pcount - 1,
						   .queued = true };
		cpu->holder = (struct wait_payload){ 0 };
		cpu->arrival_ns = bpf_ktime_get_ns();
	}
	cpu->arriving = 0;

	__u64 now_ns = least(cpu->arrival_ns, stop_ns);

	if (!end_absence(thread, &cpu->standing, now_ns, OUT_RUNNING, &absence) ||
	    !selection_has_this_cpu())
		return 0;

	__u64 runnable_ns = absence.length_ns[WAIT_RUNNABLE];

	if (configs[WAIT_BLOCKED].wanted && absence.present[WAIT_BLOCKED])
		send_wait(ctx, cpu, thread, WAIT_BLOCKED, absence.length_ns[WAIT_BLOCKED],
			  blocked_end_ns(now_ns, runnable_ns));
	if (configs[WAIT_RUNNABLE].wanted && absence.present[WAIT_RUNNABLE])
		send_wait(ctx, cpu, thread, WAIT_RUNNABLE, runnable_ns, now_ns);
	return 0;
}

/* The loader takes this one where the kernel has the tracepoint, and the next elsewhere. */
SEC("raw_tp/sched_exit_tp")
int waits_resume(__u64 *args)
{
	bool switched = (__u8)args[0];

	return switched ? arrive(args) : 0;
}

SEC("kprobe")
int waits_resume_probe(void *ctx)
{
	return arrive(ctx);
}

/* Ends the tracing of each thread, and writes a struct open_wait for one that is off its CPU. */
SEC("iter/task")
int waits_close(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct thread *thread = task && is_traced(task) ? thread_of(task) : NULL;
	struct open_wait *open = &open_wait;
	struct standing standing;

	if (!thread || task->on_cpu || !selection_has_cpu(task->thread_info.cpu))
		return 0;
	read_standing(task, &standing);
	if (!end_absence(thread, &standing, stop_ns, OUT_CLOSED, &open->absence))
		return 0;
	open->arrivals = standing.arrivals;
	open->waker = standing.queued ? thread->waker : (struct wait_payload){ 0 };
	open->has_user_side = !(task->flags & STACK_PF_KERNEL_ONLY);
	bpf_probe_read_kernel(&open->regs, sizeof(open->regs), (void *)bpf_task_pt_regs(task));
	send_describe(&open->sample, task, stop_ns);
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
	char birth[] = "schedule_tail", clock[] = "perf_swevent_hrtimer";

	bpf_kallsyms_lookup_name(start, sizeof(start), 0, &scheduler_start);
	bpf_kallsyms_lookup_name(end, sizeof(end), 0, &scheduler_end);
	bpf_kallsyms_lookup_name(birth, sizeof(birth), 0, &birth_function);
	bpf_kallsyms_lookup_name(clock, sizeof(clock), 0, &clock_function);
	return 0;
}
