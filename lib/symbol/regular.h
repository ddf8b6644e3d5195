/*
 * Opens paths that a traced program chose. Only a regular file is ever opened: never a device, and
 * never a FIFO, which would block.
 */
#pragma once

#include <sys/stat.h>

#include "lib/symbol/search.h"

/* `flags` is 0 or O_NOFOLLOW. Returns -1 with errno set: ENXIO if it is not a regular file. */
int regular_open(int directory, const char *path, int flags, struct stat *status);

/* Decides whether an open file is the one wanted. `held`: the process has it mapped under that
 * name. */
typedef bool file_test(void *context, int fd, const struct stat *status, bool held);

/*
 * Tries each way to the file behind a mapping of a running process, and returns the first that
 * passes the test. Otherwise -1, with ESTALE in errno if only other files were found.
 */
int mapping_open(const struct mapped_file *mapped, file_test *test, void *context);
/* Whether the file has the device, inode and generation that were announced. */
bool mapping_has_inode(const struct mapped_file *mapped, int fd, const struct stat *status,
		       bool held);
bool mapping_is_anonymous(const struct mapped_file *mapped);
/* The path without " (deleted)", to be freed. */
char *mapping_path(const struct mapped_file *mapped);

static inline u64 timespec_ns(struct timespec time)
{
	return time.tv_sec * NS_PER_SEC + time.tv_nsec;
}

/* A file's time on the samples' clock; 0 if it is before the boot or in the future. */
u64 file_time_ns(struct timespec date);
