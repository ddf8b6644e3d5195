#include "format/export/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A perf.data may be a directory, all of whose data files are input. */
static bool is_input(const char *path, const struct stat *target, const char *input)
{
	AUTO_FREE char *copy = xstrdup(path);
	struct stat source, directory;

	if ((strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &source) : stat(input, &source)) < 0)
		return false;
	if (!S_ISDIR(source.st_mode))
		return same_file(target, &source);
	return starts_with(path_basename(path), "data") && stat(dirname(copy), &directory) == 0 &&
	       same_file(&directory, &source);
}

static bool old_is_input(const char *path, const char *const *inputs, size_t input_count)
{
	AUTO_FREE char *old = xasprintf("%s.old", path);
	struct stat target;

	for (size_t i = 0; i < input_count; i++) {
		if (stat(old, &target) == 0 && is_input(old, &target, inputs[i]))
			return true;
	}
	return false;
}

/* Without a name, the file vanishes however the process ends. Not all file systems allow that. */
static int open_temporary(struct destination *to)
{
	AUTO_FREE char *copy = xstrdup(to->path);
	const char *directory = dirname(copy);
	int fd = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);

	if (fd >= 0 || errno != EOPNOTSUPP)
		return fd;

	AUTO_FREE char *name = xasprintf("%s/.trc-XXXXXX", directory);

	fd = mkostemp(name, O_CLOEXEC);
	if (fd >= 0)
		to->temporary = MOVE(name);
	return fd;
}

struct error *destination_open(struct destination *to, const char *path, bool binary,
			       const char *const *inputs, size_t input_count)
{
	struct stat target, standard;
	bool has_standard = fstat(STDOUT_FILENO, &standard) == 0;
	bool dash = strcmp(path, "-") == 0;
	bool exists = (dash ? fstat(STDOUT_FILENO, &target) : stat(path, &target)) == 0;

	to->out.name = dash ? "standard output" : path;
	for (size_t i = 0; exists && S_ISREG(target.st_mode) && i < input_count; i++) {
		if (is_input(path, &target, inputs[i]))
			return error_usage("%s is an input; name another file with -o",
					   to->out.name);
	}
	if (dash || (exists && has_standard && same_file(&target, &standard))) {
		to->out.fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	} else if (exists && !S_ISREG(target.st_mode)) {
		to->out.fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	} else if (exists && access(path, W_OK) < 0) {
		to->out.fd = -1;
	} else {
		to->path = exists ? realpath(path, NULL) : xstrdup(path);
		to->out.fd = to->path ? open_temporary(to) : -1;
	}
	if (to->out.fd < 0)
		return error_errno("cannot write %s", to->out.name);
	to->opened = true;
	to->old_is_input = to->path && old_is_input(to->path, inputs, input_count);
	if (binary && isatty(to->out.fd))
		return error_usage("this format is not for a terminal; name a file with -o");
	return NULL;
}

struct error *destination_gzip(struct destination *to)
{
	to->gzip = gzdopen(fcntl(to->out.fd, F_DUPFD_CLOEXEC, 0), "wb1");
	return to->gzip ? NULL : error_errno("cannot compress %s", to->out.name);
}

struct error *destination_flush(struct destination *to)
{
	struct buf *buf = &to->out.buf;

	if (!to->gzip)
		return out_flush(&to->out);
	if (gzfwrite(buf->data, 1, buf->size, to->gzip) != buf->size)
		return error_errno("cannot write %s", to->out.name);
	buf->size = 0;
	return NULL;
}

/* A link cannot replace a file, so this gives it a name of its own, for rename(). */
static bool name_temporary(struct destination *to)
{
	AUTO_FREE char *copy = xstrdup(to->path);
	AUTO_FREE char *self = xasprintf("/proc/self/fd/%d", to->out.fd);
	AUTO_FREE char *name = xasprintf("%s/.trc-%d-%llx", dirname(copy), getpid(), now_ns());

	if (linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW) < 0)
		return false;
	to->temporary = MOVE(name);
	return true;
}

static bool replace(const struct destination *to)
{
	AUTO_FREE char *old = xasprintf("%s.old", to->path);

	if (to->keep_old && !to->old_is_input && rename(to->path, old) < 0 && errno != ENOENT)
		return false;
	return rename(to->temporary, to->path) == 0;
}

struct error *destination_commit(struct destination *to)
{
	TRY(destination_flush(to));
	if ((to->gzip && gzclose(MOVE(to->gzip)) != Z_OK) ||
	    (to->path && !to->temporary && !name_temporary(to)) || close(MOVE_FD(to->out.fd)) < 0 ||
	    (to->path && !replace(to)))
		return error_errno("cannot write %s", to->out.name);
	free(MOVE(to->temporary));
	return NULL;
}

void destination_release(struct destination *to)
{
	if (to->gzip)
		gzclose(to->gzip);
	if (to->opened)
		close_cleanup(&to->out.fd);
	if (to->temporary)
		unlink(to->temporary);
	free(to->temporary);
	free(to->path);
	out_release(&to->out);
}
