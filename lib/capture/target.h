/* What is to be traced: a command, processes, threads, cgroups or the system, on some CPUs. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/vec.h"

enum { MAX_CPUS = 8192, MAX_PID = 1 << 22 };

enum target_scope {
	TARGET_TASKS, /* `pids` and `tids` */
	TARGET_CGROUPS, /* the tasks in `cgroups` and in the cgroups below them */
	TARGET_SYSTEM,
};

struct target_cgroup {
	char *name; /* the path of its directory */
	int fd; /* its directory */
	u64 id; /* what bpf_get_current_cgroup_id() returns in it, if `unified` */
	bool unified; /* cgroup v2 */
};

/* A zeroed target is empty. Fill in what the user asked for, then call target_resolve(). */
struct target {
	/* Not owned; NULL for none. With another target it only sets the duration. */
	char **command;
	int_vec pids; /* all threads of these processes, in trc's pid namespace */
	int_vec tids;
	int_vec cpus; /* empty for all */
	VEC(struct target_cgroup) cgroups;
	bool system;
	bool no_inherit; /* leave out the threads and children that the tasks start */

	/* Set by target_resolve(). Lists are then sorted and have no repeats. */
	enum target_scope scope;
	/* The command is the target: workload_fork() puts it in `pids`. Trace it from its exec. */
	bool launched;
};

/* Adds a cgroup by its path, absolute or from the root of the hierarchy. */
struct error *target_add_cgroup(struct target *target, const char *name) MUST_USE;
/* Checks that the parts exist and go together. An empty target becomes the system. */
struct error *target_resolve(struct target *target) MUST_USE;
void target_release(struct target *target);

bool target_has_cpu(const struct target *target, int cpu);
/* Whether it is in `pids` or `tids`. */
bool target_has_task(const struct target *target, int id);
/* Whether its tasks ran before trc did. */
static inline bool target_is_attached(const struct target *target)
{
	return target->scope == TARGET_TASKS && !target->launched;
}

/* Appends the threads that `pids` and `tids` stand for at this moment. */
void target_list_threads(const struct target *target, int_vec *tids);
/* Whether any of `pids` and `tids` still runs. Other scopes never end. */
bool target_is_alive(const struct target *target);

/* Appends the CPUs that are online now. */
struct error *cpus_online(int_vec *cpus) MUST_USE;
/* The same with those that could be brought online. */
struct error *cpus_present(int_vec *cpus) MUST_USE;
bool cpu_is_online(int cpu);
/* One more than the highest number that a CPU can have here. */
int cpus_possible(void);
/*
 * Where the hierarchy that perf events follow is mounted, to be freed, or NULL: version 1's
 * perf_event if there is one, or else version 2.
 */
char *cgroup_root(void);
