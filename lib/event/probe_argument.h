/* How to fetch a probe's arguments at a hit. The BPF program includes this file too. */
#pragma once

#include <linux/types.h>

enum {
	PROBE_MAX_ARGUMENTS = 12,
	PROBE_NO_REGISTER = 0xff,
};

enum probe_argument_flags {
	ARGUMENT_READABLE = 1 << 0,
	ARGUMENT_IN_MEMORY = 1 << 1,
	ARGUMENT_SIGNED = 1 << 2,
	ARGUMENT_FLOAT = 1 << 3,
	ARGUMENT_HIGH_BYTE = 1 << 4, /* such as %ah */
};

/* The value, or its address, is offset + base + (index << scale). */
struct probe_argument {
	__s64 offset;
	__u8 base, index; /* numbers of words in struct pt_regs */
	__u8 scale;
	__u8 size; /* 1, 2, 4 or 8 */
	__u32 flags;
};

struct probe_arguments {
	struct probe_argument items[PROBE_MAX_ARGUMENTS];
};
