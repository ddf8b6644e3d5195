/*
 * shares MS: spends MS of CPU time, as main > outer > heavy (60%), main > outer > light (30%) and
 * main > alone (10%).
 */
#include <stdlib.h>

#include "spin.h"

NAMED static void heavy(long ms)
{
	spin_ms(ms);
}

NAMED static void light(long ms)
{
	spin_ms(ms);
}

NAMED static void alone(long ms)
{
	spin_ms(ms);
}

NAMED static void outer(long ms)
{
	heavy(ms * 6 / 10);
	light(ms * 3 / 10);
}

int main(int argc, char **argv)
{
	long ms = argc > 1 ? strtol(argv[1], NULL, 10) : 500;

	outer(ms);
	alone(ms / 10);
	return 0;
}
