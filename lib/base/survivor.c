#include "lib/base/survivor.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void survive(const struct survivor *survivor, int lifeline)
{
	int kept = fcntl(survivor->fd, F_DUPFD, 3);
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_NAME, survivor->name);
	dup2(lifeline, 0);
	kept = dup2(kept, 1);
	closefrom(kept < 0 ? 1 : 2);
	/* The directory that trc ran in may be unmounted. */
	if (chdir("/") != 0)
		_exit(1);
	while (read(0, &byte, 1) > 0)
		continue;
	survivor->run(survivor->context, kept);
	_exit(0);
}

/* In a session of its own and as nobody's child, so that what ends trc's job spares it. */
struct error *survivor_start(const struct survivor *survivor, int *lifeline)
{
	int ends[2], status = 0;

	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_errno("cannot make a pipe");
	*lifeline = ends[1];

	AUTO_CLOSE int far_end = ends[0];
	pid_t child = fork();

	if (child == 0) {
		setsid();
		child = fork();
		if (child == 0)
			survive(survivor, far_end);
		_exit(child < 0);
	}
	if (child > 0)
		waitpid(child, &status, 0);
	return child < 0 || status ? error_new("cannot start the process %s", survivor->name) :
				     NULL;
}
