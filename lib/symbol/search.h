/* What every kind of symbol lookup shares. */
#pragma once

#include "lib/model/tables.h"

/* Where to look for the files that a recording names. A zeroed one means the usual places. */
struct search_options {
	const char *symfs; /* a directory that stands for "/" */
	const char *kallsyms; /* a copy of the recorded kernel's /proc/kallsyms */
	bool download; /* from the servers in DEBUGINFOD_URLS; the symbolizer sets it for itself */
	/* For what a perf.data names without a build-id: */
	bool recorded_here; /* its host name and kernel release are this machine's */
	u64 recorded_unix_ns; /* a file that changed after this date is another; 0 if unknown */
};

/* The name lasts until the next call on whatever found it. */
struct found_symbol {
	const char *name; /* not demangled */
	u64 start, size; /* counted like the address or offset that was asked for */
};

/* A mapping as the kernel, /proc or a perf.data announced it. */
struct mapped_file {
	s32 pid;
	u64 time_ns;
	u64 start, size, file_offset;
	const char *path; /* as announced: it may end in " (deleted)" */
	bool executable;
	struct identity identity; /* the build-id, where the record or the perf.data gave one */
	u32 major, minor; /* otherwise these */
	u64 inode, inode_generation;
};
