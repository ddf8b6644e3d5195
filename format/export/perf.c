/*
 * A perf.data with the recorded stacks. perf names frames from mappings and thread names, so this
 * keeps a copy of what perf has been told, and tells it more just before a sample needs it.
 */
#include "format/export/perf.h"

#include <sys/mman.h>

#include "format/export/export.h"
#include "format/perfdata/layout.h"
#include "lib/base/log.h"
#include "lib/symbol/space.h"

enum {
	PAGE = 4096,
	PERF_BUILD_ID_MAX = 20,
	PERF_COMM_MAX = 15,
};

/* What perf knows of a process. */
struct process {
	struct space space;
	struct u32_map threads; /* by tid: the id of the row that perf has its name from, plus 1 */
	u64 told_ns; /* when it last learned something */
};

DEFINE_MAP(process_map, u64, struct process, hash_u64, map_equal)

struct writer {
	struct export_stream stream;
	struct perf_file file;
	struct buf *out;
	struct process_map processes; /* by pid, in this segment */
	bool kernel_told;
	struct u32_map symbols_told; /* of modules, by address */
	struct u64_map mappings; /* by space and object: an index into the tables', plus 1 */
	size_t mappings_seen;
	struct strings cgroups;
	u64 oversized; /* samples that fit in no record */

	/* The sample at hand. */
	const struct batch *batch;
	size_t index;
	const struct thread *thread;
	struct process *process;
	u64_vec chain;
};

/* perf finds where a boot has put the kernel from one symbol, which has to be the only one of its
 * name. */
static const char *const anchors[] = {
	"do_syscall_64",      "entry_SYSCALL_64_after_hwframe",
	"asm_exc_page_fault", "asm_sysvec_apic_timer_interrupt",
	"el0t_64_sync",	      "ret_from_fork",
	"handle_mm_fault",    "schedule",
	"_raw_spin_lock",     "_raw_spin_unlock_irqrestore",
};

static u64 value(const struct writer *writer, enum column column)
{
	return writer->batch->columns[column][writer->index];
}

static void add_pair(struct buf *out, u32 first, u32 second)
{
	buf_u32(out, first);
	buf_u32(out, second);
}

/* Ends a record that is no sample with the identity and the time of the sample at hand. */
static void end_sideband(struct writer *writer, size_t start)
{
	u32 event = value(writer, COL_EVENT);
	u64 type = perf_sample_type(&writer->batch->recording->events.items[event]);
	struct buf *out = writer->out;

	perf_align(out, start);
	add_pair(out, writer->thread->pid, writer->thread->tid);
	if (type & PERF_SAMPLE_TIME)
		buf_u64(out, value(writer, COL_TIME));
	if (type & PERF_SAMPLE_CPU)
		add_pair(out, value(writer, COL_CPU), 0);
	buf_u64(out, perf_event_id(event));
	perf_end_record(out, start);
	writer->process->told_ns = value(writer, COL_TIME);
}

static void add_text(struct buf *out, const char *text)
{
	buf_add(out, text, strlen(text) + 1);
}

