/*
 * libdw's own lookups need .debug_aranges, which clang leaves out, and walk a unit from its top for
 * every address. Here the units are indexed by their own ranges, and each is walked once.
 */
#include "lib/symbol/source.h"

#include <dwarf.h>

#include "lib/base/log.h"
#include "lib/symbol/debug_info.h"
#include "lib/symbol/intervals.h"
#include "lib/symbol/locate.h"

#define NESTING_LIMIT 2048
#define NO_SCOPE UINT32_MAX

/* A function's code, or a copy of it inside another's. */
struct scope {
	void *entry; /* the address of its DIE */
	const char *name; /* NULL until it is needed */
	u32 caller; /* the scope that it was inlined into, or NO_SCOPE */
};

struct unit {
	Dwarf_Die top; /* has the ranges and the lines */
	Dwarf_Die tree; /* has the functions: the same, or the top of a .dwo file */
	bool walked;
	VEC(struct scope) scopes;
	struct intervals ranges; /* the values index `scopes` */
};

struct source_index {
	struct debug_info info, supplement;
	VEC(struct unit) units;
	struct intervals ranges; /* the values index `units` */
	u64 code_start; /* the ranges of code that the linker dropped lie below it */
	struct strings paths;
	bool lacks_dwo; /* and has said so */
};

static bool add_ranges(const struct source_index *index, struct intervals *ranges, Dwarf_Die *die,
		       u32 value)
{
	size_t before = ranges->all.count;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		if (start >= index->code_start && start < end)
			intervals_add(ranges, start, end - start, value);
	}
	return ranges->all.count > before;
}

static u64 lowest_code_address(Elf *elf)
{
	u64 lowest = UINT64_MAX;
	GElf_Shdr header;
	const char *name;

	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, &header, &name));) {
		if (header.sh_flags & SHF_EXECINSTR)
			lowest = MIN(lowest, (u64)header.sh_addr);
	}
	return lowest;
}

struct source_index *source_index_new(const struct search_options *options, struct elf_file *file)
{
	struct source_index *index = NEW(struct source_index);
	AUTO(elf_file) struct elf_file *supplement = locate_supplement(options, file);
	struct unit unit = { 0 };

	if (!debug_info_open(&index->info, file)) {
		source_index_free(index);
		return NULL;
	}
	if (supplement && debug_info_open(&index->supplement, supplement))
		dwarf_setalt(index->info.dwarf, index->supplement.dwarf);
	index->code_start = lowest_code_address(file->elf);
	for (Dwarf_CU *cu = NULL;
	     dwarf_get_units(index->info.dwarf, cu, &cu, NULL, NULL, &unit.top, NULL) == 0;) {
		if (unit.top.addr &&
		    add_ranges(index, &index->ranges, &unit.top, index->units.count))
			vec_push(&index->units, unit);
	}
	intervals_sort(&index->ranges);
	intervals_index(&index->ranges);
	return index;
}

void source_index_free(struct source_index *index)
{
	if (!index)
		return;
	vec_for_each(unit, &index->units) {
		vec_release(&unit->scopes);
		intervals_release(&unit->ranges);
	}
	vec_release(&index->units);
	intervals_release(&index->ranges);
	strings_release(&index->paths);
	debug_info_release(&index->info);
	debug_info_release(&index->supplement);
	free(index);
}

/* Returns the scope of the DIE's children. */
static u32 visit(const struct source_index *index, struct unit *unit, Dwarf_Die *die, u32 outer)
{
	int tag = dwarf_tag(die);

	if (tag == DW_TAG_subprogram)
		outer = NO_SCOPE;
	else if (tag != DW_TAG_inlined_subroutine || outer == NO_SCOPE)
		return outer;
	if (!add_ranges(index, &unit->ranges, die, unit->scopes.count))
		return outer;
	return vec_push(&unit->scopes, (struct scope){ .entry = die->addr, .caller = outer });
}

/*
 * Visits the children of `parent` and all below them, and returns where they end, or NULL.
 * dwarf_siblingof() would parse each subtree again to step over it, once for every level above.
 */
static u8 *walk(const struct source_index *index, struct unit *unit, Dwarf_Die *parent, u32 scope,
		unsigned int depth, const u8 *end)
{
	Dwarf_Die die, next;

	if (depth == NESTING_LIMIT || dwarf_child(parent, &die) != 0)
		return NULL;
	for (;;) {
		u32 inner = visit(index, unit, &die, scope);
		u8 *after = dwarf_haschildren(&die) > 0 ?
				    walk(index, unit, &die, inner, depth + 1, end) :
				    NULL;

		if (!after)
			after = dwarf_siblingof(&die, &next) < 0 ? NULL : next.addr;
		if (!after || after >= end)
			return NULL;
		if (!*after)
			return after + 1;
		die = (Dwarf_Die){ .addr = after, .cu = die.cu };
	}
}

