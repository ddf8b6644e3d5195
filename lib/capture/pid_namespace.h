/* Samples have pids of trc's own namespace; BPF helpers and tracepoints have the initial one's. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#define INITIAL_PID_NAMESPACE_INODE 0xeffffffcU

static inline bool in_initial_pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) == 0 &&
	       status.st_ino == INITIAL_PID_NAMESPACE_INODE;
}
