/* Follows the sideband, ahead of the decoder, for what the recorder must act on. */
#pragma once

#include "lib/base/map.h"
#include "lib/capture/decoder.h"

struct task_event {
	s32 pid, tid, parent_tid;
	u64 time_ns;
};

typedef VEC(struct task_event) task_event_vec;

/* Hears of each new name of a thread, if the target is tasks. */
struct name_listener {
	void (*call)(void *context, int pid, const char *name);
	void *context;
};

/* A zeroed watch has seen nothing. Its owner empties the lists as it deals with them. */
struct watch {
	bool tasks; /* the target is tasks and their descendants */
	struct name_listener listener;
	bool wants_forks;
	task_event_vec forks;
	/* Processes that the kernel reported as gone and that run on, as after a setuid exec. */
	task_event_vec detached;
	u64 overflow_ns; /* records after this may be lost; 0 if none are */

	struct u32_map processes; /* of the target, some of them dead */
	size_t processes_limit;
};

void watch_release(struct watch *watch);
void watch_add_process(struct watch *watch, int pid);
/* The records must end in a time and an id. `full` if they had filled their ring. */
void watch_observe(struct watch *watch, const struct records *records, bool full);
/* Appends the target's processes, those whose FORK records were lost included. */
void watch_list_processes(struct watch *watch, int_vec *pids);