static void tell_mapping(struct writer *writer, const struct object *object,
			 const struct region *region, const char *name)
{
	const struct identity *identity = &object->identity;
	bool kernel = object_is_kernel(object);
	bool identified = identity->build_id_size && identity->build_id_size <= PERF_BUILD_ID_MAX;
	struct buf *out = writer->out;
	size_t start =
		perf_begin_record(out, PERF_RECORD_MMAP2,
				  (kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
					  (identified ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0));

	add_pair(out, kernel ? -1 : writer->thread->pid, kernel ? 0 : writer->thread->tid);
	buf_u64(out, region->start);
	buf_u64(out, region->end - region->start);
	buf_u64(out, region->file_offset);
	if (identified) {
		buf_u32(out, identity->build_id_size);
		buf_add(out, identity->build_id, PERF_BUILD_ID_MAX);
	} else {
		buf_fill(out, 0, sizeof(u32) + PERF_BUILD_ID_MAX);
	}
	add_pair(out, PROT_READ | PROT_EXEC, MAP_PRIVATE);
	add_text(out, name);
	end_sideband(writer, start);
}

/* Covers the kernel's frames so far. Once perf has read the symbols, it widens the map to them. */
static void tell_kernel(struct writer *writer, const struct object *kernel)
{
	const struct tables *tables = writer->batch->tables;
	struct region region = { .start = UINT64_MAX };
	size_t anchor = ARRAY_SIZE(anchors);

	vec_for_each(frame, &tables->frames) {
		const struct symbol *symbol = &tables->symbols.items[frame->symbol];

		if (tables_frame_object(tables, frame)->kind != OBJECT_KERNEL)
			continue;
		region.start = MIN(region.start, frame->offset);
		region.end = MAX(region.end, frame->offset + 1);
		for (size_t i = 0; i < anchor; i++) {
			if (strcmp(tables_string(tables, symbol->name), anchors[i]) == 0) {
				anchor = i;
				region.file_offset = symbol->start;
			}
		}
	}

	AUTO_FREE char *name =
		xasprintf("[kernel.kallsyms]%s", region.file_offset ? anchors[anchor] : "_text");

	tell_mapping(writer, kernel, &region, name);
	writer->kernel_told = true;
}

/* A trace does not have the bounds of modules, so each of their functions is announced alone. */
static void tell_module_symbol(struct writer *writer, const struct frame *frame)
{
	const struct tables *tables = writer->batch->tables;
	const struct symbol *symbol = &tables->symbols.items[frame->symbol];
	struct buf *out = writer->out;

	if (!frame->symbol || (*u32_map_slot(&writer->symbols_told, symbol->start))++)
		return;

	size_t start = perf_begin_record(out, PERF_RECORD_KSYMBOL, 0);

	buf_u64(out, symbol->start);
	add_pair(out, symbol->size, PERF_RECORD_KSYMBOL_TYPE_BPF);
	add_text(out, tables_string(tables, symbol->name));
	end_sideband(writer, start);
}

/* The recorded mapping that holds an address, or else its page. */
static struct region find_region(const struct writer *writer, const struct frame *frame, u64 addr)
{
	const struct tables *tables = writer->batch->tables;
	const u64 *known =
		u64_map_find(&writer->mappings, (u64)writer->thread->space << 32 | frame->object);
	const struct mapping *mapping = known ? &tables->mappings.items[*known - 1] : NULL;
	struct region region = { .start = addr / PAGE * PAGE, .object = frame->object };

	region.end = region.start + PAGE;
	if (mapping && addr - mapping->start < mapping->size) {
		region.start = mapping->start;
		region.end = mapping->start + mapping->size;
	}
	region.file_offset = frame->offset - (addr - region.start);
	return region;
}

/* Returns the frame's runtime address. */
static u64 tell_user_frame(struct writer *writer, const struct frame *frame)
{
	const struct tables *tables = writer->batch->tables;
	const struct object *object = tables_frame_object(tables, frame);
	u64 addr = tables_runtime_addr(tables, writer->thread->space, frame);
	const struct region *known = space_find_code(&writer->process->space, addr);

	if (known ? known->object == frame->object &&
			    region_file_offset(known, addr) == frame->offset :
		    object->kind == OBJECT_UNKNOWN)
		return addr;

	struct region region = find_region(writer, frame, addr);
	const char *name = tables_string(tables, object->path);

	if (region.end < region.start)
		return addr;
	/* For anonymous code, perf reads /tmp/perf-PID.map. */
	if (object->kind == OBJECT_JIT)
		name = "//anon";
	else if (object->kind == OBJECT_UNKNOWN)
		name = "[unknown]";
	tell_mapping(writer, object, &region, name);
	space_map(&writer->process->space, &region, true);
	return addr;
}

static u64 tell_frame(struct writer *writer, const struct frame *frame)
{
	const struct object *object = tables_frame_object(writer->batch->tables, frame);

	if (!object_is_kernel(object))
		return tell_user_frame(writer, frame);
	if (object->kind == OBJECT_MODULE)
		tell_module_symbol(writer, frame);
	else if (!writer->kernel_told)
		tell_kernel(writer, object);
	return frame->offset;
}

static void process_release(struct process *process)
{
	space_release(&process->space);
	u32_map_release(&process->threads);
	*process = (struct process){ 0 };
}

static void tell_thread(struct writer *writer)
{
	const struct tables *tables = writer->batch->tables;
	u32 id = value(writer, COL_THREAD);

	writer->thread = &tables->threads.items[id];
	writer->process = process_map_slot(&writer->processes, (u32)writer->thread->pid);
	/* perf sorts by time, so it meets a late sample before what was told ahead of it. */
	if (value(writer, COL_TIME) < writer->process->told_ns)
		process_release(writer->process);

	u32 *told = u32_map_slot(&writer->process->threads, (u32)writer->thread->tid);
	const char *comm = tables_string(tables, writer->thread->comm);

	if (*told == id + 1)
		return;
	*told = id + 1;

	size_t start = perf_begin_record(writer->out, PERF_RECORD_COMM, 0);

	add_pair(writer->out, writer->thread->pid, writer->thread->tid);
	buf_add(writer->out, comm, strnlen(comm, PERF_COMM_MAX));
	buf_char(writer->out, '\0');
	end_sideband(writer, start);
}

/* Returns the id that stands for the path. */
static u32 tell_cgroup(struct writer *writer)
{
	const char *path = tables_string(writer->batch->tables, value(writer, COL_CGROUP));
	size_t known = strings_count(&writer->cgroups);
	u32 id = strings_intern(&writer->cgroups, path);

	if (id >= known) {
		size_t start = perf_begin_record(writer->out, PERF_RECORD_CGROUP, 0);

		buf_u64(writer->out, id);
		add_text(writer->out, path);
		end_sideband(writer, start);
	}
	return id;
}

/* Fills `chain`, with a mark wherever it changes between kernel and user. Returns the leaf. */
static u64 tell_stack(struct writer *writer)
{
	const struct tables *tables = writer->batch->tables;
	u64 context = 0;

	writer->chain.count = 0;
	for (u32 node = value(writer, COL_STACK); node; node = tables->nodes.items[node].parent) {
		const struct frame *frame = tables_node_frame(tables, node);
		const struct object *object = tables_frame_object(tables, frame);

		if (object->kind == OBJECT_MARKER)
			continue;

		u64 addr = tell_frame(writer, frame);
		bool kernel = object_is_kernel(object) ||
			      (object->kind == OBJECT_UNKNOWN && context != PERF_CONTEXT_USER &&
			       value(writer, COL_MODE) == PERF_RECORD_MISC_KERNEL && (s64)addr < 0);

		if (context != (kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER))
			vec_push(&writer->chain,
				 context = kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER);
		vec_push(&writer->chain, addr);
	}
	return writer->chain.count ? writer->chain.items[1] : 0;
}

static void add_value(const struct writer *writer, bool wanted, enum column column)
{
	if (wanted)
		buf_u64(writer->out, value(writer, column));
}

static void add_sample(struct writer *writer)
{
	u32 event = value(writer, COL_EVENT);
	u64 type = perf_sample_type(&writer->batch->recording->events.items[event]);
	struct buf *out = writer->out;

	tell_thread(writer);

	u32 cgroup = type & PERF_SAMPLE_CGROUP ? tell_cgroup(writer) : 0;
	u64 ip = tell_stack(writer);
	size_t start = perf_begin_record(out, PERF_RECORD_SAMPLE, value(writer, COL_MODE));

	buf_u64(out, perf_event_id(event));
	buf_u64(out, ip);
	add_pair(out, writer->thread->pid, writer->thread->tid);
	add_value(writer, type & PERF_SAMPLE_TIME, COL_TIME);
	add_value(writer, type & PERF_SAMPLE_ADDR, COL_ADDR);
	add_value(writer, type & PERF_SAMPLE_CPU, COL_CPU);
	add_value(writer, true, COL_PERIOD);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		buf_u64(out, writer->chain.count);
		buf_add(out, writer->chain.items, writer->chain.count * sizeof(u64));
	}
	if (type & PERF_SAMPLE_RAW) {
		struct cursor payload = batch_payload(writer->batch, writer->index);

		buf_u32(out, ALIGN_UP(cursor_left(&payload) + sizeof(u32), 8) - sizeof(u32));
		buf_add(out, payload.at, cursor_left(&payload));
		perf_align(out, start);
	}
	add_value(writer, type & PERF_SAMPLE_WEIGHT_TYPE, COL_WEIGHT);
	add_value(writer, type & PERF_SAMPLE_DATA_SRC, COL_DATA_SRC);
	add_value(writer, type & PERF_SAMPLE_TRANSACTION, COL_TRANSACTION);
	add_value(writer, type & PERF_SAMPLE_PHYS_ADDR, COL_PHYS_ADDR);
	if (type & PERF_SAMPLE_CGROUP)
		buf_u64(out, cgroup);
	add_value(writer, type & PERF_SAMPLE_DATA_PAGE_SIZE, COL_DATA_PAGE_SIZE);
	add_value(writer, type & PERF_SAMPLE_CODE_PAGE_SIZE, COL_CODE_PAGE_SIZE);
	writer->oversized += !perf_end_record(out, start);
}

