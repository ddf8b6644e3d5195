/*
 * bpf_cost FAULTS: run under a profiler, takes that many page faults, and prints the nanoseconds
 * that the profiler's perf-event programs ran for each time, by the kernel's statistics.
 */
#include <glob.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE = 4096 };

static long long number_after(const char *text, const char *key)
{
	const char *at = strstr(text, key);

	return at ? strtoll(at + strlen(key), NULL, 10) : 0;
}

static void add_statistics(const char *path, long long *ns, long long *runs)
{
	FILE *file = fopen(path, "re");
	char text[4096] = "";

	if (!file)
		return;
	if (fread(text, 1, sizeof(text) - 1, file) &&
	    number_after(text, "prog_type:") == BPF_PROG_TYPE_PERF_EVENT) {
		*ns += number_after(text, "run_time_ns:");
		*runs += number_after(text, "run_cnt:");
	}
	fclose(file);
}

int main(int argc, char **argv)
{
	union bpf_attr attr = { .enable_stats.type = BPF_STATS_RUN_TIME };
	int statistics = syscall(SYS_bpf, BPF_ENABLE_STATS, &attr, sizeof(attr.enable_stats));
	char *page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), pattern[64];
	long long ns = 0, runs = 0;
	glob_t descriptors;

	if (statistics < 0 || page == MAP_FAILED) {
		perror("bpf_cost");
		return 1;
	}
	for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 100000; left > 0; left--) {
		(void)*(volatile char *)page;
		madvise(page, PAGE, MADV_DONTNEED);
	}
	close(statistics);

	snprintf(pattern, sizeof(pattern), "/proc/%d/fdinfo/*", getppid());
	glob(pattern, 0, NULL, &descriptors);
	for (size_t i = 0; i < descriptors.gl_pathc; i++)
		add_statistics(descriptors.gl_pathv[i], &ns, &runs);
	globfree(&descriptors);
	if (!runs) {
		fputs("bpf_cost: no program of the parent's ran\n", stderr);
		return 1;
	}
	printf("%.1f\n", (double)ns / (double)runs);
	return 0;
}
