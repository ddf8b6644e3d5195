/* What exports call functions and threads, and how they colour them. */
#pragma once

#include "lib/base/buf.h"
#include "lib/profile/view.h"

/* The page knows these numbers. */
enum frame_class {
	CLASS_USER,
	CLASS_KERNEL,
	CLASS_JIT,
	CLASS_THREAD,
	CLASS_BLOCKED,
	CLASS_RUNNABLE,
	CLASS_OTHER, /* a group, a cut, or an address in no module */
	CLASSES
};

enum frame_class function_class(const struct view *view, const struct function *function);

/*
 * A function's name as printable text; without a symbol, its module's in square brackets, since
 * most viewers tell frames apart by name alone. Replaces the contents of `label`.
 */
char *function_label(struct buf *label, const struct view *view, const struct function *function);

/* A thread's name as printable text that is never empty. Replaces the contents of `label`. */
char *comm_label(struct buf *label, const char *comm);
