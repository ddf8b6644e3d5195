#include "lib/capture/intern.h"

#include "lib/base/file.h"

/* These bound the recorder's memory, and what damage to a trace can cost. */
#define MAX_STACK_ROWS (2 * MIB)
#define MAX_TASK_ROWS (48 * KIB)
/* No file's variables lie further than this from its code. */
#define MAX_IMAGE_SIZE (64 * GIB)

/* Stand for an object in the key of a frame whose object depends on its symbol. */
enum { KEY_KERNEL = UINT32_MAX };

void interner_init(struct interner *interner)
{
	*interner = (struct interner){ 0 };
	tables_init(&interner->tables);
}

static void forget_rows(struct interner *interner)
{
	row_map_release(&interner->objects);
	row_map_release(&interner->copies);
	row_map_release(&interner->placed);
	row_map_release(&interner->symbols);
	frame_map_release(&interner->frames);
	u32_map_release(&interner->nodes);
	vec_release(&interner->unnamed);
	interner->data_object = 0;
}

void interner_release(struct interner *interner)
{
	forget_rows(interner);
	space_release(&interner->modules);
	tables_release(&interner->tables);
}

bool interner_is_full(const struct interner *interner)
{
	const struct tables *tables = &interner->tables;

	return tables->nodes.count + tables->frames.count > MAX_STACK_ROWS ||
	       tables->threads.count + tables->mappings.count > MAX_TASK_ROWS;
}

void interner_restart(struct interner *interner)
{
	forget_rows(interner);
	tables_restart(&interner->tables);
	interner->first_space_id = interner->last_space_id;
}

static u32 intern_text(struct interner *interner, const char *text)
{
	return text ? strings_intern(&interner->tables.strings, text) : 0;
}

u32 intern_new_thread(struct interner *interner, struct task *task)
{
	struct process *process = task->process;
	AUTO_FREE char *nameless = task->comm ? NULL : xasprintf(":%d", task->tid);

	if (process->space_id <= interner->first_space_id)
		process->space_id = ++interner->last_space_id;

	struct thread thread = { task->pid, task->tid,
				 intern_text(interner, task->comm ? task->comm : nameless),
				 process->space_id };

	task->steps.count = 0;
	task->thread_space_id = process->space_id;
	task->thread = vec_push(&interner->tables.threads, thread);
	return task->thread;
}

/* The object of this kind and path. `instance` tells apart those that must not share frames. */
static struct object *named_object(struct interner *interner, enum object_kind kind,
				   const char *path, u32 instance, u32 *id)
{
	struct object object = { .path = intern_text(interner, path), .kind = kind };
	u32 *row = row_map_slot(&interner->objects,
				(struct row_key){ object.path, (u64)kind << 32 | instance });

	if (!*row)
		*row = vec_push(&interner->tables.objects, object);
	*id = *row;
	return &interner->tables.objects.items[*row];
}

static u32 kernel_object(struct interner *interner, u64 addr, const char *module)
{
	const struct region *region = module ? NULL : space_find_code(&interner->modules, addr);
	u32 id;

	if (module || region) {
		named_object(interner, OBJECT_MODULE, module ? module : region->path, 0, &id);
		return id;
	}

	struct object *kernel = named_object(interner, OBJECT_KERNEL, "[kernel.kallsyms]", 0, &id);

	if (interner->kernel) {
		kernel->identity = *kernel_symbols_identity(interner->kernel);
		kernel->advice = intern_text(interner, kernel_symbols_advice(interner->kernel));
	}
	return id;
}

static u32 jit_object(struct interner *interner, const struct region *region, u32 space_id)
{
	AUTO_FREE char *map_path = xasprintf("/tmp/perf-%d.map", region->pid);
	u32 id;
	struct object *object = named_object(interner, OBJECT_JIT,
					     region->path ? region->path : map_path, space_id, &id);

	object->advice = intern_text(interner, jits_advice(interner->jits, region->pid));
	return id;
}

/* `copy` counts the places where one process has the file. */
static u32 file_object(struct interner *interner, const struct region *region, u32 copy)
{
	u64 path = intern_text(interner, region->path);
	u32 *row =
		row_map_slot(&interner->objects, (struct row_key){ (uintptr_t)region->binary,
								   BIT(63) | path << 32 | copy });

	if (!*row) {
		struct object object = { .path = path, .kind = region->kind };

		object.advice = intern_text(interner, binary_advice(region->binary));
		object.identity = *binary_identity(region->binary);
		*row = vec_push(&interner->tables.objects, object);
	}
	return *row;
}

