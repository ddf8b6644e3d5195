/* What selection.bpf.h and selection.c share. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

enum {
	SELECTION_TIDS = 1 << 22, /* the most that pid_max can be */
	SELECTION_CPUS = 8192,
	SELECTION_CGROUPS = 32,
};

/* Constant once loaded, so the verifier removes the tests that do not apply. */
struct selection_config {
	bool by_task, by_cpu;
	bool inherit;
	bool nested; /* trc is not in the initial pid namespace */
	bool legacy_cgroups; /* version 1 */
	__u32 cgroup_count;
	__u64 cgroup_ids[SELECTION_CGROUPS];
};

struct selection_state {
	__u32 running;
	__s32 launched; /* joins the target at its exec */
	__u32 pid_level;
	__u64 pid_namespace; /* trc's, as a kernel address */
	__u64 cpus[SELECTION_CPUS / 64];
	__u64 tids[SELECTION_TIDS / 64]; /* in trc's pid namespace */
};
