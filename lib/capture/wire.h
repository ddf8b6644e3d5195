/*
 * Records that trc's own BPF programs and user-space sources send to the decoder. BPF programs
 * include this file too.
 *
 * A program sends one with bpf_perf_event_output(), starting at `kind`. The kernel puts a 4-byte
 * size in front, where `size` is, so the record arrives aligned.
 */
#pragma once

#include <linux/types.h>

enum wire_kind {
	WIRE_SAMPLE = 1,
	WIRE_STACK, /* registers and stack memory for a later sample: see snapshots.h */
	WIRE_CREDS,
};

struct wire_head {
	__u32 size; /* of what follows this field */
	__u32 kind;
	__u64 time_ns;
};

enum wire_flags {
	WIRE_SNAPSHOT = 1 << 0, /* WIRE_STACK records came before it: unwind them */
	WIRE_BLOCKED = 1 << 1, /* add the leaf "[blocked]" */
	WIRE_RUNNABLE = 1 << 2, /* add the leaf "[runnable]" */
};

/*
 * A sample of an event that is not a plain perf event. The payload follows, padded to 8 bytes;
 * then the kernel call chain and the user frame-pointer chain, each leaf first.
 */
struct wire_sample {
	struct wire_head head;
	__u32 event; /* index into the recording's events */
	__u32 cpu;
	__s32 pid, tid; /* in trc's pid namespace */
	__u32 uid, gid;
	__u64 period, ip, addr, data_src, cgroup_id;
	char comm[16]; /* names a thread that the decoder has no name for; may be empty */
	__u8 mode; /* PERF_RECORD_MISC_KERNEL or _USER */
	__u8 flags;
	__u16 payload_size, kernel_depth, user_depth;
};

/* A perf sample cannot hold these. They hold for samples on this CPU from this time on. */
struct wire_creds {
	struct wire_head head;
	__u32 uid, gid, cpu;
};
