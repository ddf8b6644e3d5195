#include "lib/capture/workload.h"

#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/file.h"

/* A thread's exit wakes nobody, so a target is also looked at this often. */
#define TARGET_CHECK_NS (200 * NS_PER_MS)

struct workload {
	struct target *target;
	char *program; /* the command's file; NULL without a command */
	VEC(char *) settings; /* NAME=VALUE */
	bool divert_stdout;

	pid_t child; /* 0 before the fork and once it is reaped */
	int gate; /* a byte lets the child exec; it answers with an errno if that fails */
	int status;
	int signals, epoll;
	int_vec pidfds;
	u64 checked_ns;
	int interrupt; /* the signal that ended the run, or 0 */
	bool ended;
};

/* 0, or the errno that exec would give. */
static int check_program(const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0 || eaccess(path, X_OK) != 0)
		return errno;
	return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

static struct error *find_program(const char *name, char **out)
{
	const char *search = getenv("PATH");

	if (strchr(name, '/')) {
		*out = xstrdup(name);
		errno = check_program(name);
		return errno ? error_errno("cannot run %s", name) : NULL;
	}

	AUTO_FREE char *directories = xstrdup(search ? search : "/bin:/usr/bin");

	for (char *rest = directories, *directory; (directory = strsep(&rest, ":"));) {
		AUTO_FREE char *path = xasprintf("%s/%s", *directory ? directory : ".", name);

		if (check_program(path) == 0) {
			*out = MOVE(path);
			return NULL;
		}
	}

	struct error *error = error_new("cannot run %s: command not found", name);

	return check_program(name) == 0 ? error_hint(error, "did you mean ./%s?", name) : error;
}

struct error *workload_new(struct target *target, struct workload **out)
{
	AUTO(workload) struct workload *workload = NEW(struct workload);

	*workload = (struct workload){ .target = target, .gate = -1, .signals = -1, .epoll = -1 };
	if (target->command)
		TRY(find_program(target->command[0], &workload->program));
	*out = MOVE(workload);
	return NULL;
}

void workload_free(struct workload *workload)
{
	if (!workload)
		return;
	if (workload->child) {
		bool held = workload->gate >= 0;

		kill(workload->child, held ? SIGKILL : SIGTERM);
		waitpid(workload->child, NULL, held ? 0 : WNOHANG);
	}
	close_cleanup(&workload->gate);
	close_cleanup(&workload->signals);
	close_cleanup(&workload->epoll);
	vec_for_each(fd, &workload->pidfds)
		close(*fd);
	vec_release(&workload->pidfds);
	vec_for_each(setting, &workload->settings)
		free(*setting);
	vec_release(&workload->settings);
	free(workload->program);
	free(workload);
}

void workload_setenv(struct workload *workload, const char *name, const char *value)
{
	vec_push(&workload->settings, xasprintf("%s=%s", name, value));
}

void workload_divert_stdout(struct workload *workload)
{
	workload->divert_stdout = true;
}

static _Noreturn void run_child(const struct workload *workload, int gate, const sigset_t *mask)
{
	char go;

	vec_for_each(setting, &workload->settings)
		putenv(*setting);
	if (workload->divert_stdout)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	/* The end of the stream means that trc has died. */
	if (read(gate, &go, 1) == 1) {
		sigprocmask(SIG_SETMASK, mask, NULL);
		execvp(workload->program, workload->target->command);
		send(gate, &errno, sizeof(errno), MSG_NOSIGNAL);
	}
	_exit(127);
}

static struct error *fork_child(struct workload *workload, const sigset_t *mask)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return error_errno("cannot make a socket pair");
	workload->gate = ends[0];

	/* If SIGCHLD were ignored, the kernel would discard the command's status. */
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	AUTO_CLOSE int child_end = ends[1];
	pid_t child = fork();

	if (child < 0)
		return error_errno("cannot fork");
	if (child == 0) {
		signal(SIGCHLD, inherited);
		close(workload->gate);
		run_child(workload, child_end, mask);
	}
	workload->child = child;
	if (workload->target->launched)
		vec_push(&workload->target->pids, child);
	return NULL;
}

static struct error *take_signals(struct workload *workload, sigset_t *old_mask)
{
	struct sigaction hangup;
	sigset_t taken;

