/* A process that holds a .NET runtime, seen from outside its namespaces. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/map.h"

struct clr_process {
	int pid, inner_pid; /* in trc's pid namespace and in its own */
	u32 uid, gid;
	int socket_file; /* an O_PATH descriptor of its diagnostics socket, or -1 */
	int jit_directory; /* where it writes the names of its code, or -1 */
	struct u32_map tids; /* from inner to outer, if they differ */
};

void clr_process_init(struct clr_process *process, int pid);
void clr_process_release(struct clr_process *process);

/* The value of a variable when the process started, to be freed; or NULL. */
char *clr_process_variable(int pid, const char *name);

/* Looks for the socket that this process, and no other, listens on. */
bool clr_process_find_socket(struct clr_process *process);
struct error *clr_process_connect(const struct clr_process *process, int *out) MUST_USE;

/* A thread's id in trc's namespace; -1 for one in a container that ended before it was seen. */
int clr_process_outer_tid(struct clr_process *process, u64 inner_tid);
/* Notes the ids of the threads that run now. */
void clr_process_survey_threads(struct clr_process *process);
/* Whether somebody has had the runtime write the names of its code already. */
bool clr_process_names_its_code(const struct clr_process *process);
void clr_process_remove_names(const struct clr_process *process);
