/*
 * libcalls plt|vdso: spends 100 ms of CPU time calling labs() through the PLT, or reading the time.
 */
#include <string.h>

#include "spin.h"

/* Under another name, so that the compiler makes a real call. */
long library_labs(long value) __asm__("labs");

int main(int argc, char **argv)
{
	struct timespec now;
	int plt = argc > 1 && strcmp(argv[1], "plt") == 0;

	for (long end = thread_cpu_us() + 100000; thread_cpu_us() < end;) {
		for (int turn = 0; turn < 10000; turn++) {
			if (plt)
				library_labs(turn);
			else
				clock_gettime(CLOCK_MONOTONIC, &now);
		}
	}
	return 0;
}
