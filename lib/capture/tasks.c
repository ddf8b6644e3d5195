#include "lib/capture/tasks.h"

#include <unistd.h>

#include "lib/base/status.h"

/* A thread is still sampled after its exit record, while the kernel takes it apart. */
#define EXIT_GRACE_NS (2 * NS_PER_SEC)
#define MAX_EXITED 4096
#define CREDS_LIFETIME_NS (50 * NS_PER_MS)

static u64 task_key(s32 pid, s32 tid)
{
	return (u64)(u32)pid << 32 | (u32)tid;
}

static void end_space(struct tasks *tasks, struct process *process)
{
	if (tasks->space_ends)
		tasks->space_ends(tasks, process);
	space_release(&process->space);
	process->has_jit = false;
	process->space_id = 0;
}

static void free_task(struct tasks *tasks, struct task *task)
{
	struct process *process = task->process;

	if (!--process->references) {
		struct process **listed = process_map_find(&tasks->processes, process->pid);

		if (listed && *listed == process) {
			process_map_remove(&tasks->processes, process->pid);
			end_space(tasks, process);
		}
		space_release(&process->space);
		free(process);
	}
	u64_map_release(&task->first_ids);
	vec_release(&task->steps);
	free(task->comm);
	free(task);
	tasks->recent = NULL;
}

static void remove_task(struct tasks *tasks, u64 key)
{
	struct task **task = task_map_find(&tasks->by_id, key);

	if (task) {
		free_task(tasks, *task);
		task_map_remove(&tasks->by_id, key);
	}
}

void tasks_release(struct tasks *tasks)
{
	tasks->space_ends = NULL;
	map_for_each(entry, &tasks->by_id)
		free_task(tasks, entry->value);
	task_map_release(&tasks->by_id);
	process_map_release(&tasks->processes);
	vec_release(&tasks->exited);
}

struct task *tasks_lookup(struct tasks *tasks, s32 pid, s32 tid)
{
	struct task **task = task_map_slot(&tasks->by_id, task_key(pid, tid));

	if (!*task) {
		struct process **process = process_map_slot(&tasks->processes, pid);

		if (!*process) {
			*process = NEW(struct process);
			(*process)->pid = pid;
		}
		(*process)->references++;
		*task = NEW(struct task);
		**task = (struct task){ .pid = pid, .tid = tid, .process = *process };
		if (!tid)
			task_rename(*task, "swapper");
	}
	tasks->recent = *task;
	return *task;
}

void task_rename(struct task *task, const char *comm)
{
	if (task->comm && strcmp(task->comm, comm) == 0)
		return;
	free(task->comm);
	task->comm = xstrdup(comm);
	task->thread = 0;
}

void tasks_fork(struct tasks *tasks, s32 parent_pid, s32 parent_tid, s32 pid, s32 tid,
		bool copy_space)
{
	if (!tid || (pid == parent_pid && tid == parent_tid))
		return;

	/* The ids may have been another's. Its threads that linger keep the old process. */
	struct process **old =
		pid == tid && pid != parent_pid ? process_map_find(&tasks->processes, pid) : NULL;

	if (old) {
		end_space(tasks, *old);
		process_map_remove(&tasks->processes, pid);
	}

	const struct task *parent = tasks_get(tasks, parent_pid, parent_tid);

	remove_task(tasks, task_key(pid, tid));

	struct task *task = tasks_get(tasks, pid, tid);

	if (parent->comm && parent_tid)
		task_rename(task, parent->comm);
	task->uid = parent->uid;
	task->gid = parent->gid;
	task->creds_ns = parent->creds_ns != 0;
	if (copy_space && pid == tid && task->process != parent->process)
		space_copy(&task->process->space, &parent->process->space);
}

void tasks_exec(struct tasks *tasks, struct task *task)
{
	/* When another thread runs exec, the leader exits and that thread takes its id. */
	task->exit_ns = 0;
	end_space(tasks, task->process);
}

static void reap(struct tasks *tasks, u64 time_ns)
{
	for (; tasks->reaped < tasks->exited.count; tasks->reaped++) {
		const struct exited *oldest = &tasks->exited.items[tasks->reaped];
		struct task **task = task_map_find(&tasks->by_id, oldest->key);

		if (oldest->time_ns + EXIT_GRACE_NS > time_ns &&
		    tasks->exited.count - tasks->reaped < MAX_EXITED)
			break;
		if (task && (*task)->exit_ns == oldest->time_ns)
			remove_task(tasks, oldest->key);
	}
	if (tasks->reaped >= MAX_EXITED) {
		tasks->exited.count -= tasks->reaped;
		memmove(tasks->exited.items, tasks->exited.items + tasks->reaped,
			tasks->exited.count * sizeof(struct exited));
		tasks->reaped = 0;
	}
}

void tasks_exit(struct tasks *tasks, s32 pid, s32 tid, u64 time_ns)
{
	struct task *task = tasks_get(tasks, pid, tid);

	task->exit_ns = MAX(time_ns, 1ULL);
	vec_push(&tasks->exited, (struct exited){ task_key(pid, tid), task->exit_ns });
	reap(tasks, time_ns);
}

void task_read_creds(struct task *task, u64 time_ns)
{
	if (task->creds_ns && time_ns < task->creds_ns + CREDS_LIFETIME_NS)
		return;

	AUTO_FREE char *status = status_read(task->tid);

	if (status_number(status, "Tgid", -1) == task->pid) {
		task->uid = status_number(status, "Uid", 0);
		task->gid = status_number(status, "Gid", 0);
	} else if (!task->creds_ns) {
		/* Without BPF the recorder is an ordinary user, who can trace only their own. */
		task->uid = getuid();
		task->gid = getgid();
	}
	task->creds_ns = time_ns;
}
