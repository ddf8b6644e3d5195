/*
 * The loader's side of selection.bpf.h: tells an object's programs which tasks to trace.
 *
 *	(open), selection_prepare, (load), (fork), selection_attach, selection_start, (exec), ...
 */
#pragma once

#include "bpf/loader.h"
#include "bpf/selection_abi.h"
#include "lib/capture/target.h"

struct selection {
	struct selection_config *config;
	struct selection_state *state;
	struct bpf_program *fork, *exec, *locate;
	const struct target *target;
	struct links links;
};

/* For an open skeleton whose source includes selection.bpf.h. */
#define SELECTION_OF(skeleton)                                                \
	((struct selection){ .config = &(skeleton)->rodata->selection_config, \
			     .state = &(skeleton)->bss->selection_state,      \
			     .fork = (skeleton)->progs.selection_fork,        \
			     .exec = (skeleton)->progs.selection_exec,        \
			     .locate = (skeleton)->progs.selection_locate })

/* The target must outlive the selection. */
struct error *selection_prepare(struct selection *selection, const struct target *target) MUST_USE;
/* Starts to follow the target's tasks. A launched command must not have called exec yet. */
struct error *selection_attach(struct selection *selection) MUST_USE;
void selection_start(struct selection *selection);
/* A program that is running on another CPU may still finish: see loader_quiesce(). */
void selection_stop(struct selection *selection);
void selection_release(struct selection *selection);
