/* What probe.bpf.c and probe.c share. */
#pragma once

#include "lib/event/probe_argument.h"

/* One for each site. A hit's cookie is its index. */
struct probe_layout {
	__u32 slot;
	__u32 argument_count;
	struct probe_arguments arguments;
};
