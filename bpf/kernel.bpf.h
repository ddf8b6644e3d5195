/*
 * The few fields of the kernel's structures that the programs read. libbpf finds their offsets in
 * the running kernel's BTF, so the build needs none.
 *
 * Never load through a pointer that can be null. The verifier allows it, but on arm64 Linux 6.1
 * takes a real fault, which can sleep inside the scheduler and hang the machine.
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
	unsigned long long run_delay, last_arrival, last_queued;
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
	void *stack;
	unsigned int __state, flags;
	unsigned int on_cpu; /* libbpf fits only unsigned loads to a field that has shrunk */
	int pid, tgid;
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
	unsigned long ip, orig_ax; /* x86-64 */
	__u64 pc; /* arm64 */
} RELOCATED;

struct bpf_iter_meta {
	struct seq_file *seq;
} RELOCATED;

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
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

/* `ctx` is a tracepoint's, and so lies on whichever stack the kernel is using. */
static __always_inline bool on_interrupt_stack(const void *ctx)
{
	struct task_struct *task = current_task();

	return ctx < task->stack || ctx > (void *)bpf_task_pt_regs(task);
}

/*
 * Whether the current task merely happens to be on the CPU. The interrupts that x86 takes from user
 * mode stay on the task's stack: these, like faults, have no system call number.
 */
static __always_inline bool in_interrupt(const void *ctx)
{
	struct task_struct *task = current_task();
	struct pt_regs___user *regs = (void *)bpf_task_pt_regs(task);

	if (!task->pid || on_interrupt_stack(ctx))
		return true;
	return bpf_core_field_exists(regs->orig_ax) && regs->orig_ax == -1UL &&
	       !(task->flags & PF_EXITING);
}
