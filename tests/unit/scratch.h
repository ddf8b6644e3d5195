/*
 * For unit tests that write files: a group's setup and teardown, which give it its own directory.
 */
#pragma once

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "tests/unit/unit.h"

static inline int scratch_enter(void **state)
{
	*state = xasprintf("%s/trc-test.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	return !mkdtemp(*state) || chdir(*state);
}

static inline int scratch_remove(const char *path, UNUSED const struct stat *status,
				 UNUSED int type, UNUSED struct FTW *walk)
{
	return remove(path);
}

static inline int scratch_leave(void **state)
{
	AUTO_FREE char *path = *state;

	return nftw(path, scratch_remove, 8, FTW_DEPTH | FTW_PHYS);
}

/* `mode` is O_TRUNC or O_APPEND. */
static inline void scratch_write(const char *path, int mode, const void *data, size_t size)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0644);

	assert_true(fd_write_all(fd, data, size));
}

static inline void scratch_print(const char *path, int mode, const char *text)
{
	scratch_write(path, mode, text, strlen(text));
}

/* File times move in ticks. After this, a write gets a time later than any before the call. */
static inline void scratch_wait_for_tick(void)
{
	usleep(50000);
}
