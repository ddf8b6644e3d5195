/*
 * For BPF programs: whether a task is in the target, and its pids as trc sees them. selection.h is
 * the loader's side. Tasks must be typed pointers: current_task(), or arguments of a tp_btf
 * program.
 */
#pragma once

#include "bpf/kernel.bpf.h"
#include "bpf/selection_abi.h"

enum { SELECTION_CGROUP_DEPTH = 24 };

const volatile struct selection_config selection_config;
struct selection_state selection_state;

/* 0 for a task that trc's namespace does not hold, or that has been reaped. */
static __always_inline __s32 pid_number(const struct pid *pid)
{
	__u32 level = selection_state.pid_level;
	struct upid upid;

	if (!pid || pid->level < level ||
	    bpf_probe_read_kernel(&upid, sizeof(upid), (const struct upid *)pid->numbers + level))
		return 0;
	return (__u64)upid.ns == selection_state.pid_namespace ? upid.nr : 0;
}

static __always_inline __s32 task_tid(const struct task_struct *task)
{
	return selection_config.nested ? pid_number(task->thread_pid) : task->pid;
}

static __always_inline __s32 task_pid(const struct task_struct *task)
{
	return selection_config.nested ? pid_number(task->group_leader->thread_pid) : task->tgid;
}

static __always_inline __u64 *selection_word(__u32 tid)
{
	return &selection_state.tids[tid % SELECTION_TIDS / 64];
}

static __always_inline bool selection_has_tid(__u32 tid)
{
	return *selection_word(tid) >> tid % 64 & 1;
}

static __always_inline void selection_set_tid(__u32 tid, bool selected)
{
	if (!tid || selection_has_tid(tid) == selected)
		return;
	if (selected)
		__sync_fetch_and_or(selection_word(tid), 1ULL << tid % 64);
	else
		__sync_fetch_and_and(selection_word(tid), ~(1ULL << tid % 64));
}

static __always_inline struct cgroup *selection_cgroup_of(const struct task_struct *task)
{
	if (!selection_config.legacy_cgroups)
		return task->cgroups->dfl_cgrp;

	struct cgroup_subsys_state **states = task->cgroups->subsys;

	return states[bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id)]->cgroup;
}

static __always_inline bool selection_in_cgroups(const struct task_struct *task)
{
	struct cgroup *cgroup = selection_cgroup_of(task);

#pragma nounroll
	for (int depth = 0; depth < SELECTION_CGROUP_DEPTH; depth++) {
		__u64 id = cgroup->kn->id;

#pragma nounroll
		for (__u32 i = 0; i < selection_config.cgroup_count && i < SELECTION_CGROUPS; i++) {
			if (id == selection_config.cgroup_ids[i])
				return true;
		}

		struct cgroup_subsys_state *parent = cgroup->self.parent;

		if (!parent)
			break;
		cgroup = parent->cgroup;
	}
	return false;
}

/* Whatever its CPU. False before the start and after the end. */
static __always_inline bool selection_has_task(const struct task_struct *task)
{
	if (selection_config.by_task && !selection_has_tid(task_tid(task)))
		return false;
	return selection_state.running &&
	       (!selection_config.cgroup_count || selection_in_cgroups(task));
}

static __always_inline bool selection_has_cpu(__u32 cpu)
{
	return !selection_config.by_cpu ||
	       selection_state.cpus[cpu % SELECTION_CPUS / 64] >> cpu % 64 & 1;
}

static __always_inline bool selection_has_this_cpu(void)
{
	return !selection_config.by_cpu || selection_has_cpu(bpf_get_smp_processor_id());
}

static __always_inline bool selection_has_current(void)
{
	return selection_has_task(current_task()) && selection_has_this_cpu();
}

/* Every new task passes here, so a tid that is used again needs no care at exit. */
SEC("tp_btf/sched_process_fork")
int selection_fork(const __u64 *args)
{
	const struct task_struct *parent = (void *)args[0], *child = (void *)args[1];

	selection_set_tid(task_tid(child),
			  selection_config.inherit && selection_has_tid(task_tid(parent)));
	return 0;
}

SEC("raw_tp/sched_process_exec")
int selection_exec(const __u64 *args)
{
	const struct task_struct *task = current_task();
	__s32 tid = task_tid(task), old_tid = (__s32)args[1];

	if (tid == selection_state.launched) {
		selection_state.launched = 0;
		selection_set_tid(tid, true);
	} else if (!selection_config.nested && old_tid != tid) {
		/* A thread that calls exec takes over its leader's tid. */
		selection_set_tid(tid, selection_has_tid(old_tid));
	}
	return 0;
}

/* Run once by trc itself. */
SEC("syscall")
int selection_locate(void *ctx)
{
	const struct pid *pid = current_task()->thread_pid;
	__u32 level = pid->level % 64;
	struct upid upid;

	bpf_probe_read_kernel(&upid, sizeof(upid), (const struct upid *)pid->numbers + level);
	selection_state.pid_level = level;
	selection_state.pid_namespace = (__u64)upid.ns;
	return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