static struct error *take_batch(struct sink *sink, struct batch *batch)
{
	struct writer *writer = container_of(sink, struct writer, stream.sink);

	perf_file_update(&writer->file, batch->recording);
	while (writer->mappings_seen < batch->tables->mappings.count) {
		const struct mapping *mapping =
			&batch->tables->mappings.items[writer->mappings_seen];

		*u64_map_slot(&writer->mappings, (u64)mapping->space << 32 | mapping->object) =
			++writer->mappings_seen;
	}
	writer->batch = batch;
	for (writer->index = 0; writer->index < batch->count; writer->index++) {
		add_sample(writer);
		TRY(destination_step(writer->file.to));
	}
	/* This lets perf sort a part of the file at a time. */
	perf_end_record(writer->out, perf_begin_record(writer->out, PERFDATA_FINISHED_ROUND, 0));
	return NULL;
}

static void forget_segment(struct writer *writer)
{
	map_for_each(entry, &writer->processes)
		process_release(&entry->value);
	process_map_release(&writer->processes);
	u64_map_release(&writer->mappings);
	writer->mappings_seen = 0;
}

static struct error *end_segment(struct sink *sink, UNUSED struct tables *tables)
{
	forget_segment(container_of(sink, struct writer, stream.sink));
	return NULL;
}

