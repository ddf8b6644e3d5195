#include "lib/capture/watch.h"

#include <errno.h>
#include <signal.h>

#include "lib/capture/proc.h"
#include "lib/capture/ring.h"

/* PERF_RECORD_FORK and _EXIT. A PERF_RECORD_COMM starts with the pid too. */
struct task_record {
	struct perf_event_header header;
	s32 pid, parent_pid, tid, parent_tid;
	u64 time_ns;
};

struct comm_record {
	struct perf_event_header header;
	s32 pid, tid;
	char name[];
};

void watch_release(struct watch *watch)
{
	vec_release(&watch->forks);
	vec_release(&watch->detached);
	u32_map_release(&watch->processes);
}

static bool exists(pid_t pid)
{
	return kill(pid, 0) == 0 || errno != ESRCH;
}

static void forget_the_dead(struct watch *watch)
{
	AUTO_RELEASE(u32_map) struct u32_map old = watch->processes;

	watch->processes = (struct u32_map){ 0 };
	map_for_each(entry, &old) {
		if (exists((pid_t)entry->key))
			u32_map_insert(&watch->processes, entry->key);
	}
	watch->processes_limit = 2 * watch->processes.count + 256;
}

void watch_add_process(struct watch *watch, int pid)
{
	if (watch->processes.count >= watch->processes_limit)
		forget_the_dead(watch);
	u32_map_insert(&watch->processes, pid);
}

static u64 record_time_ns(const struct perf_event_header *record)
{
	return ((const u64 *)((const char *)record + record->size))[-2];
}

static bool outlives_its_exit(const struct task_record *exit)
{
	struct proc_stat stat;

	return exists(exit->pid) && proc_read_stat(exit->pid, &stat) && !stat.exiting &&
	       stat.start_ns <= exit->time_ns;
}

/* An exec by another thread ends the main thread too, but that process is still traced. */
static void forget_detached(struct watch *watch, s32 pid)
{
	size_t kept = 0;

	vec_for_each(task, &watch->detached) {
		if (task->pid != pid)
			watch->detached.items[kept++] = *task;
	}
	watch->detached.count = kept;
}

static void observe_task(struct watch *watch, const struct perf_event_header *record)
{
	const struct task_record *task = (const void *)record;

	if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
		forget_detached(watch, task->pid);
	if (record->type == PERF_RECORD_COMM && watch->listener.call)
		watch->listener.call(watch->listener.context, task->pid,
				     ((const struct comm_record *)record)->name);
	if ((record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_EXIT) ||
	    task->pid <= 0)
		return;

	struct task_event event = { task->pid, task->tid, task->parent_tid, task->time_ns };

	if (record->type == PERF_RECORD_FORK) {
		watch_add_process(watch, task->pid);
		if (watch->wants_forks)
			vec_push(&watch->forks, event);
	} else if (task->pid == task->tid && outlives_its_exit(task)) {
		forget_detached(watch, task->pid);
		vec_push(&watch->detached, event);
	}
}

void watch_observe(struct watch *watch, const struct records *records, bool full)
{
	u64 last_ns = 0;

	records_for_each(record, records->data, records->size) {
		last_ns = record_time_ns(record);
		if (watch->tasks)
			observe_task(watch, record);
	}
	if (full && (!watch->overflow_ns || last_ns < watch->overflow_ns))
		watch->overflow_ns = last_ns;
}

void watch_list_processes(struct watch *watch, int_vec *pids)
{
	AUTO_VEC int_vec all = { 0 };
	AUTO_RELEASE(u32_map) struct u32_map parents = { 0 };
	struct proc_stat stat;

	forget_the_dead(watch);
	proc_list_processes(&all);
	vec_for_each(pid, &all) {
		if (proc_read_stat(*pid, &stat))
			*u32_map_slot(&parents, *pid) = stat.parent;
	}
	for (bool grew = true; grew;) {
		grew = false;
		map_for_each(child, &parents) {
			if (u32_map_find(&watch->processes, child->value) &&
			    !u32_map_find(&watch->processes, child->key)) {
				u32_map_insert(&watch->processes, child->key);
				grew = true;
			}
		}
	}
	map_for_each(entry, &watch->processes)
		vec_push(pids, (int)entry->key);
}
