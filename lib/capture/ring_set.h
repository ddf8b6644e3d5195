/* The rings of a recording, as large as its events need and the limit on locked memory allows. */
#pragma once

#include "lib/capture/capture.h"

/* A zeroed one is empty. */
struct ring_set {
	struct cpu_rings *items; /* by CPU; then those that samplers brought along, and still own */
	size_t cpu_count, count;
	size_t bytes; /* of each CPU's ring of samples */
};

/* Release the set even if this fails. */
struct error *ring_set_open(struct ring_set *set, const struct capture_options *options) MUST_USE;
void ring_set_release(struct ring_set *set);
