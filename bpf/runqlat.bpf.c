/*
 * Sums run-queue waits. The scheduler stamps every task that it queues, whether after a wakeup, its
 * creation or a preemption, so one hook is enough and it reads no clock.
 */
#include "bpf/runqlat_abi.h"
#include "bpf/selection.bpf.h"

enum { PROBES = 16, DELAYS = 1 << 16, TAG_BITS = 16, TAG_MASK = (1 << TAG_BITS) - 1 };

const volatile __u32 cpu_rows, thread_rows; /* the second is 0 or a power of two */
__u32 half;
/* For each thread that ran lately: its run_delay then, above a tag for its tid and arrivals. */
__u64 delays[DELAYS];

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct runqlat_row);
} rows SEC(".maps");

static __always_inline struct runqlat_row *row_at(__u32 index)
{
	__u32 key = half * (cpu_rows + thread_rows) + index;

	return bpf_map_lookup_elem(&rows, &key);
}

/* Only the CPU that a thread arrives on adds to its row, so the sums need no atomics. */
static __always_inline struct runqlat_row *thread_row(const struct task_struct *task)
{
	__u32 tid = task->pid;
	__u64 key = task->start_time << 22 | tid;

#pragma nounroll
	for (__u32 i = 0; i < PROBES; i++) {
		struct runqlat_row *row = row_at(cpu_rows + ((tid + i * i) & (thread_rows - 1)));

		if (!row || row->key == key)
			return row;
		if (!row->key && !__sync_val_compare_and_swap(&row->key, 0, key)) {
			row->pid = task_pid(task);
			row->tid = task_tid(task);
			task_copy_comm(task, row->comm);
			return row;
		}
	}
	return NULL;
}

static __always_inline void count_wait(const struct task_struct *task, __u64 wait_ns)
{
	if (!selection_has_this_cpu())
		return;

	struct runqlat_row *row = thread_rows ? thread_row(task) : NULL;
	__u64 bucket = latency_bucket(wait_ns);

	if (!row)
		row = row_at(bpf_get_smp_processor_id());
	barrier_var(bucket);
	if (!row || bucket >= LATENCY_BUCKETS)
		return;
	row->waits++;
	row->total_ns += wait_ns;
	row->buckets[bucket]++;
	if (wait_ns > row->max_ns)
		row->max_ns = wait_ns;
}

static __always_inline __u64 *delay_slot(__u32 tid)
{
	/* Neighbouring tids get different cache lines. */
	__u64 index = tid << 3 | (tid >> 13 & 7);

	barrier_var(index);
	return &delays[index % DELAYS];
}

static __always_inline __u64 delay_entry(__u32 tid, __u64 arrivals, __u64 delay_ns)
{
	return delay_ns << TAG_BITS | ((1 | tid / DELAYS << 1 | arrivals << 7) & TAG_MASK);
}

/*
 * Counts the wait that ends with the task's arrival number `arrival`, and brings its run_delay to
 * `delay_ns`. A task that changes queues is stamped again, so only the growth of run_delay gives
 * the whole wait. Without the earlier figure, `stamped_ns` stands in unless it is negative.
 */
static __always_inline void arrive(const struct task_struct *task, __u64 arrival, __u64 delay_ns,
				   __s64 stamped_ns)
{
	__u32 tid = task->pid;
	__u64 *slot = delay_slot(tid), earlier = *slot;
	__u64 growth = delay_entry(tid, arrival - 1, delay_ns) - earlier;

	*slot = delay_entry(tid, arrival, delay_ns);
	if (arrival == 1)
		count_wait(task, delay_ns);
	else if (!(growth & TAG_MASK))
		count_wait(task, growth >> TAG_BITS);
	else if (stamped_ns >= 0)
		count_wait(task, stamped_ns);
}

SEC("tp_btf/sched_switch")
int runqlat_switch(const __u64 *args)
{
	const struct task_struct *prev = (void *)args[1], *next = (void *)args[2];

	/* Some kernels report no sched_switch now and then: make up for the one that began this
	 * run. */
	if (selection_has_task(prev) && prev->pid) {
		__u64 arrivals = prev->sched_info.pcount;

		if ((*delay_slot(prev->pid) ^ delay_entry(prev->pid, arrivals, 0)) & TAG_MASK)
			arrive(prev, arrivals, prev->sched_info.run_delay, -1);
	}
	if (selection_has_task(next) && next->pid && next->sched_info.last_queued) {
		__s64 stamped_ns =
			(__s64)(next->se.cfs_rq->rq->clock - next->sched_info.last_queued);

		if (stamped_ns < 0)
			stamped_ns = 0;
		arrive(next, next->sched_info.pcount + 1, next->sched_info.run_delay + stamped_ns,
		       stamped_ns);
	}
	return 0;
}

SEC("tp_btf/task_rename")
int runqlat_rename(const __u64 *args)
{
	const struct task_struct *task = (void *)args[0];
	struct runqlat_row *row = selection_has_task(task) ? thread_row(task) : NULL;

	if (row)
		bpf_probe_read_kernel_str(row->comm, sizeof(row->comm), (void *)args[1]);
	return 0;
}
