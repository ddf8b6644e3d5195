/*
 * Gives threads, runtime addresses and call chains their rows in the tables. A symbol is looked up
 * once, when its frame is new.
 */
#pragma once

#include "lib/capture/tasks.h"
#include "lib/symbol/jit.h"
#include "lib/symbol/kernel.h"

/* What kind of address a step of a stack has. Add FRAME_RETURN for a return address. */
enum {
	TAG_USER = 0,
	TAG_KERNEL = 2,
	TAG_FOREIGN = 4, /* a guest's or a hypervisor's */
	TAG_MARKER = 6, /* an enum marker */
};

struct row_key {
	u64 what, where;
};

struct frame_row {
	u32 frame;
	u32 root; /* the node of a stack that has this frame alone, once there is one */
	u32 epoch; /* when its symbol was looked up */
};

static inline u64 row_key_hash(struct row_key key)
{
	return hash_pair(key.what, key.where);
}

#define row_keys_equal(a, b) ((a).what == (b).what && (a).where == (b).where)

DEFINE_MAP(row_map, struct row_key, u32, row_key_hash, row_keys_equal)
DEFINE_MAP(frame_map, struct row_key, struct frame_row, row_key_hash, row_keys_equal)

/* A frame of generated code whose runtime has not named it yet. */
struct unnamed {
	u32 frame;
	s32 pid;
	u64 time_ns;
};

struct interner {
	struct tables tables;
	/* Set by the owner: */
	struct jits *jits;
	struct kernel_symbols *kernel;
	struct space modules; /* of a perf.data */
	u64 time_ns; /* of the sample in hand */
	u64 epoch; /* changes when generated code, the kernel's too, is replaced */

	u32 first_space_id, last_space_id; /* of this segment */
	struct row_map objects, copies, placed, symbols;
	struct frame_map frames;
	struct u32_map nodes;
	VEC(struct unnamed) unnamed;
	const char *data_path; /* of the last data address without a variable, and its row */
	u32 data_object;
};

void interner_init(struct interner *interner);
void interner_release(struct interner *interner);
/* Whether the tables have reached the size at which they restart. */
bool interner_is_full(const struct interner *interner);
void interner_restart(struct interner *interner);

u32 intern_new_thread(struct interner *interner, struct task *task);

/* Comes before any other call for a sample of this task. */
static inline u32 intern_thread(struct interner *interner, struct task *task)
{
	if (likely(task->thread && task->thread_space_id == task->process->space_id &&
		   task->thread_space_id > interner->first_space_id))
		return task->thread;
	return intern_new_thread(interner, task);
}

/* The node for a call from `parent`, or for a root if that is 0. */
u32 intern_step(struct interner *interner, struct process *process, u32 parent, u64 addr, u32 tag);
/* Starts loading what intern_step() will need if a later sample has this ip in this process. */
void intern_prefetch(struct interner *interner, struct process *process, u64 ip);
/* The FRAME_DATA frame for an address, or 0. */
u32 intern_data(struct interner *interner, struct process *process, u64 addr);
/* Asks again for the names of unnamed JIT frames. Gives up on those of `ending_pid`, if not 0. */
void interner_name_late(struct interner *interner, s32 ending_pid);
