/* What send.bpf.h and sender.c share. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

enum {
	SEND_MAX_PAYLOAD = 2048,
	SEND_KERNEL_DEPTH = 127,
	SEND_USER_DEPTH = 255,
	SEND_MAX_TWINS = 8, /* events that one hit can feed */
};

/* Constant once loaded, so the verifier skips what no event needs. */
struct send_config {
	__u32 event_count;
	bool any_filter, any_stacks, any_unwind;
};

/* One event on one CPU. An object numbers its events from 0: those numbers are slots. */
struct send_cell {
	__u32 event; /* index into the recording's events */
	__u16 slot;
	bool stacks, unwind;
	__u64 period; /* a sample for so many hits, or 0 for: */
	__u64 interval_ns; /* a sample at most this often */
	__u64 hits, lost;
	__u64 sampled_hits, sampled_ns; /* as of the last sample */
	__u64 unused; /* fills the cache line */
};
