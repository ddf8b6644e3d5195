#include "lib/symbol/spread.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#define HELPER_LIMIT 7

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

void spread(void (*job)(void *context, size_t index), void *context, size_t count)
{
	struct jobs jobs = { job, context, count, 0 };
	pthread_t helpers[HELPER_LIMIT];
	size_t started = 0, threads = 1;
	cpu_set_t cpus;

	if (count > 1 && sched_getaffinity(0, sizeof(cpus), &cpus) == 0)
		threads = MIN(count, (size_t)CPU_COUNT(&cpus));
	while (started < HELPER_LIMIT && started + 1 < threads &&
	       pthread_create(&helpers[started], NULL, work, &jobs) == 0)
		started++;
	work(&jobs);
	while (started)
		pthread_join(helpers[--started], NULL);
}
