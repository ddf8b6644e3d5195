#include "lib/event/probe.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <gelf.h>
#include <sys/stat.h>

#include "lib/event/operand.h"
#include "lib/event/resolve.h"
#include "lib/event/usdt.h"
#include "lib/model/batch.h"
#include "lib/symbol/lookup.h"

#ifdef __aarch64__
#define ARCH (&probe_arch_arm64)
#define MULTIARCH "aarch64-linux-gnu"
#else
#define ARCH (&probe_arch_x86)
#define MULTIARCH "x86_64-linux-gnu"
#endif

#define LIBRARY_DIRECTORIES \
	"/usr/local/lib:/usr/lib/" MULTIARCH ":/lib/" MULTIARCH ":/usr/lib64:/lib64:/usr/lib"

enum { MAX_SITES = 1024 };

typedef VEC(struct probe_site) site_vec;

struct probed_file {
	struct binaries *binaries;
	struct binary *binary;
	const char *typed, *path; /* in the list's arena */
	const char *rest; /* what follows the path and its colon */
};

static void probed_file_release(struct probed_file *file)
{
	if (file->binaries)
		binaries_free(file->binaries);
}

static bool is_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* The first file that matches the pattern in a list of directories. */
static char *search_directories(const char *directories, const char *pattern)
{
	AUTO_FREE char *copy = xstrdup(directories ?: "");
	AUTO_RELEASE(arena) struct arena arena = { 0 };

	for (char *rest = copy, *directory; (directory = strsep(&rest, ":"));) {
		AUTO_VEC name_vec names = { 0 };

		directory_match(AT_FDCWD, directory, pattern, &arena, &names);
		vec_for_each(name, &names) {
			AUTO_FREE char *path = xasprintf("%s/%s", directory, *name);

			if (fnmatch(pattern, *name, 0) == 0 && is_file(path))
				return MOVE(path);
		}
	}
	return NULL;
}

char *probe_find_file(const char *name)
{
	if (strpbrk(name, "/*?[") || is_file(name))
		return xstrdup(name);

	const char *suffix = ends_with(name, ".so") ? ".[0-9]*" :
			     strstr(name, ".so")    ? "" :
						      ".so.[0-9]*";
	AUTO_FREE char *library = xasprintf("%s%s", name, suffix);

	return search_directories(getenv("PATH"), name)			      ?:
		       search_directories(getenv("LD_LIBRARY_PATH"), name)    ?:
		       search_directories(getenv("LD_LIBRARY_PATH"), library) ?:
		       search_directories(LIBRARY_DIRECTORIES, library)	      ?:
		       search_directories(LIBRARY_DIRECTORIES, name)	      ?:
										xstrdup(name);
}

/* A path may hold colons itself: it ends at the first one that makes it a file. */
static size_t path_length(const char *text)
{
	for (const char *colon = text; (colon = strchr(colon, ':')); colon++) {
		AUTO_FREE char *path = xstrndup(text, colon - text);

		if (is_file(path))
			return colon - text;
	}
	return strcspn(text, ":");
}

static struct error *open_file(const char *text, const char *form, struct arena *arena,
			       struct probed_file *file)
{
	size_t length = path_length(text);
	GElf_Ehdr header;

	if (!length || !text[length] || !text[length + 1])
		return error_usage("the form is %s", form);
	file->typed = arena_strndup(arena, text, length);
	file->rest = text + length + 1;

	AUTO_FREE char *path = probe_find_file(file->typed);

	file->path = arena_strdup(arena, path);
	file->binaries = binaries_new(&(struct search_options){ 0 });

	struct error *error = binaries_open(file->binaries, path, &file->binary);

	if (error) {
		error->kind = ERROR_USAGE;
		return error;
	}
	if (!gelf_getehdr(binary_elf(file->binary), &header) ||
	    header.e_machine != ARCH->elf_machine)
		return error_usage("%s is not a 64-bit program for this kind of machine", path);
	return NULL;
}

/* An argument is a field only if every site has it, and they agree on whether it is a float. */
static bool describe_argument(const site_vec *sites, u32 index, struct field *field)
{
	u32 all = ~0U, any = 0;

	vec_for_each(site, sites) {
		all &= site->arguments.items[index].flags;
		any |= site->arguments.items[index].flags;
	}
	*field = (struct field){ .offset = index * sizeof(u64), .size = sizeof(u64) };
	if (any & ARGUMENT_FLOAT)
		field->kind = FIELD_DOUBLE;
	else if (any & ARGUMENT_SIGNED)
		field->kind = FIELD_SIGNED;
	return (all & ARGUMENT_READABLE) && !((all ^ any) & ARGUMENT_FLOAT);
}

static struct error *fill_spec(struct event_spec *spec, const char *path, const site_vec *sites,
			       struct arena *arena)
{
	if (sites->count > MAX_SITES)
		return error_usage("%s is in more than %d places", spec->event.name, MAX_SITES);

	struct probe *probe = arena_alloc(arena, sizeof(*probe));
	struct field *fields = arena_alloc(arena, PROBE_MAX_ARGUMENTS * sizeof(*fields));
	size_t size = sites->count * sizeof(*sites->items);

