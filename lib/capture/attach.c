#include "lib/capture/attach.h"

#include <errno.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/capture/proc.h"

/* For a fork that began before its thread had the events to show up. */
#define SETTLE_US 10000

enum { MAX_ROUNDS = 100 };

struct known_thread {
	u64 covered_ns; /* it has had every event since then; UINT64_MAX if it still lacks some */
	bool doubtful; /* its next fork may have begun before then */
	bool likely_covered; /* it gets events of its own only to be safe */
	bool sampled;
};

DEFINE_MAP(thread_map, u64, struct known_thread, hash_u64, map_equal)

struct progress {
	const struct attach *attach;
	struct thread_map threads;
	struct u32_map processes; /* whether all threads of each are sampled */
	int_vec pending;
};

static void progress_release(struct progress *progress)
{
	progress->attach->watch->wants_forks = false;
	progress->attach->watch->forks.count = 0;
	thread_map_release(&progress->threads);
	u32_map_release(&progress->processes);
	vec_release(&progress->pending);
}

static void want_thread(struct progress *progress, int tid, bool sampled, bool likely_covered)
{
	if (thread_map_find(&progress->threads, tid))
		return;
	*thread_map_slot(&progress->threads, tid) = (struct known_thread){
		.covered_ns = UINT64_MAX, .likely_covered = likely_covered, .sampled = sampled
	};
	vec_push(&progress->pending, tid);
}

static void follow_fork(struct progress *progress, const struct task_event *fork)
{
	struct known_thread *found = thread_map_find(&progress->threads, fork->parent_tid);
	struct known_thread parent =
		found ? *found : (struct known_thread){ .covered_ns = UINT64_MAX };
	const u32 *whole = u32_map_find(&progress->processes, fork->pid);
	bool sampled =
		(parent.sampled || (whole && *whole)) && !progress->attach->target->no_inherit;
	bool after = fork->time_ns >= parent.covered_ns;

	if (found && after)
		found->doubtful = false;
	if (after && !parent.doubtful) {
		if (!thread_map_find(&progress->threads, fork->tid))
			thread_map_slot(&progress->threads, fork->tid)->sampled = sampled;
		return;
	}
	want_thread(progress, fork->tid, sampled, after || parent.likely_covered);
	if (fork->pid == fork->tid)
		*u32_map_slot(&progress->processes, fork->pid) = sampled;
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(((const struct task_event *)a)->time_ns,
		       ((const struct task_event *)b)->time_ns);
}

/* Lists first: by the time the records are read, they cover the listed threads that have any. */
static struct error *find_pending(struct progress *progress, bool first)
{
	const struct attach *attach = progress->attach;
	AUTO_VEC int_vec sampled = { 0 }, others = { 0 };

	map_for_each(process, &progress->processes) {
		bool all = process->value && (first || !attach->target->no_inherit);

		proc_list_threads((int)process->key, all ? &sampled : &others);
	}
	pipeline_drain_sideband(attach->pipeline);
	TRY(pipeline_push_sideband(attach->pipeline));
	vec_sort(&attach->watch->forks, compare_times);
	vec_for_each(fork, &attach->watch->forks)
		follow_fork(progress, fork);
	attach->watch->forks.count = 0;
	vec_for_each(tid, &sampled)
		want_thread(progress, *tid, true, false);
	vec_for_each(tid, &others)
		want_thread(progress, *tid, false, false);
	return NULL;
}

/* A fork never sleeps in a way that a signal would interrupt. */
static bool may_be_forking(int tid)
{
	struct proc_stat stat;

	return !proc_read_stat(tid, &stat) || stat.state != 'S';
}

static struct error *open_pending(struct progress *progress, bool first)
{
	/* The newest first: they are the least likely to be gone. */
	while (progress->pending.count) {
		int tid = progress->pending.items[--progress->pending.count];
		struct known_thread *thread = thread_map_find(&progress->threads, tid);
		AUTO(error)
		struct error *error = counters_open_thread(progress->attach->counters, tid,
							   thread->sampled, false);

		/* Inherited breakpoints may have taken the registers, and a child may be setuid. */
		if (error && (first || (error->errnum != ENOSPC && error->errnum != EACCES)))
			return MOVE(error);
		/* Doubting the children of the doubted would go on for ever. */
		thread->covered_ns = thread->likely_covered ? 0 : now_ns();
		thread->doubtful = !thread->likely_covered && may_be_forking(tid);
	}
	return NULL;
}

static void scan_processes(const struct progress *progress)
{
	map_for_each(process, &progress->processes) {
		watch_add_process(progress->attach->watch, (int)process->key);
		scan_process(&progress->attach->scan, (int)process->key);
	}
}

static void want_target(struct progress *progress, const struct target *target)
{
	vec_for_each(tid, &target->tids) {
		u32_map_insert(&progress->processes, proc_process_of(*tid));
		want_thread(progress, *tid, true, false);
	}
	vec_for_each(pid, &target->pids)
		*u32_map_slot(&progress->processes, *pid) = true;
}

struct error *attach_tasks(const struct attach *attach)
{
	AUTO_RELEASE(progress) struct progress progress = { .attach = attach };
	bool settled = false;
	int rounds = 0;

	attach->watch->wants_forks = true;
	want_target(&progress, attach->target);
	while (rounds < MAX_ROUNDS) {
		TRY(find_pending(&progress, rounds == 0));
		if (progress.pending.count) {
			log_debug("attaching to %zu threads", progress.pending.count);
			TRY(open_pending(&progress, rounds == 0));
			/* Early, in case the process is about to end. */
			if (rounds++ == 0)
				scan_processes(&progress);
			settled = false;
		} else if (settled) {
			break;
		} else {
			usleep(SETTLE_US);
			settled = true;
		}
	}
	if (rounds > 1)
		scan_processes(&progress);
	return NULL;
}