/* Where the bytes of a unit end, or NULL. */
static const u8 *unit_end(Dwarf_Die *top)
{
	Dwarf_Off offset = dwarf_dieoffset(top), next;

	if (dwarf_nextcu(dwarf_cu_getdwarf(top->cu), offset - dwarf_cuoffset(top), &next, NULL,
			 NULL, NULL, NULL) != 0)
		return NULL;
	return (const u8 *)top->addr + (next - offset);
}

static const char *text_of(Dwarf_Die *die, int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static void walk_unit(struct source_index *index, struct unit *unit)
{
	u8 type = 0;

	dwarf_cu_info(unit->top.cu, NULL, &type, NULL, &unit->tree, NULL, NULL, NULL);
	if (type == DW_UT_skeleton && !unit->tree.addr && !index->lacks_dwo) {
		index->lacks_dwo = true;
		log_warn("%s is missing or stale: inlined calls are left out for such files",
			 text_of(&unit->top, DW_AT_dwo_name)		 ?:
				 text_of(&unit->top, DW_AT_GNU_dwo_name) ?:
									   "a .dwo file");
	}
	if (type != DW_UT_skeleton || !unit->tree.addr)
		unit->tree = unit->top;
	walk(index, unit, &unit->tree, NO_SCOPE, 0, unit_end(&unit->tree));
	intervals_sort(&unit->ranges);
	intervals_index(&unit->ranges);
	unit->walked = true;
}

static const char *function_name(Dwarf_Die *die)
{
	return text_of(die, DW_AT_linkage_name)		     ?:
		       text_of(die, DW_AT_MIPS_linkage_name) ?:
							       text_of(die, DW_AT_name);
}

static u64 number(Dwarf_Die *die, int name, u64 fallback)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : fallback;
}

/* libdw joins a file to its directory, but not that to the directory of the compilation. */
static const char *full_path(struct source_index *index, struct unit *unit, const char *file)
{
	if (!file || file[0] == '/')
		return file;

	const char *directory = text_of(&unit->top, DW_AT_comp_dir);

	if (!directory || (starts_with(file, directory) && file[strlen(directory)] == '/'))
		return file;

	AUTO_FREE char *path = xasprintf("%s/%s", directory, file);

	return strings_get(&index->paths, strings_intern(&index->paths, path));
}

static void place_at_address(struct source_index *index, struct unit *unit, u64 vaddr,
			     struct source_frame *level)
{
	Dwarf_Line *row = dwarf_getsrc_die(&unit->top, vaddr);
	int line;

	if (row && dwarf_lineno(row, &line) == 0) {
		level->file = full_path(index, unit, dwarf_linesrc(row, NULL, NULL));
		level->line = line;
	}
}

static void place_at_call(struct source_index *index, struct unit *unit, Dwarf_Die *callee,
			  struct source_frame *level)
{
	u64 file = number(callee, DW_AT_call_file, UINT64_MAX);
	Dwarf_Files *files;

	level->line = number(callee, DW_AT_call_line, 0);
	if (dwarf_getsrcfiles(&unit->top, &files, NULL) == 0)
		level->file = full_path(index, unit, dwarf_filesrc(files, file, NULL, NULL));
}

void source_index_find(struct source_index *index, u64 vaddr, bool lines, source_frame_vec *levels)
{
	const struct interval *range = intervals_find(&index->ranges, vaddr);
	struct source_frame level = { 0 };

	levels->count = 0;
	if (!range)
		return;

	struct unit *unit = &index->units.items[range->value];

	if (!unit->walked)
		walk_unit(index, unit);
	if (lines)
		place_at_address(index, unit, vaddr, &level);
	range = intervals_find(&unit->ranges, vaddr);
	if (!range) {
		vec_push(levels, level);
		return;
	}
	for (u32 at = range->value; at != NO_SCOPE; at = unit->scopes.items[at].caller) {
		struct scope *scope = &unit->scopes.items[at];
		Dwarf_Die die = { .addr = scope->entry, .cu = unit->tree.cu };

		if (!scope->name)
			scope->name = function_name(&die);
		level.name = scope->name;
		level.inlined = scope->caller != NO_SCOPE;
		vec_push(levels, level);
		level = (struct source_frame){ 0 };
		if (lines && scope->caller != NO_SCOPE)
			place_at_call(index, unit, &die, &level);
	}
}
