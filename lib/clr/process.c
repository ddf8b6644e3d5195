#include "lib/clr/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/base/status.h"
#include "lib/capture/proc.h"
#include "lib/clr/ipc.h"
#include "lib/event/directory.h"

enum { MAX_PROC_FILE = 64 << 20 };

static bool read_proc_file(int pid, const char *name, struct buf *out)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd >= 0 && fd_read_all(fd, out, MAX_PROC_FILE);
}

char *clr_process_variable(int pid, const char *name)
{
	AUTO_RELEASE(buf) struct buf all = { 0 };

	if (!read_proc_file(pid, "environ", &all))
		return NULL;
	for (const char *at = buf_cstr(&all); at < all.data + all.size; at += strlen(at) + 1)
		if (starts_with(at, name) && at[strlen(name)] == '=' && at[strlen(name) + 1])
			return xstrdup(at + strlen(name) + 1);
	return NULL;
}

/* The directory that a variable names, or /tmp, as the process sees it. No link leads out. */
static int open_directory(int pid, const char *variable)
{
	AUTO_FREE char *value = clr_process_variable(pid, variable);
	AUTO_FREE char *start =
		xasprintf("/proc/%d/%s", pid, !value || *value == '/' ? "root" : "cwd");
	AUTO_CLOSE int root = open(start, O_PATH | O_CLOEXEC);
	struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT };

	/* A program with file capabilities hides both from its user. Most likely it has trc's. */
	if (root < 0)
		return open(getenv(variable) ?: "/tmp", (int)how.flags);
	return syscall(SYS_openat2, root, value ?: "/tmp", &how, sizeof(how));
}

void clr_process_init(struct clr_process *process, int pid)
{
	AUTO_FREE char *status = status_read(pid);

	*process = (struct clr_process){
		.pid = pid,
		.inner_pid = status_last_number(status, "NSpid", pid),
		.uid = status_number(status, "Uid", 0),
		.gid = status_number(status, "Gid", 0),
		.socket_file = -1,
		.jit_directory = open_directory(pid, "DOTNET_PerfMapJitDumpPath"),
	};
}

void clr_process_release(struct clr_process *process)
{
	close_cleanup(&process->socket_file);
	close_cleanup(&process->jit_directory);
	u32_map_release(&process->tids);
}

struct error *clr_process_connect(const struct clr_process *process, int *out)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d",
		 process->socket_file);
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0)
		return error_errno("cannot connect to its diagnostics socket");
	if (ipc_peer(fd) != process->pid)
		return error_new("another process listens on its diagnostics socket");
	*out = MOVE_FD(fd);
	return NULL;
}

/* The name also has the process's start time, which is no use across time namespaces. */
bool clr_process_find_socket(struct clr_process *process)
{
	AUTO_FREE char *pattern = xasprintf("dotnet-diagnostic-%d-*-socket", process->inner_pid);
	AUTO_CLOSE int directory = open_directory(process->pid, "TMPDIR");
	AUTO_RELEASE(arena) struct arena arena = { 0 };
	AUTO_VEC name_vec names = { 0 };
	struct stat status;

	directory_match(directory, ".", pattern, &arena, &names);
	vec_for_each(name, &names) {
		process->socket_file = openat(directory, *name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		if (fstat(process->socket_file, &status) == 0 && S_ISSOCK(status.st_mode)) {
			AUTO_CLOSE int fd = -1;
			AUTO(error) struct error *error = clr_process_connect(process, &fd);

			if (!error)
				return true;
		}
		close_cleanup(&process->socket_file);
	}
	return false;
}

void clr_process_survey_threads(struct clr_process *process)
{
	AUTO_VEC int_vec tids = { 0 };

	proc_list_threads(process->pid, &tids);
	vec_for_each(tid, &tids) {
		AUTO_FREE char *status = status_read(*tid);

		*u32_map_slot(&process->tids, status_last_number(status, "NSpid", 0)) = *tid;
	}
}

int clr_process_outer_tid(struct clr_process *process, u64 inner_tid)
{
	if (likely(process->inner_pid == process->pid))
		return (int)inner_tid;
	if (!u32_map_find(&process->tids, inner_tid))
		clr_process_survey_threads(process);
	return (int)*u32_map_slot(&process->tids, inner_tid) ?: -1;
}

bool clr_process_names_its_code(const struct clr_process *process)
{
	AUTO_FREE char *setting =
		clr_process_variable(process->pid, "DOTNET_PerfMapEnabled") ?:
			clr_process_variable(process->pid, "COMPlus_PerfMapEnabled");
	AUTO_FREE char *jitdump = xasprintf("/jit-%d.dump\n", process->inner_pid);
	AUTO_RELEASE(buf) struct buf maps = { 0 };

	return (setting && strcmp(setting, "0") != 0) ||
	       (read_proc_file(process->pid, "maps", &maps) && strstr(buf_cstr(&maps), jitdump));
}

void clr_process_remove_names(const struct clr_process *process)
{
	AUTO_FREE char *dump = xasprintf("jit-%d.dump", process->inner_pid);
	AUTO_FREE char *map = xasprintf("perf-%d.map", process->inner_pid);

	unlinkat(process->jit_directory, dump, 0);
	unlinkat(process->jit_directory, map, 0);
}
