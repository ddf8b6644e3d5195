/*
 * USDT probes with semaphores, and a function for uprobes. Prints how often it built the payload
 * of each probe, which it does only while the probe is on.
 *
 *	probes N          N rounds of work
 *	probes N family   N in each of: itself, a thread, a child, a program that a child runs
 *	probes N storm    children that start threads, trade the CPU with them, and then do N rounds
 *	probes N timed    prints the CPU time of a round
 *	probes N serve    N rounds and a report for each line of input; "family" as above
 */
#define _SDT_HAS_SEMAPHORES 1
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SEMAPHORE __attribute__((section(".probes"))) volatile unsigned short

SEMAPHORE demo_tick_semaphore, demo_costly_semaphore, demo_kinds_semaphore, demo_twice_semaphore;

int limits[4] = { 10, 20, 30, 40 };
double ratio = 2.5;
static long rounds, ticks_built, costly_built;
static char **arguments;

__attribute__((noinline)) long step(long round, long negated)
{
	if (demo_tick_semaphore) {
		__atomic_fetch_add(&ticks_built, 1, __ATOMIC_RELAXED);
		STAP_PROBE2(demo, tick, round, (int)negated);
	}
	if (demo_costly_semaphore) {
		__atomic_fetch_add(&costly_built, 1, __ATOMIC_RELAXED);
		STAP_PROBE1(demo, costly, round);
	}
	return round + negated;
}

/* Arguments that are constants, narrow, in a variable and in an array. */
__attribute__((noinline)) void show_kinds(const int *table, long index, signed char small)
{
	STAP_PROBE6(demo, kinds, -7, small, (unsigned char)small, limits[2], table[index], ratio);
	STAP_PROBE1(demo, twice, index);
	STAP_PROBE1(demo, twice, 99);
}

__attribute__((noinline)) void *work(void *unused)
{
	/* Through a pointer, so that the compiler keeps the calling convention. */
	long (*volatile call)(long, long) = step;

	for (long round = 0; round < rounds; round++)
		call(round, -round);
	return unused;
}

static void *yield(void *unused)
{
	for (int i = 0; i < 5; i++)
		sched_yield();
	return unused;
}

static void in_thread(void *(*run)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, NULL) != 0)
		abort();
	yield(NULL);
	pthread_join(thread, NULL);
}

static void in_child(void (*run)(void))
{
	int status = 0;
	pid_t child = fork();

	if (child == 0) {
		run();
		_exit(0);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0 || status)
		abort();
}

static void just_work(void)
{
	work(NULL);
}

static void run_again(void)
{
	if (freopen("/dev/null", "w", stdout))
		execl("/proc/self/exe", arguments[0], arguments[1], NULL);
	abort();
}

static void work_after_threads(void)
{
	for (int i = 0; i < 3; i++)
		in_thread(yield);
	work(NULL);
}

static void run(const char *mode)
{
	if (strcmp(mode, "storm") == 0) {
		for (int i = 0; i < 20; i++)
			in_child(work_after_threads);
		return;
	}

	clock_t start = clock();

	work(NULL);
	if (strcmp(mode, "timed") == 0)
		printf("ns %.1f\n",
		       (double)(clock() - start) * 1e9 / CLOCKS_PER_SEC / (double)rounds);
	if (strcmp(mode, "family") == 0) {
		in_thread(work);
		in_child(just_work);
		in_child(run_again);
	}
	printf("tick %ld costly %ld\n", ticks_built, costly_built);
	fflush(stdout);
	ticks_built = costly_built = 0;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 2 ? argv[2] : "";
	volatile long index = 3, small = -2;
	char line[64];

	arguments = argv;
	rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	limits[0] = argc;
	show_kinds(limits, index, (signed char)small);
	if (strcmp(mode, "serve") != 0)
		run(mode);
	else
		while (scanf("%63s", line) == 1)
			run(line);
	return 0;
}
