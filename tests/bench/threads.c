/* threads COUNT: that many threads, all alive at once, each of which computes for 3 ms. */
#include <pthread.h>
#include <stdlib.h>

#include "tests/workloads/spin.h"

static void *work(void *barrier)
{
	pthread_barrier_wait(barrier);
	spin_ms(3);
	return NULL;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	static pthread_barrier_t barrier;
	pthread_t thread;

	pthread_barrier_init(&barrier, NULL, count);
	for (long i = 0; i < count; i++) {
		if (pthread_create(&thread, NULL, work, &barrier) != 0)
			return 1;
	}
	pthread_exit(NULL);
}
