/*
 * naps COUNT US [tell]: sleeps COUNT times for US microseconds, in nap(). With "tell" it prints how
 * often it blocked: on a slow machine, a sleep can be over before it has begun.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "spin.h"

NAMED static void nap(long us)
{
	nanosleep(&(struct timespec){ us / 1000000, us % 1000000 * 1000 }, NULL);
}

int main(int argc, char **argv)
{
	struct rusage before, after;

	if (argc < 3)
		return 2;
	getrusage(RUSAGE_SELF, &before);
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
		nap(strtol(argv[2], NULL, 10));
	getrusage(RUSAGE_SELF, &after);
	if (argc > 3)
		printf("%ld\n", after.ru_nvcsw - before.ru_nvcsw);
	return 0;
}
