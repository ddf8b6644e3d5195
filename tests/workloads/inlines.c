/* inlines MS: spends MS of CPU time in main > host > middle > inner, the last two inlined. */
#include <stdlib.h>

#include "spin.h"

#define INLINED static inline __attribute__((always_inline))

static volatile unsigned int sink;

INLINED void inner(void)
{
	for (int turn = 0; turn < 100000; turn++)
		sink = sink * 31 + turn;
}

INLINED void middle(void)
{
	inner();
	sink = 0;
}

NAMED static void host(long ms)
{
	for (long end = thread_cpu_us() + ms * 1000; thread_cpu_us() < end;)
		middle();
}

int main(int argc, char **argv)
{
	host(argc > 1 ? strtol(argv[1], NULL, 10) : 500);
	return 0;
}