	sigemptyset(&taken);
	sigaddset(&taken, SIGINT);
	sigaddset(&taken, SIGTERM);
	sigaddset(&taken, SIGUSR2);
	sigaddset(&taken, SIGCHLD);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&taken, SIGHUP);
	sigprocmask(SIG_BLOCK, &taken, old_mask);
	workload->signals = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
	workload->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (epoll_ctl(workload->epoll, EPOLL_CTL_ADD, workload->signals,
		      &(struct epoll_event){ .events = EPOLLIN }) != 0)
		return error_errno("cannot watch for signals");
	return NULL;
}

/* Without these descriptors an exit is only noticed later. */
static void watch_processes(struct workload *workload)
{
	vec_for_each(pid, &workload->target->pids) {
		struct epoll_event once = { .events = EPOLLIN | EPOLLONESHOT, .data.u32 = true };
		int fd = (int)syscall(SYS_pidfd_open, *pid, 0);

		if (fd >= 0) {
			vec_push(&workload->pidfds, fd);
			epoll_ctl(workload->epoll, EPOLL_CTL_ADD, fd, &once);
		}
	}
}

/* Attaching takes a descriptor for each thread, CPU and event. Root may pass the hard limit. */
static void raise_file_limit(void)
{
	rlim_t most = file_read_number(0, "/proc/sys/fs/nr_open");
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
		return;
	if (most <= limit.rlim_max || setrlimit(RLIMIT_NOFILE, &(struct rlimit){ most, most }) != 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

struct error *workload_fork(struct workload *workload)
{
	sigset_t old_mask;

	TRY(take_signals(workload, &old_mask));
	if (workload->program)
		TRY(fork_child(workload, &old_mask));
	raise_file_limit();
	if (!workload->target->launched)
		watch_processes(workload);
	return NULL;
}

struct error *workload_start(struct workload *workload)
{
	AUTO_CLOSE int gate = MOVE_FD(workload->gate);
	int errnum = 0;

	if (gate < 0)
		return NULL;
	if (send(gate, "", 1, MSG_NOSIGNAL) != 1)
		return error_new("%s was killed before it started", workload->program);
	if (TEMP_FAILURE_RETRY(read(gate, &errnum, sizeof(errnum))) <= 0)
		return NULL;
	errno = errnum;
	return error_errno("cannot run %s", workload->program);
}

int workload_fd(const struct workload *workload)
{
	return workload->epoll;
}

static void reap(struct workload *workload)
{
	if (workload->child && waitpid(workload->child, &workload->status, WNOHANG) > 0) {
		workload->child = 0;
		workload->ended = true;
	}
}

/* Returns whether SIGUSR2 was among them. */
static bool read_signals(struct workload *workload)
{
	struct signalfd_siginfo info;
	bool usr2 = false;

	while (read(workload->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGUSR2) {
			usr2 = true;
		} else if (info.ssi_signo == SIGCHLD) {
			reap(workload);
		} else {
			workload->interrupt = (int)info.ssi_signo;
			workload->ended = true;
		}
	}
	return usr2;
}

static void check_target(struct workload *workload, bool now)
{
	if (workload->target->launched ||
	    (!now && now_ns() < workload->checked_ns + TARGET_CHECK_NS))
		return;
	workload->checked_ns = now_ns();
	workload->ended |= !target_is_alive(workload->target);
}

enum workload_news workload_wait(struct workload *workload, u64 deadline_ns)
{
	while (!workload->ended) {
		u64 now = now_ns();
		u64 wait_ns = deadline_ns > now ? MIN(deadline_ns - now, TARGET_CHECK_NS) : 0;
		struct epoll_event ready = { 0 };
		int count = epoll_wait(workload->epoll, &ready, 1,
				       (int)(ALIGN_UP(wait_ns, NS_PER_MS) / NS_PER_MS));
		bool usr2 = count > 0 && read_signals(workload);

		check_target(workload, ready.data.u32);
		if (!workload->ended && (usr2 || now_ns() >= deadline_ns))
			return usr2 ? WORKLOAD_USR2 : WORKLOAD_NOTHING;
	}
	return WORKLOAD_ENDED;
}

int workload_finish(struct workload *workload)
{
	read_signals(workload);
	if (workload->child) {
		kill(workload->child, SIGTERM);
		/* A command that will not end is left alone at the next Ctrl-C. */
		for (workload->ended = false; !workload->ended;) {
			epoll_wait(workload->epoll, &(struct epoll_event){ 0 }, 1, -1);
			read_signals(workload);
		}
		return 0;
	}
	if (WIFEXITED(workload->status))
		return WEXITSTATUS(workload->status);
	return WTERMSIG(workload->status) == workload->interrupt ? 0 :
								   128 + WTERMSIG(workload->status);
}
