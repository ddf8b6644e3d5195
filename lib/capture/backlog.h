/*
 * On a large machine, samples wait here to be unwound several at a time. Their address spaces must
 * not change meanwhile. The helpers use only rules that are cached already, and leave the other
 * stacks to the caller, so the result does not depend on the number of threads.
 */
#pragma once

#include "lib/capture/stacks.h"

enum { BACKLOG_SIZE = 2048 };

struct waiting_sample {
	u32 event;
	struct task *task;
	struct raw_sample sample;
	struct stack_style style;
	struct unwound unwound;
};

/* A zeroed one with `threads` set is empty. */
struct backlog {
	size_t threads;
	VEC(struct waiting_sample) samples;
	struct backlog_share *shares;
};

/* Sets style.unwound where it can. That lasts until the next call. */
void backlog_unwind(struct backlog *backlog, struct unwinder *unwinder);
void backlog_release(struct backlog *backlog);
