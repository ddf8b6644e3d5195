#include "lib/symbol/lookup.h"

#include <ctype.h>

#include "lib/base/text.h"
#include "lib/symbol/contents.h"
#include "lib/symbol/demangle.h"
#include "lib/symbol/kallsyms.h"

void binary_each_symbol(struct binary *binary, symbol_visitor *visit, void *context)
{
	struct contents *contents = binary_contents(binary);
	const struct symbol_sections *sections = contents ? contents_sections(contents) : NULL;
	AUTO_RELEASE(buf) struct buf scratch = { 0 };

	for (size_t which = 0; sections && which < sections->count; which++) {
		const struct symbol_section *section = &sections->items[which];

		for (u32 i = 1; i < section->count; i++) {
			GElf_Sym symbol;
			enum symbol_class class = symbol_section_get(section, i, &symbol);

			if (class == SYMBOL_IGNORED)
				continue;

			struct named_symbol named = {
				.name = symbol_section_name(section, &symbol, &scratch),
				.vaddr = symbol.st_value,
				.size = symbol.st_size,
				.function = class == SYMBOL_FUNCTION,
				.indirect = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC,
			};

			binary_file_offset(binary, named.vaddr, &named.file_offset);
			visit(context, &named);
		}
	}
}

struct name_search {
	const char *name;
	named_symbol_vec *out;
	struct u32_map seen; /* by address */
	struct buf demangled;
	struct nearest nearest;
	char *suggestion;
};

static const char *shown_name(struct name_search *search, const char *symbol)
{
	search->demangled.size = 0;
	return demangle_into(&search->demangled, symbol) ? buf_cstr(&search->demangled) : symbol;
}

static void match_name(void *context, const struct named_symbol *symbol)
{
	struct name_search *search = context;

	if (!symbol->function)
		return;
	if (strcmp(symbol->name, search->name) != 0 &&
	    strcmp(shown_name(search, symbol->name), search->name) != 0)
		return;
	/* The part that a compiler splits off as "NAME.cold" is jumped to, never called. */
	if (strstr(symbol->name, ".cold") && !strstr(search->name, ".cold"))
		return;
	if ((*u32_map_slot(&search->seen, symbol->vaddr))++)
		return;
	vec_push(search->out, *symbol);
	vec_last(search->out).name = search->name;
}

static void offer_name(void *context, const struct named_symbol *symbol)
{
	struct name_search *search = context;
	const char *name = shown_name(search, symbol->name);

	if (symbol->function)
		nearest_offer(&search->nearest, name);
	if (search->nearest.best == name) {
		free(search->suggestion);
		search->nearest.best = search->suggestion = xstrdup(name);
	}
}

struct error *binary_find_named(struct binary *binary, const char *name, named_symbol_vec *out)
{
	struct name_search search = { .name = name, .out = out, .nearest.word = name };
	struct error *error = NULL;

	binary_each_symbol(binary, match_name, &search);
	if (!search.seen.count) {
		binary_each_symbol(binary, offer_name, &search);
		error = error_usage("no function is named '%s'", name);
		if (search.suggestion)
			error = error_hint(error, "did you mean '%s'?", search.suggestion);
		else if (binary_advice(binary))
			error = error_hint(error, "%s", binary_advice(binary));
	}
	u32_map_release(&search.seen);
	buf_release(&search.demangled);
	free(search.suggestion);
	return error;
}

struct error *kernel_each_symbol(symbol_visitor *visit, void *context)
{
	AUTO_RELEASE(kallsyms) struct kallsyms table = { 0 };

	if (!kallsyms_load(&table, KALLSYMS_PATH))
		return error_errno("cannot read " KALLSYMS_PATH);
	if (!table.lines.count)
		return error_new("cannot read the kernel's symbols: " KALLSYMS_HIDDEN);
	vec_for_each(line, &table.lines) {
		const struct interval *range = intervals_find(&table.ranges, line->addr);
		struct named_symbol named = {
			.name = line->name,
			.vaddr = line->addr,
			.size = range ? range->size : 0,
			.function = tolower(line->type) == 't' || tolower(line->type) == 'w',
		};

		visit(context, &named);
	}
	return NULL;
}