/* Tells perf of the samples that the kernel lost. */
static void add_losses(struct buf *out, const struct recording *recording)
{
	for (u32 i = 0; i < recording->events.count; i++) {
		const struct event *event = &recording->events.items[i];
		u64 type = perf_sample_type(event);

		if (!event->counts.lost)
			continue;

		size_t start = perf_begin_record(out, PERF_RECORD_LOST_SAMPLES, 0);

		buf_u64(out, event->counts.lost);
		buf_fill(out, 0,
			 sizeof(u64) *
				 __builtin_popcountll(type & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
							      PERF_SAMPLE_CPU)));
		buf_u64(out, perf_event_id(i));
		perf_end_record(out, start);
	}
}

static struct error *finish(struct export_stream *stream, const struct recording *recording)
{
	struct writer *writer = container_of(stream, struct writer, stream);

	if (writer->oversized)
		log_warn("%llu samples are too large for a perf.data, and were left out",
			 writer->oversized);
	perf_file_update(&writer->file, recording);
	add_losses(writer->out, recording);
	return perf_file_finish(&writer->file, recording);
}

static void destroy(struct export_stream *stream)
{
	struct writer *writer = container_of(stream, struct writer, stream);

	forget_segment(writer);
	u32_map_release(&writer->symbols_told);
	strings_release(&writer->cgroups);
	vec_release(&writer->chain);
	free(writer);
}

struct export_stream *export_perf(struct destination *to)
{
	struct writer *writer = NEW(struct writer);

	writer->stream = (struct export_stream){
		.sink = { .columns = COLUMNS_ALL, .batch = take_batch, .end_segment = end_segment },
		.finish = finish,
		.destroy = destroy,
	};
	writer->file.to = to;
	writer->out = &to->out.buf;
	return &writer->stream;
}
