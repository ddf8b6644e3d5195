/*
 * pingpong ROUNDS [SLEEP_MS]: two threads on one CPU pass a byte back and forth through pipes, two
 * switches a round. Halfway, the first sleeps once in interlude(). Prints "TID LIFETIME_NS CPU_NS"
 * for it.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

static int there[2], back[2];

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

NAMED static void *pong(void *unused)
{
	char byte;

	while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
		continue;
	return unused;
}

NAMED static void ping(long rounds)
{
	char byte = 0;

	while (rounds-- > 0) {
		if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			exit(1);
	}
}

NAMED static void interlude(long ms)
{
	usleep(ms * 1000);
}

int main(int argc, char **argv)
{
	long start_ns = now_ns(), rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	pthread_t partner;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	if (pipe(there) || pipe(back) || pthread_create(&partner, NULL, pong, NULL))
		return 1;
	ping(rounds / 2);
	if (argc > 2)
		interlude(strtol(argv[2], NULL, 10));
	ping(rounds - rounds / 2);
	close(there[1]);
	pthread_join(partner, NULL);
	printf("%d %ld %ld\n", gettid(), now_ns() - start_ns, thread_cpu_us() * 1000);
	return 0;
}
