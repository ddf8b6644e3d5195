/* Tells a decoder what the kernel's records will not: what was there before they began. */
#pragma once

#include "lib/capture/decoder.h"

struct scan {
	struct decoder *decoder;
	u64 time_ns; /* from when what it finds holds */
	bool data; /* mappings without code are wanted too */
};

/* The names of a process's threads, and its mappings. */
void scan_process(const struct scan *scan, int pid);
void scan_system(const struct scan *scan);
void scan_cgroups(struct decoder *decoder);

/* Sets the recording's host, kernel, architecture and CPUs. */
void scan_machine(struct recording *recording);
