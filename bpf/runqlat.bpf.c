/*
 * Sums run-queue waits. The scheduler stamps every task that it queues, whether after a wakeup, its
 * creation or a preemption, so one hook is enough and it reads no clock.
 */
#include "bpf/runqlat_abi.h"
#include "bpf/selection.bpf.h"

enum { PROBES = 16, DELAYS = 1 << 16, TAG_BITS = 16 };

const volatile __u32 cpu_rows, thread_rows; /* the second is 0 or a power of two */
__u32 half;
/* For each thread that ran lately: the low bits of its run_delay since then, above a tag. */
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

static __always_inline __u64 delay_tag(__u32 tid, __u64 arrivals)
{
	return (tid / DELAYS | arrivals << 6) & ((1 << TAG_BITS) - 1);
}

/* A task that changes queues is stamped again, and its wait so far goes into run_delay. */
static __always_inline __u64 whole_wait(const struct task_struct *task, __u64 last_part_ns)
{
	__u64 arrivals = task->sched_info.pcount, delay_ns = task->sched_info.run_delay;
	__u32 tid = task->pid;
	/* Neighbouring tids get different cache lines. */
	__u64 index = tid << 3 | (tid >> 13 & 7);

	barrier_var(index);

	__u64 *slot = &delays[index % DELAYS], known = *slot;

	*slot = (delay_ns + last_part_ns) << TAG_BITS | delay_tag(tid, arrivals + 1);
	if (!arrivals)
		return delay_ns + last_part_ns;
	if (!known || known % (1 << TAG_BITS) != delay_tag(tid, arrivals))
		return last_part_ns;
	return (((delay_ns - (known >> TAG_BITS)) << TAG_BITS) >> TAG_BITS) + last_part_ns;
}

SEC("tp_btf/sched_switch")
int runqlat_switch(const __u64 *args)
{
	const struct task_struct *next = (void *)args[2];

	if (!selection_has_task(next))
		return 0;

	__u64 queued_ns = next->sched_info.last_queued;

	if (!queued_ns || !next->pid)
		return 0;

	__s64 last_part_ns = (__s64)(next->se.cfs_rq->rq->clock - queued_ns);
	__u64 wait_ns = whole_wait(next, last_part_ns > 0 ? last_part_ns : 0);

	if (!selection_has_this_cpu())
		return 0;

	struct runqlat_row *row = thread_rows ? thread_row(next) : NULL;

	if (!row)
		row = row_at(bpf_get_smp_processor_id());

	__u64 bucket = latency_bucket(wait_ns);

	barrier_var(bucket);
	if (!row || bucket >= LATENCY_BUCKETS)
		return 0;
	row->waits++;
	row->total_ns += wait_ns;
	row->buckets[bucket]++;
	if (wait_ns > row->max_ns)
		row->max_ns = wait_ns;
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
