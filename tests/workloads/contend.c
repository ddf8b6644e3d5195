/*
 * contend THREADS MS [roam]: the threads each compute for MS ms, all on one CPU unless they may
 * roam. Each then prints "TID WAITS WAITED_NS NOT_RUNNING_NS": the second and third are from its
 * schedstat, and the last is its age less its CPU time.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

#define MAX_THREADS 64

static long compute_ms;

static long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

NAMED static void *compete(void *born_us)
{
	char line[128] = "", *rest;

	pthread_setname_np(pthread_self(), "rival");

	FILE *schedstat = fopen("/proc/thread-self/schedstat", "r");

	spin_ms(compute_ms);
	/* A new time slice makes it unlikely that it waits again after it has reported. */
	sched_yield();
	if (!schedstat || !fgets(line, sizeof(line), schedstat))
		exit(1);

	long idle_us = now_us() - *(long *)born_us - thread_cpu_us();

	strtol(line, &rest, 10);

	long waited_ns = strtol(rest, &rest, 10), waits = strtol(rest, NULL, 10);

	printf("%d %ld %ld %ld\n", gettid(), waits, waited_ns, idle_us * 1000);
	fclose(schedstat);
	return NULL;
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? strtol(argv[1], NULL, 10) : 0, born_us[MAX_THREADS];
	pthread_t threads[MAX_THREADS];
	cpu_set_t one;

	if (count < 1 || count > MAX_THREADS)
		return 2;
	compute_ms = strtol(argv[2], NULL, 10);
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	if (argc == 3)
		sched_setaffinity(0, sizeof(one), &one);
	for (long i = 0; i < count; i++) {
		born_us[i] = now_us();
		pthread_create(&threads[i], NULL, compete, &born_us[i]);
	}
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
