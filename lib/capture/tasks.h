/* The threads and processes that exist at the moment that the ordered records have reached. */
#pragma once

#include "lib/symbol/space.h"

struct process {
	s32 pid;
	u32 references;
	u32 space_id; /* the interner's name for the space; 0 until it has one */
	bool has_jit;
	struct space space;
};

/* One frame of the stack that a thread was last sampled with. */
struct step {
	u64 addr;
	u32 tag, node;
};

struct task {
	s32 pid, tid;
	char *comm; /* NULL while unknown */
	struct process *process;
	u64 exit_ns; /* 0 while it lives */
	u32 uid, gid;
	u64 creds_ns; /* when they were read; 0 for never */
	struct u64_map first_ids; /* by stream and CPU: the id that its samples count under */
	u64 last_id, last_sample_ns;
	/* The interner's: */
	u32 thread, thread_space_id; /* its row, while the process has this space_id */
	VEC(struct step) steps; /* root first */
	u64 steps_version;
};

DEFINE_MAP(task_map, u64, struct task *, hash_u64, map_equal)
DEFINE_MAP(process_map, u32, struct process *, hash_u64, map_equal)

struct exited {
	u64 key, time_ns;
};

/* A zeroed one is empty. */
struct tasks {
	struct task_map by_id;
	struct process_map processes;
	struct task *recent;
	VEC(struct exited) exited;
	size_t reaped; /* of `exited` */
	/* Called just before an address space ends. */
	void (*space_ends)(struct tasks *tasks, struct process *process);
};

void tasks_release(struct tasks *tasks);
struct task *tasks_lookup(struct tasks *tasks, s32 pid, s32 tid);

/* Adds the task if it is new. The pointer lasts until the next fork or exit. */
static inline struct task *tasks_get(struct tasks *tasks, s32 pid, s32 tid)
{
	struct task *recent = tasks->recent;

	if (likely(recent && recent->tid == tid && recent->pid == pid))
		return recent;
	return tasks_lookup(tasks, pid, tid);
}

void task_rename(struct task *task, const char *comm);
/* A new process starts with its parent's mappings if `copy_space`. */
void tasks_fork(struct tasks *tasks, s32 parent_pid, s32 parent_tid, s32 pid, s32 tid,
		bool copy_space);
void tasks_exec(struct tasks *tasks, struct task *task);
void tasks_exit(struct tasks *tasks, s32 pid, s32 tid, u64 time_ns);
/* Brings the uid and gid up to date from /proc, if the thread is still there. */
void task_read_creds(struct task *task, u64 time_ns);
