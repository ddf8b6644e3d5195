/* What kprofile.bpf.c and kprofile.c share. */
#pragma once

#include <linux/types.h>

enum { KPROFILE_PLACES = 32768, KPROFILE_FRAMES = 8 };

enum kprofile_call {
	KPROFILE_SLEEP,
	KPROFILE_YIELD, /* the task stays runnable */
	KPROFILE_RETRY, /* the same, at a place where tasks sleep: schedule() itself goes round
			   again */
};

/* A tick has one frame. A call of the scheduler has the top of its stack, tracing included. */
struct kprofile_place {
	__u64 frames[KPROFILE_FRAMES];
	__u64 call; /* enum kprofile_call */
};