	probe->path = path;
	probe->sites = memcpy(arena_alloc(arena, size), sites->items, size);
	probe->site_count = sites->count;
	for (u32 i = 0; i < PROBE_MAX_ARGUMENTS; i++) {
		AUTO_FREE char *name = xasprintf("arg%u", i);

		if (describe_argument(sites, i, &fields[spec->event.field_count])) {
			fields[spec->event.field_count++].name = arena_strdup(arena, name);
			probe->argument_count = i + 1;
		}
	}
	spec->event.fields = fields;
	spec->event.columns = probe->argument_count ? BIT(COL_PAYLOAD) : 0;
	spec->probe = probe;
	spec->every_hit = true;
	return NULL;
}

struct variable_search {
	const char *name;
	u64 vaddr;
	bool ambiguous;
};

static void match_variable(void *context, const struct named_symbol *symbol)
{
	struct variable_search *search = context;

	if (strcmp(symbol->name, search->name) == 0) {
		search->ambiguous |= search->vaddr && search->vaddr != symbol->vaddr;
		search->vaddr = symbol->vaddr;
	}
}

static struct probe_site site_of_note(struct binary *binary, const struct usdt_note *note)
{
	struct probe_site site = { .file_offset = note->file_offset,
				   .semaphore_offset = note->semaphore_offset };
	const char *rest = note->arguments;

	for (u32 i = 0; i < PROBE_MAX_ARGUMENTS && *rest; i++) {
		AUTO_FREE char *text = usdt_take_argument(&rest);
		struct operand operand;
		struct variable_search search = { .name = operand.symbol };

		operand_parse(ARCH, text, &operand);
		if (operand.symbol[0]) {
			binary_each_symbol(binary, match_variable, &search);
			if (!search.vaddr || search.ambiguous)
				continue;
			operand.argument.offset += search.vaddr - note->vaddr;
		}
		if (operand.argument.flags & ARGUMENT_READABLE)
			site.arguments.items[i] = operand.argument;
	}
	return site;
}

static struct error *add_usdt(struct event_list *list, const struct probed_file *file,
			      const struct usdt_note *notes, size_t count)
{
	AUTO_VEC site_vec sites = { 0 };

	for (size_t i = 0; i < count; i++) {
		if (notes[i].semaphore_vaddr && !notes[i].semaphore_offset)
			return error_new("the kernel cannot raise the semaphore of %s:%s, which is "
					 "not in the file's initialized data",
					 notes->provider, notes->name);
		if (!i || notes[i].vaddr != notes[i - 1].vaddr)
			vec_push(&sites, site_of_note(file->binary, &notes[i]));
	}
	return fill_spec(event_list_add(list, EVENT_PROBE, "usdt:%s:%s:%s", file->typed,
					notes->provider, notes->name),
			 file->path, &sites, &list->arena);
}

struct error *event_list_add_usdt(struct event_list *list, const char *text)
{
	AUTO_RELEASE(probed_file) struct probed_file file = { 0 };
	AUTO_VEC usdt_note_vec notes = { 0 };
	size_t first = list->specs.count;

	TRY(open_file(text, "usdt:PATH:PROVIDER:NAME", &list->arena, &file));
	usdt_read_notes(binary_elf(file.binary), &notes);
	if (!notes.count)
		return error_usage("%s has no USDT probes", file.path);

	struct nearest nearest = { .word = file.rest };

	for (size_t i = 0, count; i < notes.count; i += count) {
		const struct usdt_note *note = &notes.items[i];
		AUTO_FREE char *full_name = xasprintf("%s:%s", note->provider, note->name);
		const char *name = strchr(file.rest, ':') ? full_name : note->name;

		count = usdt_count_sites(&notes, note);
		if (fnmatch(file.rest, name, FNM_CASEFOLD) == 0)
			TRY(add_usdt(list, &file, note, count));
		nearest_offer(&nearest, arena_strdup(&list->arena, name));
	}
	if (list->specs.count == first)
		return error_unknown_name("probe", &nearest, "'trc list --probes PATH' shows them");
	return NULL;
}

struct error *event_list_add_uprobe(struct event_list *list, const char *text)
{
	AUTO_RELEASE(probed_file) struct probed_file file = { 0 };
	AUTO_VEC named_symbol_vec functions = { 0 };
	AUTO_VEC site_vec sites = { 0 };
	struct probe_site site = { 0 };

	TRY(open_file(text, "uprobe:PATH:SYMBOL", &list->arena, &file));

	struct error *error = binary_find_named(file.binary, file.rest, &functions);

	if (error) {
		error->kind = ERROR_USAGE;
		return error;
	}
	for (u32 i = 0; i < ARCH->parameter_count; i++)
		site.arguments.items[i] = (struct probe_argument){
			.base = ARCH->parameters[i],
			.index = PROBE_NO_REGISTER,
			.size = sizeof(u64),
			.flags = ARGUMENT_READABLE | ARGUMENT_SIGNED,
		};
	vec_for_each(function, &functions) {
		if (function->indirect)
			return error_hint(
				error_usage("%s is chosen at run time (an IFUNC)", file.rest),
				"Probe the version for this CPU, which a profile shows.");
		site.file_offset = function->file_offset;
		vec_push(&sites, site);
	}
	return fill_spec(event_list_add(list, EVENT_PROBE, "uprobe:%s", text), file.path, &sites,
			 &list->arena);
}
