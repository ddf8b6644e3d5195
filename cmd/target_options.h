/* The options that choose what to trace and for how long: -a, -p, -t, -C, -G and the like. */
#pragma once

#include "cmd/options.h"
#include "lib/capture/target.h"

/* A zeroed one has the defaults. Release `target` when done. */
struct target_options {
	struct target target;
	u64 duration_ns; /* 0 for no limit */
};

struct option_group target_option_group(struct target_options *options);
/* After options_parse(): takes `command`, a rest of argv that may be empty, and resolves. */
struct error *target_options_finish(struct target_options *options, char **command) MUST_USE;
