/*
 * libdw's own lookups need .debug_aranges, which clang leaves out, and walk a unit from its top for
 * every address. Here units, the functions of a unit and the calls inlined into a function are each
 * indexed once, when an address first falls among them.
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
	u32 inlines; /* of a function: 1 + an index into its unit's, once they are read */
};

/* How much of a tree of DIEs is searched, and for what. */
enum reach {
	REACH_NOTHING,
	REACH_FUNCTIONS, /* those in namespaces, which are nearly all */
	REACH_ALL_FUNCTIONS, /* those inside classes and other functions too */
	REACH_INLINES,
};

struct unit {
	Dwarf_Die top; /* has the ranges and the lines */
	Dwarf_Die tree; /* has the functions: the same, or the top of a .dwo file */
	const u8 *end; /* of the tree's bytes */
	enum reach searched;
	VEC(struct scope) scopes; /* the values of these intervals index them: */
	struct intervals functions;
	VEC(struct intervals) inlines;
};

struct walk {
	const struct source_index *index;
	struct unit *unit;
	enum reach reach;
	struct intervals *found;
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

	/* Most functions are only declared, which their abbreviation tells at less cost. */
	if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
		return false;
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
		intervals_release(&unit->functions);
		vec_for_each(inlines, &unit->inlines)
			intervals_release(inlines);
		vec_release(&unit->inlines);
	}
	vec_release(&index->units);
	intervals_release(&index->ranges);
	strings_release(&index->paths);
	debug_info_release(&index->info);
	debug_info_release(&index->supplement);
	free(index);
}

/* Returns whether to look among the DIE's children, and sets `scope` to theirs. */
static bool visit(const struct walk *walk, Dwarf_Die *die, u32 *scope)
{
	struct unit *unit = walk->unit;
	bool inlines = walk->reach == REACH_INLINES;
	int tag = dwarf_tag(die);

	if (tag == (inlines ? DW_TAG_inlined_subroutine : DW_TAG_subprogram) &&
	    add_ranges(walk->index, walk->found, die, unit->scopes.count))
		*scope = vec_push(&unit->scopes,
				  (struct scope){ .entry = die->addr,
						  .caller = inlines ? *scope : NO_SCOPE });
	if (inlines)
		return tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
		       tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
	return walk->reach == REACH_ALL_FUNCTIONS || tag == DW_TAG_namespace ||
	       tag == DW_TAG_module;
}

/*
 * Visits the children of `parent`, and returns where they end, or NULL. dwarf_siblingof() would
 * parse a subtree again to step over it, once for every level above.
 */
static u8 *walk_children(const struct walk *walk, Dwarf_Die *parent, u32 scope, unsigned int depth)
{
	Dwarf_Die die, next;

	if (depth == NESTING_LIMIT || dwarf_child(parent, &die) != 0)
		return NULL;
	for (;;) {
		u32 inner = scope;
		u8 *after = visit(walk, &die, &inner) ?
				    walk_children(walk, &die, inner, depth + 1) :
				    NULL;

		if (!after)
			after = dwarf_siblingof(&die, &next) < 0 ? NULL : next.addr;
		if (!after || after >= walk->unit->end)
			return NULL;
		if (!*after)
			return after + 1;
		die = (Dwarf_Die){ .addr = after, .cu = die.cu };
	}
}

static void search(const struct walk *walk, Dwarf_Die *parent, u32 scope)
{
	walk_children(walk, parent, scope, 0);
	intervals_sort(walk->found);
	intervals_index(walk->found);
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

static void open_unit(struct source_index *index, struct unit *unit)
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
	unit->end = unit_end(&unit->tree);
}

static Dwarf_Die die_of(const struct unit *unit, u32 scope)
{
	return (Dwarf_Die){ .addr = unit->scopes.items[scope].entry, .cu = unit->tree.cu };
}

static u32 function_at(struct source_index *index, struct unit *unit, u64 vaddr)
{
	const struct interval *range;

	if (unit->searched == REACH_NOTHING)
		open_unit(index, unit);
	while (!(range = intervals_find(&unit->functions, vaddr)) &&
	       unit->searched != REACH_ALL_FUNCTIONS)
		search(&(struct walk){ index, unit, ++unit->searched, &unit->functions },
		       &unit->tree, NO_SCOPE);
	return range ? range->value : NO_SCOPE;
}

static u32 innermost_scope(struct source_index *index, struct unit *unit, u64 vaddr)
{
	u32 function = function_at(index, unit, vaddr);

	if (function == NO_SCOPE)
		return NO_SCOPE;
	if (!unit->scopes.items[function].inlines) {
		struct intervals inlines = { 0 };
		Dwarf_Die die = die_of(unit, function);

		search(&(struct walk){ index, unit, REACH_INLINES, &inlines }, &die, function);
		unit->scopes.items[function].inlines = vec_push(&unit->inlines, inlines) + 1;
	}

	const struct interval *range = intervals_find(
		&unit->inlines.items[unit->scopes.items[function].inlines - 1], vaddr);

	return range ? range->value : function;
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
	u32 at = innermost_scope(index, unit, vaddr);

	if (lines)
		place_at_address(index, unit, vaddr, &level);
	if (at == NO_SCOPE)
		vec_push(levels, level);
	for (; at != NO_SCOPE; at = unit->scopes.items[at].caller) {
		struct scope *scope = &unit->scopes.items[at];
		Dwarf_Die die = die_of(unit, at);

		if (!scope->name)
			scope->name = function_name(&die);
		level.name = scope->name;
		level.inlined = scope->caller != NO_SCOPE;
		vec_push(levels, level);
		level = (struct source_frame){ 0 };
		if (lines && scope->caller != NO_SCOPE)
			place_at_call(index, unit, &die, &level);
	}
	if (!debug_info_intact(&index->info) || !debug_info_intact(&index->supplement))
		levels->count = 0;
}
