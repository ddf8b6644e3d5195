#include "lib/event/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/event/tracepoint.h"

/* Goes by the mount table, because a look into /sys/kernel/debug/tracing would mount it there. */
static int open_mounted(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	int fd = -1;

	if (!mounts)
		return -1;
	for (struct mntent *entry; fd < 0 && (entry = getmntent(mounts));) {
		if (strcmp(entry->mnt_type, "tracefs") != 0)
			continue;
		fd = open(entry->mnt_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (faccessat(fd, "events", R_OK, AT_EACCESS) != 0)
			close_cleanup(&fd);
	}
	endmntent(mounts);
	return fd;
}

static int open_detached(void)
{
	AUTO_CLOSE int context = fsopen("tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
		return -1;
	return fsmount(context, FSMOUNT_CLOEXEC, 0);
}

struct error *tracefs_open(int *fd)
{
	*fd = open_mounted();
	if (*fd < 0)
		*fd = open_detached();
	if (*fd >= 0)
		return NULL;
	if (errno == ENODEV)
		return error_new("this kernel has no tracepoints (CONFIG_TRACING)");
	return error_hint(error_errno("cannot read the kernel's tracepoints from tracefs"),
			  "Run as root, or have tracefs mounted so that you can read it.");
}

void tracefs_match(int tracefs, const char *system_pattern, const char *name_pattern,
		   struct arena *arena, name_vec *out)
{
	AUTO_VEC name_vec systems = { 0 };

	directory_match(tracefs, "events", system_pattern, arena, &systems);
	vec_for_each(system, &systems) {
		AUTO_FREE char *path = xasprintf("events/%s", *system);
		AUTO_VEC name_vec names = { 0 };

		directory_match(tracefs, path, name_pattern, arena, &names);
		vec_for_each(name, &names) {
			AUTO_FREE char *id = xasprintf("%s/%s/id", path, *name);
			AUTO_FREE char *full_name = xasprintf("%s:%s", *system, *name);

			/* Control files and ftrace's internal records have no id. */
			if (faccessat(tracefs, id, F_OK, AT_EACCESS) == 0)
				vec_push(out, arena_strdup(arena, full_name));
		}
	}
}

struct error *tracefs_describe(int tracefs, const char *name, struct arena *arena,
			       struct event *event)
{
	AUTO_FREE char *system = xstrndup(name, strcspn(name, ":"));
	AUTO_FREE char *path = xasprintf("events/%s/%s/format", system, name + strlen(system) + 1);
	AUTO_CLOSE int fd = openat(tracefs, path, O_RDONLY | O_CLOEXEC);
	AUTO_RELEASE(buf) struct buf text = { 0 };

	if (fd < 0 || !fd_read_all(fd, &text, MIB))
		return error_errno("cannot read %s in tracefs", path);
	return tracepoint_parse_format(system, buf_cstr(&text), arena, event);
}
