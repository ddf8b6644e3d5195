#include "lib/base/spread.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

struct jobs {
	void (*job)(void *context, size_t index);
	void *context;
	size_t count;
	atomic_size_t next;
};

static void *work(void *argument)
{
	struct jobs *jobs = argument;

	for (size_t index; (index = jobs->next++) < jobs->count;)
		jobs->job(jobs->context, index);
	return NULL;
}

static size_t cores(void)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

size_t spread_threads(void)
{
	const char *given = getenv("TRC_THREADS");
	size_t threads = given ? strtoul(given, NULL, 10) : cores() / 4;

	return threads ? MIN(threads, (size_t)SPREAD_MAX_THREADS) : 1;
}

void spread(void (*job)(void *context, size_t index), void *context, size_t count)
{
	struct jobs jobs = { job, context, count, 0 };
	pthread_t helpers[SPREAD_MAX_THREADS - 1];
	size_t started = 0, threads = count > 1 ? MIN(count, cores()) : 1;

	while (started < ARRAY_SIZE(helpers) && started + 1 < threads &&
	       pthread_create(&helpers[started], NULL, work, &jobs) == 0)
		started++;
	work(&jobs);
	while (started)
		pthread_join(helpers[--started], NULL);
}
