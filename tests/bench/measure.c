/*
 * measure RUNS COMMAND...: runs the command with its output into a pipe that is read and discarded.
 * Prints the medians of: wall ms, CPU ms with children, CPU ms without them, and peak MB.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/base.h"

enum { WALL, CPU, OWN_CPU, MEMORY, FIGURES, MAX_RUNS = 99 };

static double timeval_ms(struct timeval time)
{
	return time.tv_sec * 1e3 + time.tv_usec / 1e3;
}

/* A process's CPU clock can be read until it is reaped. */
static double own_cpu_ms(pid_t pid)
{
	struct timespec used = { 0 };
	clockid_t clock;
	siginfo_t info;

	waitid(P_PID, pid, &info, WEXITED | WNOWAIT);
	if (clock_getcpuclockid(pid, &clock) == 0)
		clock_gettime(clock, &used);
	return used.tv_sec * 1e3 + used.tv_nsec / 1e6;
}

static bool run_once(char **command, double figures[FIGURES][MAX_RUNS], int run)
{
	static char discarded[128 * KIB];
	u64 start_ns = now_ns();
	struct rusage usage;
	int ends[2], status;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return false;

	pid_t pid = fork();

	if (!pid) {
		dup2(ends[1], STDOUT_FILENO);
		execvp(command[0], command);
		perror(command[0]);
		_exit(127);
	}
	close(ends[1]);
	while (read(ends[0], discarded, sizeof(discarded)) > 0)
		continue;
	close(ends[0]);
	figures[OWN_CPU][run] = own_cpu_ms(pid);
	if (wait4(pid, &status, 0, &usage) < 0)
		return false;
	figures[WALL][run] = (now_ns() - start_ns) / 1e6;
	figures[CPU][run] = timeval_ms(usage.ru_utime) + timeval_ms(usage.ru_stime);
	figures[MEMORY][run] = usage.ru_maxrss * 1024 / 1e6;
	return status == 0;
}

static int compare_doubles(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

int main(int argc, char **argv)
{
	static double figures[FIGURES][MAX_RUNS];
	int runs = argc > 2 ? (int)strtol(argv[1], NULL, 10) : 0;

	if (runs < 1 || runs > MAX_RUNS) {
		fputs("usage: measure RUNS COMMAND...\n", stderr);
		return 2;
	}
	for (int run = 0; run < runs; run++) {
		if (!run_once(argv + 2, figures, run))
			return 1;
	}
	for (int figure = 0; figure < FIGURES; figure++) {
		qsort(figures[figure], runs, sizeof(double), compare_doubles);
		printf("%.2f%c", figures[figure][runs / 2], figure + 1 < FIGURES ? ' ' : '\n');
	}
	return 0;
}
