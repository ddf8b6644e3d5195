/*
 * For BPF programs: sends a sample of the current thread. sender.h is the loader's side.
 *
 *	if (!selection_has_current())
 *		return 0;
 *	struct send_cell *cell = send_cell(slot);
 *	struct send_buffer *buffer = cell ? send_hit(cell) : NULL;
 *	if (!buffer)
 *		return 0;
 *	(set buffer->sample.ip, .addr and .payload_size, and fill buffer->data)
 *	send_finish(ctx, cell, buffer);
 *
 * Define SEND_PREEMPTIBLE first if the program can be preempted, as a uprobe's can. All callers in
 * one object must be of one program type, and keep under 200 bytes of stack.
 */
#pragma once

#include <linux/perf_event.h>

#include "bpf/selection.bpf.h"
#include "bpf/send_abi.h"
#include "bpf/stack.bpf.h"
#include "lib/capture/wire.h"

struct send_buffer {
	struct wire_sample sample;
	/* The payload, then the call chains. */
	__u8 data[SEND_MAX_PAYLOAD + (SEND_KERNEL_DEPTH + SEND_USER_DEPTH) * 8];
};

const volatile struct send_config send_config;

struct {
#ifdef SEND_PREEMPTIBLE
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
#else
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
#endif
	__type(key, int);
	__type(value, struct send_buffer);
} send_buffers SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct send_cell);
} send_cells SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
} send_filters SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
} send_outputs SEC(".maps");

static __always_inline struct send_cell *send_cell(__u32 slot)
{
	__u32 key = bpf_get_smp_processor_id() * send_config.event_count + slot;

	return bpf_map_lookup_elem(&send_cells, &key);
}

/* Returns the new value. */
static __always_inline __u64 send_count(__u64 *counter)
{
#ifdef SEND_PREEMPTIBLE
	return __sync_fetch_and_add(counter, 1) + 1;
#else
	return ++*counter;
#endif
}

static __always_inline struct send_buffer *send_buffer(void)
{
#ifdef SEND_PREEMPTIBLE
	return bpf_task_storage_get(&send_buffers, current_task(), NULL,
				    BPF_LOCAL_STORAGE_GET_F_CREATE);
#else
	int key = 0;

	return bpf_map_lookup_elem(&send_buffers, &key);
#endif
}

/* Makes `sample` one of this task in user mode, with no ip and no payload. */
static __always_inline void send_describe(struct wire_sample *sample,
					  const struct task_struct *task, __u64 time_ns)
{
	*sample = (struct wire_sample){ .head.kind = WIRE_SAMPLE, .mode = PERF_RECORD_MISC_USER };
	sample->head.time_ns = time_ns;
	sample->pid = task_pid(task);
	sample->tid = task_tid(task);
	sample->uid = task->cred->uid.val;
	sample->gid = task->cred->gid.val;
	sample->cgroup_id = task->cgroups->dfl_cgrp->kn->id;
	task_copy_comm(task, sample->comm);
}

/* Starts a sample of the current task. Does not count a hit. */
static __always_inline struct send_buffer *send_begin(struct send_cell *cell, __u64 time_ns,
						      __u64 period)
{
	struct send_buffer *buffer = send_buffer();

	if (!buffer) {
		send_count(&cell->lost);
		return NULL;
	}
	send_describe(&buffer->sample, current_task(), time_ns);
	buffer->sample.event = cell->event;
	buffer->sample.period = period;
	buffer->sample.cpu = bpf_get_smp_processor_id();
	return buffer;
}

/* Counts a hit, and starts a sample if -c or -F says that one is due. */
static __always_inline struct send_buffer *send_hit(struct send_cell *cell)
{
	__u64 hits = send_count(&cell->hits), period = cell->period;

	if (period > 1 && hits % period)
		return NULL;

	__u64 now_ns = bpf_ktime_get_ns();

	if (!period) {
		if (now_ns - cell->sampled_ns < cell->interval_ns)
			return NULL;
		period = hits - cell->sampled_hits;
		cell->sampled_hits = hits;
		cell->sampled_ns = now_ns;
	}
	return send_begin(cell, now_ns, period);
}

/* A tail call from a function returns to that function's caller, with the filter's verdict. */
static __noinline int send_filter(void *ctx, __u32 slot)
{
	bpf_tail_call(ctx, &send_filters, slot);
	/* There is no filter. The verifier must not take the result for a constant. */
	return (int)bpf_get_smp_processor_id() + 1;
}

/* Appends up to `depth` frames at data[*size], and returns how many. */
static __always_inline __u32 send_add_chain(void *ctx, struct send_buffer *buffer, __u64 *size,
					    __u32 depth, __u64 flags)
{
	__u64 at = *size, room = depth * 8ULL;

	barrier_var(at);
	if (at > sizeof(buffer->data) - room)
		return 0;

	long bytes = bpf_get_stack(ctx, buffer->data + at, room, flags);

	if (bytes <= 0)
		return 0;
	*size += bytes;
	return bytes / sizeof(__u64);
}

/* Sends a sample that has passed its filter. `kernel_skip` is negative for no kernel chain. */
static __always_inline void send_output(void *ctx, struct send_cell *cell,
					struct send_buffer *buffer, int kernel_skip,
					bool user_stack)
{
	struct wire_sample *sample = &buffer->sample;
	__u64 size = (sample->payload_size + 7) & ~7;
	bool stacks = send_config.any_stacks && cell->stacks;

	if (stacks && kernel_skip >= 0)
		sample->kernel_depth = send_add_chain(ctx, buffer, &size, SEND_KERNEL_DEPTH,
						      kernel_skip & BPF_F_SKIP_FIELD_MASK);
	if (stacks && user_stack) {
		if (!send_config.any_unwind || !cell->unwind) {
			sample->user_depth = send_add_chain(ctx, buffer, &size, SEND_USER_DEPTH,
							    BPF_F_USER_STACK);
		} else if (stack_send(ctx, &send_outputs, sample->tid, sample->head.time_ns, 0)) {
			sample->flags |= WIRE_SNAPSHOT;
		} else if (stack_has_user_side()) {
			send_count(&cell->lost);
			return;
		}
	}
	barrier_var(size);
	if (size > sizeof(buffer->data) ||
	    bpf_perf_event_output(ctx, &send_outputs, BPF_F_CURRENT_CPU, &sample->head.kind,
				  sizeof(*sample) - sizeof(sample->head.size) + size))
		send_count(&cell->lost);
}

/* Whether the event's filter keeps the sample. The filter counts what it drops. */
static __always_inline bool send_passes(void *ctx, const struct send_cell *cell)
{
	return !send_config.any_filter || send_filter(ctx, cell->slot);
}

/* Filters the sample, adds its user stack and sends it. */
static __always_inline void send_finish(void *ctx, struct send_cell *cell,
					struct send_buffer *buffer)
{
	if (send_passes(ctx, cell))
		send_output(ctx, cell, buffer, -1, true);
}
