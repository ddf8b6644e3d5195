/* The cgroups of this machine, in the hierarchy that perf events follow. */
#pragma once

#include "lib/base/base.h"

/* The path is as /proc/PID/cgroup shows it. */
bool cgroup_exists(const char *path);
/* What bpf_get_current_cgroup_id() gives there, or 0 if it is absent or of version 1. */
u64 cgroup_unified_id(const char *path);
