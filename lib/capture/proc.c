#include "lib/capture/proc.h"

#include <dirent.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/status.h"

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

static bool status_runs(const char *status)
{
	return status && !strchr("ZX", *status_value(status, "State"));
}

int proc_process_of(int tid)
{
	AUTO_FREE char *status = status_read(tid);

	return (int)status_number(status, "Tgid", 0);
}

bool proc_thread_runs(int tid)
{
	AUTO_FREE char *status = status_read(tid);

	return status_runs(status);
}

bool proc_process_runs(int pid)
{
	AUTO_FREE char *status = status_read(pid);

	return status_runs(status) || status_number(status, "Threads", 0) > 1;
}

bool proc_read_stat(int tid, struct proc_stat *stat)
{
	/* Numbered as in proc(5). */
	enum { STATE = 3, PARENT = 4, FLAGS = 9, START_TIME = 22, PF_EXITING = 4 };
	AUTO_FREE char *text = file_read_text("/proc/%d/task/%d/stat", tid, tid);
	char *at = text ? strrchr(text, ')') : NULL;
	u64 fields[START_TIME + 1];
	struct timespec boot;

	if (!at)
		return false;
	stat->state = at[2];
	at += strlen(") R");
	for (int field = STATE + 1; field <= START_TIME; field++)
		fields[field] = strtoull(at, &at, 10);
	clock_gettime(CLOCK_BOOTTIME, &boot);

	u64 age_ns = boot.tv_sec * NS_PER_SEC + boot.tv_nsec -
		     fields[START_TIME] * (NS_PER_SEC / sysconf(_SC_CLK_TCK));
	u64 now = now_ns();

	stat->parent = (int)fields[PARENT];
	stat->exiting = fields[FLAGS] & PF_EXITING;
	stat->start_ns = now - MIN(now, age_ns);
	return true;
}

/* /proc writes a newline in a path as \012, and escapes nothing else. */
static void restore_newlines(char *path)
{
	for (char *at = path; (at = strstr(at, "\\012")); at++) {
		*at = '\n';
		memmove(at + 1, at + 4, strlen(at + 4) + 1);
	}
}

/* "START-END PERMS OFFSET MAJOR:MINOR INODE PATH" */
static struct mapped_file parse_mapping(int pid, char *line)
{
	struct mapped_file mapped = { .pid = pid };
	char *at = line;

	mapped.start = strtoull(at, &at, 16);
	mapped.size = strtoull(at + 1, &at, 16) - mapped.start;
	mapped.executable = at[3] == 'x';
	mapped.file_offset = strtoull(at + 5, &at, 16);
	mapped.major = strtoul(at, &at, 16);
	mapped.minor = strtoul(at + 1, &at, 16);
	mapped.inode = strtoull(at, &at, 10);
	at += strspn(at, " ");
	at[strcspn(at, "\n")] = '\0';
	restore_newlines(at);
	mapped.path = *at && !starts_with(at, "[anon:") ? at : "//anon";
	return mapped;
}

/* Returns whether the thread has any. */
static bool visit_mappings(int pid, int tid, mapping_visitor *visit, void *context)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/maps", pid, tid);
	FILE *maps = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	bool found = false;

	if (!maps)
		return false;
	for (; getline(&line, &capacity, maps) > 0; found = true) {
		struct mapped_file mapped = parse_mapping(pid, line);

		visit(context, &mapped);
	}
	fclose(maps);
	return found;
}

void proc_each_mapping(int pid, mapping_visitor *visit, void *context)
{
	AUTO_VEC int_vec tids = { 0 };

	if (visit_mappings(pid, pid, visit, context))
		return;
	/* A main thread that has exited shows none. */
	proc_list_threads(pid, &tids);
	vec_for_each(tid, &tids) {
		if (*tid != pid && visit_mappings(pid, *tid, visit, context))
			return;
	}
}
