#include "lib/capture/sideband.h"

#include <limits.h>
#include <sys/mman.h>

#include "lib/base/file.h"
#include "lib/capture/sample.h"
#include "lib/symbol/regular.h"

#define KERNEL_PATH "[kernel.kallsyms]"
#define MMAP2_BUILD_ID_SIZE 20

static void space_ends(struct tasks *tasks, struct process *process)
{
	struct interner *interner = container_of(tasks, struct sideband, tasks)->interner;

	if (process->has_jit)
		interner_name_late(interner, process->pid);
	jits_forget(interner->jits, process->pid, interner->time_ns);
}

void sideband_init(struct sideband *sideband, struct interner *interner, bool live,
		   const struct search_options *search)
{
	*sideband = (struct sideband){ .live = live, .search = *search, .interner = interner };
	sideband->tasks.space_ends = space_ends;
	sideband->binaries = binaries_new(search);
	interner->jits = jits_new(live, search);
	interner->kernel = live ? kernel_symbols_live() : NULL;
}

void sideband_release(struct sideband *sideband)
{
	tasks_release(&sideband->tasks);
	jits_free(sideband->interner->jits);
	if (sideband->interner->kernel)
		kernel_symbols_free(sideband->interner->kernel);
	binaries_free(sideband->binaries);
	strings_release(&sideband->names);
	u32_map_release(&sideband->identity_ids);
	u32_map_release(&sideband->cgroups);
	vec_release(&sideband->identities);
}

static const char *keep_name(struct sideband *sideband, const char *name)
{
	return strings_get(&sideband->names, strings_intern(&sideband->names, name));
}

void sideband_add_identity(struct sideband *sideband, const char *path,
			   const struct identity *identity)
{
	*u32_map_slot(&sideband->identity_ids, strings_intern(&sideband->names, path)) =
		vec_push(&sideband->identities, *identity);
}

static void look_up_identity(struct sideband *sideband, const char *path, struct identity *identity)
{
	const u32 *name = string_map_find(&sideband->names.ids, path);
	const u32 *index = name ? u32_map_find(&sideband->identity_ids, *name) : NULL;

	if (index && !identity->build_id_size)
		*identity = sideband->identities.items[*index];
}

void sideband_add_cgroup(struct sideband *sideband, u64 id, const char *path)
{
	*u32_map_slot(&sideband->cgroups, id) = strings_intern(&sideband->names, path);
}

const char *sideband_cgroup(const struct sideband *sideband, u64 id)
{
	const u32 *path = u32_map_find(&sideband->cgroups, id);

	return strings_get(&sideband->names, path ? *path : 0);
}

static bool parse_mapping(struct sideband *sideband, const struct perf_event_header *record,
			  u64 time_ns, struct mapped_file *mapped)
{
	struct cursor in = record_body(record);

	*mapped = (struct mapped_file){ .pid = (s32)cursor_u64(&in), .time_ns = time_ns };
	mapped->start = cursor_u64(&in);
	mapped->size = cursor_u64(&in);
	mapped->size = MIN(mapped->size, ~mapped->start);
	mapped->file_offset = cursor_u64(&in);
	mapped->executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
	if (record->type == PERF_RECORD_MMAP2 && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		size_t size = MIN((u8)cursor_u32(&in), MMAP2_BUILD_ID_SIZE);

		cursor_copy(&in, mapped->identity.build_id, size);
		cursor_bytes(&in, MMAP2_BUILD_ID_SIZE - size);
		mapped->identity.build_id_size = size;
	} else if (record->type == PERF_RECORD_MMAP2) {
		mapped->major = cursor_u32(&in);
		mapped->minor = cursor_u32(&in);
		mapped->inode = cursor_u64(&in);
		mapped->inode_generation = cursor_u64(&in);
	}
	if (record->type == PERF_RECORD_MMAP2)
		cursor_u64(&in); /* protection and flags */
	mapped->path = cursor_cstr(&in);
	look_up_identity(sideband, mapped->path, &mapped->identity);
	return !in.overrun;
}

static bool is_kernel(const struct perf_event_header *record)
{
	u16 mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	return mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_GUEST_KERNEL;
}

