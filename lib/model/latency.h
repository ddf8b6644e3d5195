/* A histogram of waits, four buckets to a power of two. BPF programs include this file too. */
#pragma once

#include <linux/types.h>

enum {
	LATENCY_STEPS = 4,
	LATENCY_BUCKETS = 36 * LATENCY_STEPS, /* the last has everything from two minutes up */
};

struct latency {
	__u64 waits, total_ns, max_ns;
	__u64 buckets[LATENCY_BUCKETS];
};

struct thread_latency {
	__s32 pid, tid; /* 0 for a thread outside the recorder's pid namespace */
	char comm[16];
	struct latency latency;
};

static inline __attribute__((always_inline)) __u32 latency_bucket(__u64 ns)
{
	__u32 octave = 0;

	/* BPF has no instruction for this. It shifts until `ns` is below 8, without branches. */
	for (__u32 bits = 32; bits; bits /= 2) {
		__u32 shift = (-(ns >> (bits + 2)) >> 63) * bits;

		ns >>= shift;
		octave += shift;
	}

	__u32 bucket = octave * LATENCY_STEPS + (__u32)ns;

	return bucket < LATENCY_BUCKETS ? bucket : LATENCY_BUCKETS - 1;
}

/* The shortest wait in a bucket. Takes LATENCY_BUCKETS too. */
static inline __u64 latency_bucket_start(__u32 bucket)
{
	if (bucket < LATENCY_STEPS)
		return bucket;
	return (__u64)(LATENCY_STEPS + bucket % LATENCY_STEPS) << (bucket / LATENCY_STEPS - 1);
}
