/* Loading and attaching trc's BPF objects, with errors that name the cause and the remedy. */
#pragma once

#include <bpf/libbpf.h>

#include "lib/base/error.h"
#include "lib/base/vec.h"

/* Sends libbpf's messages to the debug log, which -v shows. Call it before opening a skeleton. */
void loader_init(void);
/* `purpose` completes "cannot load the BPF programs for". */
struct error *loader_load(struct bpf_object_skeleton *skeleton, const char *purpose) MUST_USE;
/* Whether the running kernel has this tracepoint, such as "sched_switch". */
bool loader_has_tracepoint(const char *name);
/* Runs a SEC("syscall") program in the calling thread. */
struct error *loader_run(const struct bpf_program *program) MUST_USE;

/* Attached programs. A zeroed one is empty. */
struct links {
	VEC(struct bpf_link *) all;
};

/* Attaches the program where its section's name says. */
struct error *links_attach(struct links *links, const struct bpf_program *program) MUST_USE;
/* Detaches them all. */
void links_release(struct links *links);

/* A BPF_F_MMAPABLE array, read and written without system calls. A zeroed one is unmapped. */
struct mapped_array {
	void *items;
	size_t size;
};

struct error *mapped_array_open(struct mapped_array *array, const struct bpf_map *map) MUST_USE;
void mapped_array_release(struct mapped_array *array);

/* Returns once the programs that were running on other CPUs have ended. */
void loader_quiesce(void);
