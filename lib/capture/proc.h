/* What /proc says of tasks. A task may end at any moment, so none of this fails. */
#pragma once

#include "lib/base/vec.h"
#include "lib/symbol/search.h"

/* Both append. */
void proc_list_processes(int_vec *pids);
void proc_list_threads(int pid, int_vec *tids);

/* The process that a thread belongs to, or 0 if there is no such thread. */
int proc_process_of(int tid);
/* False for a zombie. A process runs while any of its threads does. */
bool proc_thread_runs(int tid);
bool proc_process_runs(int pid);

struct proc_stat {
	char state; /* R, S, D and so on */
	int parent;
	bool exiting;
	u64 start_ns; /* on the clock of now_ns(), rounded down to a tick */
};

bool proc_read_stat(int tid, struct proc_stat *stat);

typedef void mapping_visitor(void *context, const struct mapped_file *mapped);
/* Visits each of a process's mappings, with a time of 0. Memory in no file is "//anon". */
void proc_each_mapping(int pid, mapping_visitor *visit, void *context);
