/* For workloads: burn a known amount of the calling thread's CPU time, whatever else runs. */
#pragma once

#include <time.h>

/* Keeps a function in the symbol table and in stacks under its own name. */
#ifdef __clang__
#define NAMED __attribute__((noinline, used))
#else
#define NAMED __attribute__((noipa))
#endif

static inline __attribute__((always_inline)) long thread_cpu_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Spins inside the caller. */
static inline __attribute__((always_inline)) void spin_ms(long ms)
{
	for (long end = thread_cpu_us() + ms * 1000; thread_cpu_us() < end;) {
		for (volatile int turn = 0; turn < 100000; turn++)
			continue;
	}
}
