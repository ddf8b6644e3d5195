/* naps COUNT US: sleeps COUNT times for US microseconds, in nap(). */
#include <stdlib.h>

#include "spin.h"

NAMED static void nap(long us)
{
	nanosleep(&(struct timespec){ us / 1000000, us % 1000000 * 1000 }, NULL);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
		nap(strtol(argv[2], NULL, 10));
	return 0;
}
