#include "lib/symbol/regular.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#define DELETED " (deleted)"

int regular_open(int directory, const char *path, int flags, struct stat *status)
{
	AUTO_CLOSE int place = openat(directory, path, O_PATH | O_CLOEXEC | flags);
	char link[32];

	if (place < 0 || fstat(place, status))
		return -1;
	if (!S_ISREG(status->st_mode)) {
		errno = ENXIO;
		return -1;
	}
	/* Through the descriptor, since the path may lead elsewhere by now. */
	snprintf(link, sizeof(link), "/proc/self/fd/%d", place);
	return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

char *mapping_path(const struct mapped_file *mapped)
{
	size_t suffix = ends_with(mapped->path, DELETED) ? strlen(DELETED) : 0;

	return xstrndup(mapped->path, strlen(mapped->path) - suffix);
}

/* Whether `link` is one of /proc's, to the file that was at `path` or still is. */
static bool leads_to(const char *link, const char *path)
{
	char target[PATH_MAX + sizeof(DELETED)] = "";

	if (readlink(link, target, sizeof(target) - 1) < 0 || !starts_with(target, path))
		return false;
	return !target[strlen(path)] || strcmp(target + strlen(path), DELETED) == 0;
}

bool mapping_is_anonymous(const struct mapped_file *mapped)
{
	static const char *const prefixes[] = { "//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
						"[anon",  "[stack",    "[heap]" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (starts_with(mapped->path, prefixes[i]))
			return true;
	}
	return !*mapped->path;
}

int mapping_open(const struct mapped_file *mapped, file_test *test, void *context)
{
	AUTO_FREE char *path = mapping_path(mapped);
	AUTO_FREE char *by_range = xasprintf("/proc/%d/map_files/%llx-%llx", mapped->pid,
					     mapped->start, mapped->start + mapped->size);
	AUTO_FREE char *in_root = xasprintf("/proc/%d/root%s", mapped->pid, path);
	/* map_files needs privileges. Without them, only this reaches a deleted program. */
	AUTO_FREE char *program = xasprintf("/proc/%d/exe", mapped->pid);
	const char *ways[] = { by_range, in_root, program, path };
	int reason = ENOENT;

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		struct stat status;
		AUTO_CLOSE int fd = regular_open(AT_FDCWD, ways[i], 0, &status);

		if (fd >= 0 && test(context, fd, &status, leads_to(ways[i], path)))
			return MOVE_FD(fd);
		if (ways[i] == path)
			reason = fd >= 0 ? ESTALE : errno;
	}
	errno = reason;
	return -1;
}

bool mapping_has_inode(const struct mapped_file *mapped, int fd, const struct stat *status,
		       bool held)
{
	struct statfs filesystem;
	long generation = 0;

	if (fstatfs(fd, &filesystem))
		return false;

	/* On these, the kernel announces the device of another layer or volume than stat() does. */
	bool overlay = filesystem.f_type == OVERLAYFS_SUPER_MAGIC;
	bool layered = overlay || (u32)filesystem.f_type == BTRFS_SUPER_MAGIC;

	if (!layered && status->st_dev != makedev(mapped->major, mapped->minor))
		return false;
	/*
	 * overlayfs keeps its layer in the high bits, and the old number after copying a file up.
	 */
	if (overlay)
		return held || (u32)status->st_ino == (u32)mapped->inode;
	if (status->st_ino != mapped->inode)
		return false;
	return !mapped->inode_generation || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
	       (u32)generation == (u32)mapped->inode_generation;
}

u64 file_time_ns(struct timespec date)
{
	struct timespec today;

	clock_gettime(CLOCK_REALTIME, &today);

	u64 now = now_ns(), age_ns = timespec_ns(today) - timespec_ns(date);

	return age_ns < now ? now - age_ns : 0;
}
