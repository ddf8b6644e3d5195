/*
 * hits MODE N: writes to 0x300000000000 a known number of times, for a breakpoint to sample. Modes
 * that wait create the file "ready", and go on when the file "go" is there.
 *
 *	now N		N writes
 *	family N	waits; then N each by the main thread, an older thread, a newer one and a
 *child churn N		N lines of threads, each starting the next; at "go", one write by each on
 *each of two CPUs, or two on one
 *	flood N		waits; maps code N times, loads libm and starts the thread "latecomer";
 *			creates "flooded"; at "again" that thread has libm write 10 times
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

#define WATCHED ((volatile long *)0x300000000000)

static long count;
static atomic_bool going;
static sem_t lines_done;
static cpu_set_t allowed;

NAMED static void hit(long times)
{
	while (times-- > 0)
		*WATCHED = times;
}

static void create(const char *path)
{
	close(open(path, O_WRONLY | O_CREAT, 0666));
}

static void await(const char *path)
{
	while (access(path, F_OK) != 0)
		usleep(5000);
}

static pthread_t start(void *(*run)(void *), void *argument)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	if (pthread_create(&thread, &small, run, argument) != 0) {
		fputs("cannot start a thread\n", stderr);
		exit(1);
	}
	return thread;
}

static void *relative(void *name)
{
	pthread_setname_np(pthread_self(), name);
	await("go");
	hit(count);
	return NULL;
}

static void family(void)
{
	pthread_t older = start(relative, "older");

	create("ready");
	await("go");
	hit(count);
	pthread_join(older, NULL);
	pthread_join(start(relative, "newer"), NULL);
	if (fork() == 0) {
		relative("child");
		_exit(0);
	}
	wait(NULL);
}

/* The lowest CPU that the process may use, or the highest. */
static void move_to_cpu(int highest)
{
	cpu_set_t one;
	int chosen = -1;

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &allowed) && (highest || chosen < 0))
			chosen = cpu;
	}
	CPU_ZERO(&one);
	CPU_SET(chosen, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

static void *line(void *lifetime_us)
{
	pthread_detach(pthread_self());
	usleep(*(const int *)lifetime_us);
	if (!going) {
		start(line, lifetime_us);
		return NULL;
	}
	for (int highest = 0; highest < 2; highest++) {
		move_to_cpu(highest);
		hit(1);
	}
	sem_post(&lines_done);
	return NULL;
}

static void churn(void)
{
	int *lifetimes_us = calloc(count, sizeof(int));

	sem_init(&lines_done, 0, 0);
	for (long i = 0; i < count; i++) {
		lifetimes_us[i] = i % 500 ? 500000 + (int)(i * 7919 % 1000000) : 5000;
		start(line, &lifetimes_us[i]);
	}
	create("ready");
	await("go");
	going = 1;
	for (long i = 0; i < count; i++)
		sem_wait(&lines_done);
}

static void *latecomer(void *library)
{
	void (*sine_and_cosine)(double, volatile void *, double *) = dlsym(library, "sincos");
	double cosine;

	pthread_setname_np(pthread_self(), "latecomer");
	create("flooded");
	await("again");
	for (int i = 0; i < 10; i++)
		sine_and_cosine(0.5, WATCHED, &cosine);
	return NULL;
}

static void flood(void)
{
	move_to_cpu(0);
	create("ready");
	await("go");
	for (long i = 0; i < count; i++)
		munmap(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		       4096);
	hit(count);
	pthread_join(start(latecomer, dlopen("libm.so.6", RTLD_NOW)), NULL);
}

int main(int argc, char **argv)
{
	if (argc != 3 ||
	    mmap((void *)WATCHED, 4096, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0) == MAP_FAILED)
		return 2;
	count = strtol(argv[2], NULL, 10);
	sched_getaffinity(0, sizeof(allowed), &allowed);
	if (strcmp(argv[1], "family") == 0)
		family();
	else if (strcmp(argv[1], "churn") == 0)
		churn();
	else if (strcmp(argv[1], "flood") == 0)
		flood();
	else
		hit(count);
	return 0;
}
