/*
 * The few fields of the kernel's structures that the programs read. libbpf finds their offsets in
 * the running kernel's BTF, so the build needs none.
 */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define RELOCATED __attribute__((preserve_access_index))

enum {
	TASK_DEAD = 0x80,
	PF_EXITING = 0x4,
	PF_KTHREAD = 0x200000,
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1]; /* one for each level, from the initial namespace inwards */
} RELOCATED;

enum cgroup_subsys_id { perf_event_cgrp_id };

struct kernfs_node {
	__u64 id;
} RELOCATED;

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
} RELOCATED;

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
} RELOCATED;

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
} RELOCATED;

struct rq {
	__u64 clock;
} RELOCATED;

struct cfs_rq {
	struct rq *rq;
} RELOCATED;

struct sched_entity {
	struct cfs_rq *cfs_rq;
} RELOCATED;

/* What /proc/PID/schedstat shows. The times are on the run queue's clock. */
struct sched_info {
	unsigned long pcount;
	unsigned long long run_delay, last_queued;
} RELOCATED;

struct thread_info {
	__u32 cpu;
} RELOCATED;

struct cred {
	struct {
		__u32 val;
	} uid, gid;
} RELOCATED;

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state, flags;
	int on_cpu, pid, tgid;
	struct sched_entity se;
	struct sched_info sched_info;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct css_set *cgroups;
	const struct cred *cred;
	__u64 start_time;
	char comm[16];
} RELOCATED;

struct pt_regs___user {
	unsigned long ip; /* x86-64 */
	__u64 pc; /* arm64 */
} RELOCATED;

static __always_inline struct task_struct *current_task(void)
{
	return bpf_get_current_task_btf();
}

/* Where the task left user space. */
static __always_inline __u64 task_user_ip(struct task_struct *task)
{
	struct pt_regs___user *regs = (void *)bpf_task_pt_regs(task);

	return bpf_core_field_exists(regs->ip) ? regs->ip : regs->pc;
}

/* Unlike a copy of the array, this is done with two loads. */
static __always_inline void task_copy_comm(const struct task_struct *task, void *to)
{
	const __u64 *from = (const void *)task->comm;

	((__u64 *)to)[0] = from[0];
	((__u64 *)to)[1] = from[1];
}