static u32 place_file(struct interner *interner, const struct region *region, u32 space_id)
{
	u64 file = (u64)file_object(interner, region, 0) << 32 | space_id;
	u32 *object = row_map_slot(&interner->placed,
				   (struct row_key){ file, region->start - region->file_offset });

	if (!*object) {
		u32 *copies = row_map_slot(&interner->copies, (struct row_key){ file, 0 });

		*object = file_object(interner, region, (*copies)++);
	}
	tables_add_mapping(&interner->tables,
			   &(struct mapping){ space_id, *object, region->start,
					      region->end - region->start, region->file_offset });
	return *object;
}

static u32 region_object(struct interner *interner, struct region *region, u32 space_id)
{
	if (unlikely(region->space_id != space_id)) {
		region->object = region->kind == OBJECT_JIT ?
					 jit_object(interner, region, space_id) :
					 place_file(interner, region, space_id);
		region->space_id = space_id;
	}
	return region->object;
}

static u32 intern_symbol(struct interner *interner, const struct frame *frame,
			 const struct found_symbol *found)
{
	struct tables *tables = &interner->tables;
	struct symbol symbol = { .start = found->start, .size = MIN(found->size, (u64)UINT32_MAX) };
	u32 *row =
		row_map_slot(&interner->symbols, (struct row_key){ found->start, frame->object });
	const struct symbol *old = &tables->symbols.items[*row];

	/* At a runtime address, one symbol can take the place of another. */
	if (!*row || old->size != symbol.size ||
	    ((tables_frame_object(tables, frame)->kind != OBJECT_FILE ||
	      frame->kind == FRAME_DATA) &&
	     strcmp(tables_string(tables, old->name), found->name) != 0)) {
		symbol.name = strings_append(&tables->strings, found->name, strlen(found->name));
		*row = vec_push(&tables->symbols, symbol);
	}
	return *row;
}

/* Fills in a frame's symbol, and its object where the key does not give that. */
static void describe(struct interner *interner, const struct region *region, u32 tag,
		     struct frame *frame)
{
	u64 offset = frame_lookup_offset(frame);
	struct found_symbol found;
	bool named = false;

	if (tag == TAG_MARKER) {
		found = (struct found_symbol){ marker_name(offset), offset, 1 };
		named = true;
	} else if (tag == TAG_KERNEL) {
		const char *module = NULL;

		named = interner->kernel &&
			kernel_symbols_find(interner->kernel, offset, &found, &module);
		frame->object = kernel_object(interner, offset, named ? module : NULL);
	} else if (region && region->kind == OBJECT_JIT) {
		named = jits_find(interner->jits, region->pid, offset, interner->time_ns, &found);
	} else if (region) {
		named = binary_find_function(region->binary, offset, &found);
	}
	frame->symbol = named ? intern_symbol(interner, frame, &found) : 0;
}

static void update_frame(struct interner *interner, const struct region *region, u32 tag,
			 struct frame frame, struct frame_row *row)
{
	describe(interner, region, tag, &frame);
	row->epoch = interner->epoch;
	if (row->frame && interner->tables.frames.items[row->frame].symbol == frame.symbol)
		return;
	row->frame = vec_push(&interner->tables.frames, frame);
	row->root = 0;
	if (!frame.symbol && region && region->kind == OBJECT_JIT)
		vec_push(&interner->unnamed,
			 (struct unnamed){ row->frame, region->pid, interner->time_ns });
}

static struct row_key frame_key(u64 offset, u32 object, enum frame_kind kind)
{
	return (struct row_key){ offset, (u64)object << 2 | kind };
}

static inline struct frame_row *frame_slot(struct interner *interner, const struct frame *frame)
{
	return frame_map_slot(&interner->frames,
			      frame_key(frame->offset, frame->object, frame->kind));
}

void intern_prefetch(struct interner *interner, struct process *process, u64 ip)
{
	const struct region *region = ip <= INT64_MAX ? space_find_code(&process->space, ip) : NULL;

	if (region && region->kind != OBJECT_JIT)
		ip = region_file_offset(region, ip);
	frame_map_prefetch(&interner->frames,
			   frame_key(ip, region ? region->object : KEY_KERNEL, FRAME_PC));
}

