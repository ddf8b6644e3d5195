/*
 * names MS NAME...: starts a thread of each name, one after another, that spins for MS in work().
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "spin.h"

static long ms;

NAMED static void work(void)
{
	spin_ms(ms);
}

NAMED static void *run(void *name)
{
	prctl(PR_SET_NAME, name);
	work();
	return NULL;
}

int main(int argc, char **argv)
{
	ms = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	for (int i = 2; i < argc; i++) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, run, argv[i]) != 0)
			return 1;
		pthread_join(thread, NULL);
	}
	return 0;
}
