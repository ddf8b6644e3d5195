/* Which tasks are in a target now, for sources that the kernel does not select tasks for. */
#pragma once

#include "lib/capture/target.h"

/* Appends the threads in the target's cgroups and in those below them. */
void target_list_cgroup_threads(const struct target *target, int_vec *tids);
