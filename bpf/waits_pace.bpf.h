/* Which waits become samples: all long ones, and enough of the short ones to keep totals true. */
#pragma once

#include "bpf/kernel.bpf.h"
#include "bpf/waits_abi.h"

#define NS_PER_SEC 1000000000ULL

enum {
	WINDOWS_PER_SEC = 4,
	LONG_WAIT_NS = 10000000, /* one this long is always a sample of its own */
	OWED_SHARE = 128, /* a thread's samples lack at most this part of its total */
};

/* Of a thread. */
struct owed {
	__u64 total_ns;
	__u64 ns; /* of short waits that no sample stands for yet */
	__u32 waits;
};

/* Of a CPU. */
struct pace {
	__u64 window_ns, samples;
	__u64 short_ns; /* waits shorter than this are sampled */
};

static __always_inline __u64 least(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

/* Counts a sample, and moves the limit for short waits so that the CPU keeps to its budget. */
static __always_inline void keep_pace(struct pace *pace, __u64 budget, __u64 now_ns)
{
	__u64 allowed = budget / WINDOWS_PER_SEC + 1, step_ns = NS_PER_SEC / budget;

	if (++pace->samples > allowed)
		pace->short_ns = least(pace->short_ns * 2 ?: step_ns, LONG_WAIT_NS);
	else if (now_ns - pace->window_ns < NS_PER_SEC / WINDOWS_PER_SEC)
		return;
	else if (pace->samples < allowed / 2)
		pace->short_ns = pace->short_ns > step_ns / 8 ? pace->short_ns / 2 : 0;
	pace->window_ns = now_ns;
	pace->samples = 0;
}

/*
 * Returns how many waits a sample of this one is to stand for, and makes *period their length; or 0
 * for no sample. The short wait that takes a thread's debt over the limit carries all of it, so
 * totals stay true and stacks are chosen by their share of the time.
 */
static __always_inline __u32 weigh(struct owed *owed, const struct pace *pace,
				   const volatile struct wait_config *config, __u64 *period)
{
	__u64 short_ns = config->every_ns;

	owed->total_ns += *period;
	if (config->budget)
		short_ns = least(pace->short_ns, owed->total_ns / OWED_SHARE);
	if (*period >= short_ns)
		return 1;
	owed->ns += *period;
	owed->waits++;
	if (owed->ns < short_ns)
		return 0;

	__u32 waits = owed->waits;

	*period = owed->ns;
	owed->ns = owed->waits = 0;
	return waits;
}
