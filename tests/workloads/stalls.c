/*
 * stalls: sleeps 600 ms in doze(), waits 400 ms on a pipe in listen_in(), and computes for 200 ms
 * in compute(). The thread "feeder" ends the second wait. Prints "TID LIFETIME_NS FEEDER_TID".
 */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "spin.h"

static int ends[2];
static int feeder_tid;

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

NAMED static void *feed(void *unused)
{
	feeder_tid = gettid();
	pthread_setname_np(pthread_self(), "feeder");
	usleep(400000);
	return write(ends[1], "", 1) == 1 ? unused : NULL;
}

NAMED static void doze(void)
{
	usleep(600000);
}

NAMED static int listen_in(void)
{
	char byte;

	return read(ends[0], &byte, 1) != 1;
}

NAMED static void compute(void)
{
	spin_ms(200);
}

int main(void)
{
	long start_ns = now_ns();
	pthread_t feeder;

	doze();
	if (pipe(ends) || pthread_create(&feeder, NULL, feed, NULL) || listen_in())
		return 1;
	compute();
	pthread_join(feeder, NULL);
	printf("%d %ld %d\n", gettid(), now_ns() - start_ns, feeder_tid);
	return 0;
}
