/* What waits.bpf.c and waits.c share. */
#pragma once

#include "bpf/send_abi.h"
#include "bpf/stack_layout.h"
#include "lib/capture/wire.h"

/* A thread that leaves its CPU is blocked, or not, and then runnable. */
enum wait_kind { WAIT_BLOCKED, WAIT_RUNNABLE, WAIT_KINDS };

struct wait_payload {
	__u64 length_ns;
	/* Who woke the thread, or who held the CPU. */
	char comm[16];
	__s32 pid, tid;
	__u32 waits; /* how many the sample stands for */
	__u32 unused;
};

/* One of the two events. Without `every_ns` and `budget`, each wait is a sample. */
struct wait_config {
	bool wanted;
	bool kernel_stacks; /* otherwise a sample is where the thread left user space */
	__u32 slot;
	__u64 every_ns; /* waits shorter than this are sampled */
	__u64 budget; /* or: samples a second on each CPU, beyond which short waits are sampled */
};

/* One time off the CPU. */
struct absence {
	__u64 length_ns[WAIT_KINDS];
	bool present[WAIT_KINDS];
};

/* A thread that is off its CPU when the recording ends. */
struct open_wait {
	struct wire_sample sample; /* ends now */
	struct absence absence;
	bool has_user_side;
	__u64 arrivals; /* the third number of its schedstat */
	struct wait_payload waker;
	struct stack_saved_regs regs;
	__u64 kernel_chain[SEND_KERNEL_DEPTH];
};

/* A snapshot of a stack is found by its time, so a thread's two samples must not share one. */
static inline __u64 blocked_end_ns(__u64 now_ns, __u64 runnable_ns)
{
	return now_ns - (runnable_ns ?: 1);
}
