#include "lib/event/probe_survey.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/capture/proc.h"
#include "lib/symbol/elf_file.h"

struct survey {
	probe_visitor *visit;
	void *context;
	int memory; /* /proc/PID/mem, or -1 for a file */
	u64 file_start; /* where offset 0 of the file would be, going by the mapping of its code */
};

static void read_state(const struct survey *survey, const struct elf_file *file,
		       struct surveyed_probe *probe)
{
	for (size_t i = 0; i < probe->site_count; i++) {
		const struct usdt_note *site = &probe->sites[i];
		u64 address = survey->file_start + site->file_offset;
		u8 running, stored;
		u16 semaphore;

		/* A probe is a no-op, and every breakpoint starts with some other byte. */
		if (pread(survey->memory, &running, 1, address) == 1 &&
		    pread(file->fd, &stored, 1, site->file_offset) == 1)
			probe->patched |= running != stored;
		if (site->semaphore_vaddr &&
		    pread(survey->memory, &semaphore, sizeof(semaphore),
			  address + site->semaphore_vaddr - site->vaddr) == sizeof(semaphore))
			probe->semaphore = MAX(probe->semaphore, semaphore);
	}
}

static void survey_elf(const struct survey *survey, const struct elf_file *file, const char *path)
{
	AUTO_VEC usdt_note_vec notes = { 0 };
	struct surveyed_probe probe;

	usdt_read_notes(file->elf, &notes);
	for (size_t i = 0; i < notes.count; i += probe.site_count) {
		probe = (struct surveyed_probe){ .path = path, .sites = &notes.items[i] };
		probe.site_count = usdt_count_sites(&notes, probe.sites);
		if (survey->memory >= 0)
			read_state(survey, file, &probe);
		survey->visit(survey->context, &probe);
	}
}

struct error *probe_survey_file(const char *path, probe_visitor *visit, void *context)
{
	AUTO(elf_file) struct elf_file *file = elf_file_open(path);

	if (!file)
		return errno == ENOEXEC ? error_new("%s is not an ELF file", path) :
					  error_errno("cannot open %s", path);
	survey_elf(&(struct survey){ visit, context, -1, 0 }, file, path);
	return NULL;
}

/* The first way reaches a deleted file too, but is only for root. */
static struct elf_file *open_mapped(int pid, const struct mapped_file *mapped)
{
	AUTO_FREE char *by_range = xasprintf("/proc/%d/map_files/%llx-%llx", pid, mapped->start,
					     mapped->start + mapped->size);
	AUTO_FREE char *by_path = xasprintf("/proc/%d/root%s", pid, mapped->path);

	return elf_file_open(by_range) ?: elf_file_open(by_path);
}

struct process_survey {
	struct survey survey;
	u64 last_inode;
};

static void survey_mapping(void *context, const struct mapped_file *mapped)
{
	struct process_survey *process = context;
	u64 file_start = mapped->start - mapped->file_offset;

	if (!mapped->executable || !mapped->inode ||
	    (mapped->inode == process->last_inode && file_start == process->survey.file_start))
		return;
	process->last_inode = mapped->inode;
	process->survey.file_start = file_start;

	AUTO(elf_file) struct elf_file *file = open_mapped(mapped->pid, mapped);

	if (file)
		survey_elf(&process->survey, file, mapped->path);
	else if (errno != ENOEXEC && !starts_with(mapped->path, "/memfd:"))
		log_warn("cannot look for probes in %s: %m", mapped->path);
}

struct error *probe_survey_process(int pid, probe_visitor *visit, void *context)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/mem", pid);
	AUTO_CLOSE int memory = open(path, O_RDONLY | O_CLOEXEC);
	struct process_survey process = { .survey = { visit, context, memory, 0 } };

	if (memory < 0 && errno == ENOENT)
		return error_new("there is no process %d", pid);
	if (memory < 0)
		return error_hint(error_errno("cannot read the memory of process %d", pid),
				  "That takes the right to debug it: run as root.");
	proc_each_mapping(pid, survey_mapping, &process);
	return NULL;
}
