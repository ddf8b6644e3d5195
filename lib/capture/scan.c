#include "lib/capture/scan.h"

#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/capture/proc.h"
#include "lib/capture/target.h"

/* /proc writes a newline in a path as \012, and escapes nothing else. */
static void restore_newlines(char *path)
{
	for (char *at = path; (at = strstr(at, "\\012")); at++) {
		*at = '\n';
		memmove(at + 1, at + 4, strlen(at + 4) + 1);
	}
}

/* "START-END PERMS OFFSET MAJOR:MINOR INODE PATH" */
static void scan_mapping(const struct scan *scan, int pid, char *line)
{
	struct mapped_file mapped = { .pid = pid, .time_ns = scan->time_ns };
	char *at = line;

	mapped.start = strtoull(at, &at, 16);
	mapped.size = strtoull(at + 1, &at, 16) - mapped.start;
	mapped.executable = at[3] == 'x';
	if (!mapped.executable && !scan->data)
		return;
	mapped.file_offset = strtoull(at + 5, &at, 16);
	mapped.major = strtoul(at, &at, 16);
	mapped.minor = strtoul(at + 1, &at, 16);
	mapped.inode = strtoull(at, &at, 10);
	at += strspn(at, " ");
	at[strcspn(at, "\n")] = '\0';
	restore_newlines(at);
	mapped.path = *at && !starts_with(at, "[anon:") ? at : "//anon";
	decoder_add_mapping(scan->decoder, &mapped);
}

/* Returns whether the thread has any. */
static bool scan_mappings(const struct scan *scan, int pid, int tid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/maps", pid, tid);
	FILE *maps = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	bool found = false;

	if (!maps)
		return false;
	for (; getline(&line, &capacity, maps) > 0; found = true)
		scan_mapping(scan, pid, line);
	fclose(maps);
	return found;
}

void scan_process(const struct scan *scan, int pid)
{
	AUTO_VEC int_vec tids = { 0 };

	proc_list_threads(pid, &tids);
	vec_for_each(tid, &tids) {
		AUTO_FREE char *comm = file_read_text("/proc/%d/task/%d/comm", pid, *tid);

		if (comm)
			decoder_add_thread(scan->decoder, scan->time_ns, pid, *tid, comm);
	}
	/* A main thread that has exited shows none. */
	vec_for_each(tid, &tids) {
		if (scan_mappings(scan, pid, *tid))
			break;
	}
}

void scan_system(const struct scan *scan)
{
	AUTO_VEC int_vec pids = { 0 };

	proc_list_processes(&pids);
	vec_for_each(pid, &pids)
		scan_process(scan, *pid);
}

void scan_cgroups(struct decoder *decoder)
{
	AUTO_FREE char *root = cgroup_root();
	FTS *tree = root ? fts_open((char *[]){ root, NULL },
				    FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL) :
			   NULL;

	if (!tree)
		return;
	for (FTSENT *entry; (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_D)
			decoder_add_cgroup(decoder, entry->fts_ino,
					   entry->fts_level ? entry->fts_path + strlen(root) : "/");
	}
	fts_close(tree);
}

/* Reads only the first CPU's lines: the kernel is slow to write them. */
static void scan_cpu_model(struct recording *recording)
{
	FILE *info = fopen("/proc/cpuinfo", "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	if (!info)
		return;
	while (getline(&line, &capacity, info) > 1) {
		char *colon = strchr(line, ':');

		if (colon && starts_with(line, "model name"))
			recording_set_info(recording, INFO_CPU, text_trim(colon + 1));
	}
	fclose(info);
}

void scan_machine(struct recording *recording)
{
	AUTO_FREE char *cpus = xasprintf("%ld", sysconf(_SC_NPROCESSORS_ONLN));
	struct utsname names;

	uname(&names);
	recording_set_info(recording, INFO_HOST, names.nodename);
	recording_set_info(recording, INFO_KERNEL, names.release);
	recording_set_info(recording, INFO_ARCH, names.machine);
	recording_set_info(recording, INFO_CPUS, cpus);
	scan_cpu_model(recording);
}
