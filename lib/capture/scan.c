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

static void add_mapping(void *context, const struct mapped_file *found)
{
	const struct scan *scan = context;
	struct mapped_file mapped = *found;

	mapped.time_ns = scan->time_ns;
	if (mapped.executable || scan->data)
		decoder_add_mapping(scan->decoder, &mapped);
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
	proc_each_mapping(pid, add_mapping, (void *)scan);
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
