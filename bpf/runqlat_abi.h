/* What runqlat.bpf.c and runqlat.c share. */
#pragma once

#include "lib/model/latency.h"

/*
 * The array has two halves. The programs fill one while the loader empties the other. A half has
 * a row for each CPU, for waits that no thread's row takes, and then a hash table of threads.
 */
struct runqlat_row {
	__u64 key; /* 0 when free */
	__u64 waits, total_ns, max_ns;
	__s32 pid, tid;
	char comm[16];
	__u32 buckets[LATENCY_BUCKETS];
} __attribute__((aligned(64)));