static struct frame_row *intern_frame(struct interner *interner, struct process *process, u64 addr,
				      u32 tag)
{
	struct frame frame = { .offset = addr, .kind = tag & FRAME_RETURN };
	struct region *region = NULL;
	bool may_change = false;

	tag &= ~FRAME_RETURN;
	if (tag == TAG_USER) {
		/* A call can be the last instruction of its mapping. */
		region = space_find_code(&process->space, frame_lookup_offset(&frame));
		if (likely(region)) {
			frame.object = region_object(interner, region, process->space_id);
			may_change = region->kind == OBJECT_JIT;
			frame.offset = may_change ? addr : region_file_offset(region, addr);
		}
	} else if (tag == TAG_KERNEL) {
		frame.object = KEY_KERNEL;
		may_change = true;
	} else if (tag == TAG_MARKER) {
		named_object(interner, OBJECT_MARKER, "[trc]", 0, &frame.object);
	}

	struct frame_row *row = frame_slot(interner, &frame);

	if (unlikely(!row->frame || (may_change && row->epoch != (u32)interner->epoch)))
		update_frame(interner, region, tag, frame, row);
	return row;
}

u32 intern_step(struct interner *interner, struct process *process, u32 parent, u64 addr, u32 tag)
{
	struct frame_row *row = intern_frame(interner, process, addr, tag);
	__auto_type nodes = &interner->tables.nodes;
	struct node wanted = { parent, row->frame };

	/* A new stack's nodes are added in a row, so a first child is found without the table. */
	if (parent && parent + 1 == nodes->count)
		return vec_push(nodes, wanted);
	if (parent && memcmp(&nodes->items[parent + 1], &wanted, sizeof(wanted)) == 0)
		return parent + 1;

	u32 *node = parent ? u32_map_slot(&interner->nodes, (u64)parent << 32 | row->frame) :
			     &row->root;

	if (unlikely(!*node))
		*node = vec_push(nodes, wanted);
	return *node;
}

/* Looks for the variable at `addr` in the file whose code is `code`. */
static bool find_variable(struct interner *interner, const struct region *code, u64 addr,
			  struct frame *frame)
{
	struct found_symbol found;
	u64 code_vaddr;

	if (code->kind != OBJECT_FILE ||
	    !binary_vaddr(code->binary, code->file_offset, &code_vaddr))
		return false;

	u64 load_bias = code->start - code_vaddr;

	if (!binary_find_variable(code->binary, addr - load_bias, &found))
		return false;
	found.start += load_bias;
	frame->offset = found.start;
	frame->object = file_object(interner, code, 0);
	frame->symbol = intern_symbol(interner, frame, &found);
	return true;
}

/* Paths are interned, so the pointer tells whether it is the one before. */
static u32 data_object(struct interner *interner, const struct region *region)
{
	if (!interner->data_object || interner->data_path != region->path) {
		interner->data_path = region->path;
		named_object(interner, region->kind == OBJECT_FILE ? OBJECT_FILE : OBJECT_MEMORY,
			     region->path ?: "//anon", 0, &interner->data_object);
	}
	return interner->data_object;
}

u32 intern_data(struct interner *interner, struct process *process, u64 addr)
{
	const region_vec *code = &process->space.code;
	const struct region *region = regions_find(&process->space.data, addr);
	size_t below = regions_at_or_below(code, addr);
	struct frame frame = { .kind = FRAME_DATA };

	if (!region && below < code->count && addr < code->items[below].end)
		region = &code->items[below];

	/* Variables follow their file's code, with .bss in no file; constants may precede it. */
	bool found = below < code->count && addr - code->items[below].start < MAX_IMAGE_SIZE &&
		     find_variable(interner, &code->items[below], addr, &frame);

	if (!found && below && region && region->path == code->items[below - 1].path)
		found = find_variable(interner, &code->items[below - 1], addr, &frame);
	if (!found && !region)
		return 0;
	if (!found)
		frame.object = data_object(interner, region);

	struct frame_row *row = frame_slot(interner, &frame);

	if (!row->frame || interner->tables.frames.items[row->frame].symbol != frame.symbol)
		row->frame = vec_push(&interner->tables.frames, frame);
	return row->frame;
}

void interner_name_late(struct interner *interner, s32 ending_pid)
{
	size_t kept = 0;

	vec_for_each(unnamed, &interner->unnamed) {
		struct frame *frame = &interner->tables.frames.items[unnamed->frame];
		struct found_symbol found;

		if (ending_pid && unnamed->pid != ending_pid) {
			interner->unnamed.items[kept++] = *unnamed;
		} else if (jits_find(interner->jits, unnamed->pid, frame_lookup_offset(frame),
				     unnamed->time_ns, &found)) {
			frame->symbol = intern_symbol(interner, frame, &found);
		} else if (!ending_pid) {
			interner->unnamed.items[kept++] = *unnamed;
		}
	}
	interner->unnamed.count = kept;
}
