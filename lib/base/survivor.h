/* A process that waits until trc has ended, however that happens, and then tidies up. */
#pragma once

#include "lib/base/error.h"

struct survivor {
	const char *name; /* for ps */
	int fd; /* the one descriptor that it keeps, or -1 */
	/* Gets that descriptor's new number, and a copy of trc's memory as it was at the start. */
	void (*run)(const void *context, int fd);
	const void *context;
};

/* It runs once *lifeline is closed. Call this before there are threads. */
struct error *survivor_start(const struct survivor *survivor, int *lifeline) MUST_USE;
