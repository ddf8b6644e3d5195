/* What express.c and its BPF program share. */
#pragma once

#include <linux/types.h>

struct express_config {
	__u64 first_id; /* plus the CPU, the id in its records */
	__u64 data_src; /* the same for every fault; 0 to leave the field out */
	__u32 ring_words; /* for each CPU; a power of two */
	__u32 with_addr;
};

/* One CPU's. Only its program writes `head` and `lost`, and only the reader `tail`. */
struct express_state {
	__u64 head, lost;
	__u64 tail __attribute__((aligned(64)));
};
