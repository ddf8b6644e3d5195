/*
 * The append-only tables that samples point into. Every id is an index, and id 0 is a blank row:
 * the empty string, the unknown object, no symbol, the empty stack.
 *
 * A source owns its tables and restarts them at a size cap; the samples between two restarts are a
 * segment. Rows need not be distinct: two ids may describe the same thing.
 */
#pragma once

#include "lib/base/strings.h"

enum { BUILD_ID_MAX = 32 };

/* What tells one build of a file from another. Without a build-id, `size` and `hash` do. */
struct identity {
	u8 build_id[BUILD_ID_MAX];
	u64 build_id_size;
	u64 size;
	u64 hash; /* of the contents; 0 when not taken */
};

/* These numbers are stored in traces. Only the offsets of files and the vDSO are file offsets. */
enum object_kind {
	OBJECT_UNKNOWN, /* an address outside every mapping */
	OBJECT_FILE,
	OBJECT_VDSO,
	OBJECT_KERNEL, /* "[kernel.kallsyms]" */
	OBJECT_MODULE, /* "[name]" */
	OBJECT_JIT, /* the generated code of one process: "/tmp/perf-PID.map" */
	OBJECT_MEMORY, /* data in no file: "//anon", "[heap]", "[stack]" */
	OBJECT_MARKER, /* frames that trc adds: the offset is an enum marker */
	OBJECT_KINDS
};

struct object {
	u32 path; /* as the process saw it, without " (deleted)" */
	u32 advice; /* why its frames may have no names, and the remedy, if the recorder knew */
	enum object_kind kind;
	struct identity identity;
};

/* Stored in traces too. */
enum marker {
	MARKER_BLOCKED, /* the leaf "[blocked]" */
	MARKER_RUNNABLE, /* the leaf "[runnable]" */
	/* The root "[truncated]", by the reason: */
	MARKER_CUT_COPY, /* the stack is deeper than the memory that was copied */
	MARKER_CUT_DEPTH, /* more frames than the limit */
	MARKER_CUT_NO_FILE, /* the code's file could not be opened */
	MARKER_CUT_NO_RULE, /* neither unwind information nor a frame pointer */
	/* A return address outside all code, or a frame that does not advance. */
	MARKER_CUT_BAD_FRAME,
	MARKER_CUT_NO_STACK, /* no user registers or memory came with the sample */
	MARKERS,
	MARKER_FIRST_CUT = MARKER_CUT_COPY,
};

/* A function or variable. `start` counts like the offsets of its frames. */
struct symbol {
	u64 start;
	u32 size;
	u32 name; /* as in the symbol table, not demangled */
};

enum frame_kind {
	FRAME_PC, /* an instruction that was about to run */
	FRAME_RETURN, /* a return address: the call is at offset - 1 */
	/* A variable, with its runtime address as the offset; or, at 0, a whole object. */
	FRAME_DATA,
	FRAME_KINDS
};

/* A place in an object: a file offset, or the runtime address where there is no file. */
struct frame {
	u64 offset;
	u32 object;
	u32 symbol : 30; /* as the recorder found it. A late JIT map can set it after first use. */
	u32 kind : 2;
};

enum { MAX_STACK_DEPTH = 16384 };

/* A stack is its leaf's node. A node's parent is its caller, and has a lower id. */
struct node {
	u32 parent;
	u32 frame;
};

/* A thread under one name in one address space: renaming it or an exec gives another row. */
struct thread {
	s32 pid, tid;
	u32 comm; /* ":TID" when unknown; may be empty */
	u32 space; /* names an address space; 0 for none */
};

/*
 * Code that samples touched. Within a space, every mapping of an object has the same
 * start - file_offset: a file mapped at a second place gets a second object row.
 */
struct mapping {
	u32 space, object;
	u64 start, size, file_offset;
};

struct tables {
	struct strings strings;
	VEC(struct object) objects;
	VEC(struct symbol) symbols;
	VEC(struct frame) frames;
	VEC(struct node) nodes;
	VEC(struct thread) threads;
	VEC(struct mapping) mappings; /* add through tables_add_mapping() */
	struct u64_map biases; /* by space and object */
};

void tables_init(struct tables *tables);
void tables_release(struct tables *tables);
/* Back to the blank rows. */
void tables_restart(struct tables *tables);
void tables_add_mapping(struct tables *tables, const struct mapping *mapping);

/* What to add to the offsets of an object's frames to get their runtime addresses in a space. */
static inline u64 tables_bias(const struct tables *tables, u32 space, u32 object)
{
	const u64 *bias = u64_map_find(&tables->biases, (u64)space << 32 | object);

	return bias ? *bias : 0;
}

static inline u64 tables_runtime_addr(const struct tables *tables, u32 space,
				      const struct frame *frame)
{
	if (frame->kind == FRAME_DATA)
		return frame->offset;
	return frame->offset + tables_bias(tables, space, frame->object);
}

static inline const char *tables_string(const struct tables *tables, u32 id)
{
	return strings_get(&tables->strings, id);
}

static inline const struct frame *tables_node_frame(const struct tables *tables, u32 node)
{
	return &tables->frames.items[tables->nodes.items[node].frame];
}

static inline const struct object *tables_frame_object(const struct tables *tables,
						       const struct frame *frame)
{
	return &tables->objects.items[frame->object];
}

/* The frame where a sample was taken: the leaf, or what lies under "[blocked]" or "[runnable]". */
static inline const struct frame *tables_ip_frame(const struct tables *tables, u32 stack)
{
	const struct frame *leaf = tables_node_frame(tables, stack);

	if (unlikely(tables_frame_object(tables, leaf)->kind == OBJECT_MARKER))
		return tables_node_frame(tables, tables->nodes.items[stack].parent);
	return leaf;
}

/* The offset to look up for a frame's function and line. */
static inline u64 frame_lookup_offset(const struct frame *frame)
{
	return frame->offset - (frame->kind == FRAME_RETURN);
}

static inline bool object_is_kernel(const struct object *object)
{
	return object->kind == OBJECT_KERNEL || object->kind == OBJECT_MODULE;
}

/* "[blocked]", "[runnable]" or "[truncated]". A marker's frame has this as its symbol. */
const char *marker_name(enum marker marker);

/* Whether both are known and are of one build. */
bool identity_matches(const struct identity *a, const struct identity *b);
/* The build-id in hex, or "". Returns `text`. */
char *identity_build_id(const struct identity *identity, char text[2 * BUILD_ID_MAX + 1]);