static struct binary *open_binary(struct sideband *sideband, const struct mapped_file *mapped)
{
	return sideband->live ? binaries_live(sideband->binaries, mapped) :
				binaries_recorded(sideband->binaries, mapped);
}

void sideband_prepare(struct sideband *sideband, const struct perf_event_header *record,
		      u64 time_ns)
{
	struct mapped_file mapped;

	if ((record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2) ||
	    record->misc & PERF_RECORD_MISC_MMAP_DATA || is_kernel(record) ||
	    !parse_mapping(sideband, record, time_ns, &mapped))
		return;
	jits_note_mapping(sideband->interner->jits, &mapped);
	if (sideband->live && !mapping_is_anonymous(&mapped))
		binaries_live(sideband->binaries, &mapped);
}

/* "/lib/modules/.../snd-pcm.ko.xz" becomes "[snd_pcm]", as in kallsyms. */
static char *module_name(const char *path)
{
	const char *base = path_basename(path), *suffix = strstr(base, ".ko");
	char *name = suffix ? xasprintf("[%.*s]", (int)(suffix - base), base) : xstrdup(base);

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

/* perf describes the kernel as a mapping whose name ends in a symbol and whose offset is its
 * address. */
static void map_kernel(struct sideband *sideband, struct mapped_file *mapped)
{
	struct interner *interner = sideband->interner;

	if (!starts_with(mapped->path, KERNEL_PATH)) {
		AUTO_FREE char *name = module_name(mapped->path);
		struct region module = { .start = mapped->start,
					 .end = mapped->start + mapped->size,
					 .kind = OBJECT_MODULE,
					 .path = keep_name(sideband, name) };

		if (*mapped->path == '/' || *mapped->path == '[')
			space_map(&interner->modules, &module, true);
	} else if (!interner->kernel) {
		look_up_identity(sideband, KERNEL_PATH, &mapped->identity);
		interner->kernel = kernel_symbols_recorded(&sideband->search, &mapped->identity,
							   mapped->path + strlen(KERNEL_PATH),
							   mapped->file_offset);
	}
}

static void map_user(struct sideband *sideband, const struct mapped_file *mapped)
{
	struct process *process = tasks_get(&sideband->tasks, mapped->pid, mapped->pid)->process;
	AUTO_FREE char *path = mapping_path(mapped);
	struct region region = { .start = mapped->start,
				 .end = mapped->start + mapped->size,
				 .file_offset = mapped->file_offset,
				 .kind = OBJECT_FILE,
				 .path = keep_name(sideband, path),
				 .pid = mapped->pid };

	if (!mapped->executable) {
		if (mapping_is_anonymous(mapped) || *path == '[')
			region.kind = OBJECT_MEMORY;
	} else if (mapping_is_anonymous(mapped)) {
		region.kind = OBJECT_JIT;
		region.path = NULL;
	} else {
		bool memfd = starts_with(path, "/memfd:");

		region.binary = open_binary(sideband, mapped);
		if (strcmp(path, "[vdso]") == 0)
			region.kind = OBJECT_VDSO;
		/*
		 * .NET runs generated code from a memfd, and precompiled code from its .dll files.
		 */
		if (memfd || ends_with(path, ".dll") ?
			    !binary_elf(region.binary) :
			    sideband->live && binary_is_other_format(region.binary)) {
			region.kind = OBJECT_JIT;
			region.path = memfd ? NULL : region.path;
			region.binary = NULL;
		}
	}
	process->has_jit |= region.kind == OBJECT_JIT;
	space_map(&process->space, &region, mapped->executable);
}

static bool apply_mapping(struct sideband *sideband, const struct perf_event_header *record,
			  u64 time_ns)
{
	struct mapped_file mapped;

	if (!parse_mapping(sideband, record, time_ns, &mapped))
		return false;
	if (!is_kernel(record))
		map_user(sideband, &mapped);
	else if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		map_kernel(sideband, &mapped);
	return true;
}

static void apply_comm(struct sideband *sideband, struct cursor *in, u16 misc)
{
	s32 pid = (s32)cursor_u32(in), tid = (s32)cursor_u32(in);
	const char *comm = cursor_cstr(in);

	if (in->overrun)
		return;

	struct task *task = tasks_get(&sideband->tasks, pid, tid);

	if (misc & PERF_RECORD_MISC_COMM_EXEC)
		tasks_exec(&sideband->tasks, task);
	task_rename(task, comm);
}

static void apply_task(struct sideband *sideband, struct cursor *in,
		       const struct perf_event_header *record)
{
	s32 pid = (s32)cursor_u32(in), parent_pid = (s32)cursor_u32(in);
	s32 tid = (s32)cursor_u32(in), parent_tid = (s32)cursor_u32(in);
	u64 time_ns = cursor_u64(in);

	if (in->overrun)
		return;
	if (record->type == PERF_RECORD_EXIT)
		tasks_exit(&sideband->tasks, pid, tid, time_ns);
	else
		tasks_fork(&sideband->tasks, parent_pid, parent_tid, pid, tid,
			   !(record->misc & PERF_RECORD_MISC_FORK_EXEC));
}

static void apply_ksymbol(struct sideband *sideband, struct cursor *in)
{
	struct kernel_symbols *kernel = sideband->interner->kernel;
	struct found_symbol symbol = { .start = cursor_u64(in) };

	symbol.size = cursor_u32(in);
	cursor_u16(in); /* type */

	u16 flags = cursor_u16(in);

	symbol.name = cursor_cstr(in);
	if (in->overrun || !kernel)
		return;
	if (flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
		kernel_symbols_remove(kernel, symbol.start);
	else
		kernel_symbols_add(kernel, &symbol);
	sideband->kernel_epoch++;
}

bool sideband_apply(struct sideband *sideband, const struct perf_event_header *record, u64 time_ns)
{
	struct cursor in = record_body(record);

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return apply_mapping(sideband, record, time_ns);
	case PERF_RECORD_COMM:
		apply_comm(sideband, &in, record->misc);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		apply_task(sideband, &in, record);
		break;
	case PERF_RECORD_KSYMBOL:
		apply_ksymbol(sideband, &in);
		break;
	case PERF_RECORD_CGROUP: {
		u64 id = cursor_u64(&in);

		sideband_add_cgroup(sideband, id, cursor_cstr(&in));
		break;
	}
	default:
		break;
	}
	return !in.overrun;
}

/* Ends the record that starts at `start` with a padded name, and fills in its header. */
static void finish_record(struct buf *out, size_t start, u32 type, u16 misc, const char *name)
{
	size_t length = strnlen(name, PATH_MAX);

	buf_add(out, name, length);
	buf_fill(out, 0, 8 - length % 8);

	struct perf_event_header header = { type, misc, out->size - start };

	memcpy(out->data + start, &header, sizeof(header));
}

static size_t start_record(struct buf *out, s32 pid, s32 tid)
{
	size_t start = out->size;

	buf_fill(out, 0, sizeof(struct perf_event_header));
	buf_u32(out, pid);
	buf_u32(out, tid);
	return start;
}

void sideband_write_comm(struct buf *out, s32 pid, s32 tid, const char *comm)
{
	finish_record(out, start_record(out, pid, tid), PERF_RECORD_COMM, 0, comm);
}

void sideband_write_mapping(struct buf *out, const struct mapped_file *mapped)
{
	size_t start = start_record(out, mapped->pid, mapped->pid);
	u16 misc = PERF_RECORD_MISC_USER | (mapped->executable ? 0 : PERF_RECORD_MISC_MMAP_DATA);
	u64 build_id_size = mapped->identity.build_id_size;

	buf_u64(out, mapped->start);
	buf_u64(out, mapped->size);
	buf_u64(out, mapped->file_offset);
	if (build_id_size && build_id_size <= MMAP2_BUILD_ID_SIZE) {
		misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		buf_u32(out, build_id_size);
		buf_add(out, mapped->identity.build_id, MMAP2_BUILD_ID_SIZE);
	} else {
		buf_u32(out, mapped->major);
		buf_u32(out, mapped->minor);
		buf_u64(out, mapped->inode);
		buf_u64(out, mapped->inode_generation);
	}
	buf_u32(out, PROT_READ | (mapped->executable ? PROT_EXEC : PROT_WRITE));
	buf_u32(out, MAP_PRIVATE);
	finish_record(out, start, PERF_RECORD_MMAP2, misc, mapped->path);
}
