#include "lib/capture/proc.h"

#include <dirent.h>

#include "lib/base/file.h"

static void list_numbered(const char *path, int_vec *numbers)
{
	DIR *directory = opendir(path);

	if (!directory)
		return;
	for (struct dirent *entry; (entry = readdir(directory));) {
		int number = (int)strtol(entry->d_name, NULL, 10);

		if (number > 0)
			vec_push(numbers, number);
	}
	closedir(directory);
}

void proc_list_processes(int_vec *pids)
{
	list_numbered("/proc", pids);
}

void proc_list_threads(int pid, int_vec *tids)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);

	list_numbered(path, tids);
}

/* What follows a label in a status file. Names cannot pass for labels: newlines are escaped. */
static const char *status_value(const char *status, const char *label)
{
	const char *line = status ? strstr(status, label) : NULL;

	return line ? line + strlen(label) : "";
}

static bool status_runs(const char *status)
{
	return status && !strchr("ZX", *status_value(status, "\nState:\t"));
}

int proc_process_of(int tid)
{
	AUTO_FREE char *status = file_read_text("/proc/%d/status", tid);

	return (int)strtol(status_value(status, "\nTgid:"), NULL, 10);
}

bool proc_thread_runs(int tid)
{
	AUTO_FREE char *status = file_read_text("/proc/%d/status", tid);

	return status_runs(status);
}

bool proc_process_runs(int pid)
{
	AUTO_FREE char *status = file_read_text("/proc/%d/status", pid);

	return status_runs(status) || strtol(status_value(status, "\nThreads:"), NULL, 10) > 1;
}
