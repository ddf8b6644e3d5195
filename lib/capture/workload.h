/*
 * The command that runs while trc traces, and the signals that end a run. The command is forked
 * first and held before its exec, so that everything can be attached before it does anything.
 *
 *	workload_new, workload_fork, (attach), workload_start, workload_wait..., workload_finish
 *
 * Without a command the same calls just watch for signals and for the target's end. Use one
 * thread, and start other threads only after workload_fork(), whose signal mask they need.
 */
#pragma once

#include "lib/capture/target.h"

struct workload;

enum workload_news {
	WORKLOAD_NOTHING,
	WORKLOAD_ENDED, /* the command or the target exited, or SIGINT, SIGTERM or SIGHUP came */
	WORKLOAD_USR2, /* SIGUSR2 came */
};

/* Fails if the command is not a program that can be run. The target must outlive the workload. */
struct error *workload_new(struct target *target, struct workload **out) MUST_USE;
/* A command that was never started is killed; one that still runs gets SIGTERM. */
void workload_free(struct workload *workload);
DEFINE_AUTO(workload)

/* These two come before workload_fork(). */
void workload_setenv(struct workload *workload, const char *name, const char *value);
/* Sends the command's standard output to standard error, for when trc's own is a trace. */
void workload_divert_stdout(struct workload *workload);

/* Forks the command and takes over the signals. Then raises trc's own limit on descriptors. */
struct error *workload_fork(struct workload *workload) MUST_USE;
/* Lets the command exec, and waits until it has. */
struct error *workload_start(struct workload *workload) MUST_USE;

/* Readable when workload_wait() may have news. Ask twice a second besides. */
int workload_fd(const struct workload *workload);
/* Waits for news until now_ns() reaches the deadline: 0 does not wait, UINT64_MAX has no end. */
enum workload_news workload_wait(struct workload *workload, u64 deadline_ns);

/*
 * Ends the command if it still runs, and returns the status for trc to exit with: the command's,
 * 128 + the signal that killed it, or 0 if there is none or trc had to end it.
 */
int workload_finish(struct workload *workload);
