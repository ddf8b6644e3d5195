#include "lib/symbol/symtab.h"

#include "lib/symbol/elf_file.h"

#define VERSION_HIDDEN 0x8000

bool symbol_section_open(struct symbol_section *section, Elf *elf, u32 type)
{
	Elf_Scn *table = elf_section_of_type(elf, type);
	GElf_Shdr header;
	GElf_Ehdr file;

	*section = (struct symbol_section){ .elf = elf, .dynamic = type == SHT_DYNSYM };
	if (!table || !gelf_getshdr(table, &header) || !gelf_getehdr(elf, &file))
		return false;

	struct cursor names = elf_section_bytes(elf_getscn(elf, header.sh_link));

	section->symbols = elf_getdata(table, NULL);
	if (!section->symbols || section->symbols->d_type != ELF_T_SYM || !cursor_left(&names) ||
	    names.end[-1])
		return false;
	section->names = (const char *)names.at;
	section->names_size = cursor_left(&names);
	section->count = MIN(section->symbols->d_size / gelf_fsize(elf, ELF_T_SYM, 1, EV_CURRENT),
			     (size_t)INT32_MAX);
	section->native = gelf_getclass(elf) == ELFCLASS64;
	section->thumb = file.e_machine == EM_ARM;

	Elf_Scn *versioning = section->dynamic ? elf_section_of_type(elf, SHT_GNU_versym) : NULL;
	Elf_Data *versions = versioning ? elf_getdata(versioning, NULL) : NULL;

	if (versions && versions->d_type == ELF_T_HALF && versions->d_size / 2 >= section->count)
		section->versions = versions->d_buf;
	return true;
}

static bool defining_section(const struct symbol_section *section, const GElf_Sym *symbol,
			     GElf_Shdr *header)
{
	return gelf_getshdr(elf_getscn(section->elf, symbol->st_shndx), header) &&
	       symbol->st_value - header->sh_addr < header->sh_size;
}

/* Hand-written assembly often leaves its functions without a type. */
static bool is_code_label(const struct symbol_section *section, const GElf_Sym *symbol)
{
	char first = section->names[symbol->st_name];
	GElf_Shdr header;

	return first != '$' && first != '.' && GELF_ST_VISIBILITY(symbol->st_other) != STV_HIDDEN &&
	       defining_section(section, symbol, &header) && header.sh_flags & SHF_EXECINSTR;
}

enum symbol_class symbol_section_get(const struct symbol_section *section, u32 index,
				     GElf_Sym *symbol)
{
	if (index >= section->count)
		*symbol = (GElf_Sym){ 0 };
	else if (section->native)
		*symbol = ((const Elf64_Sym *)section->symbols->d_buf)[index];
	else
		gelf_getsym(section->symbols, index, symbol);
	if (symbol->st_name >= section->names_size)
		symbol->st_name = 0;
	if (!symbol->st_name || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
		return SYMBOL_IGNORED;

	switch (GELF_ST_TYPE(symbol->st_info)) {
	case STT_FUNC:
	case STT_GNU_IFUNC:
		symbol->st_value &= ~(u64)section->thumb;
		return SYMBOL_FUNCTION;
	case STT_OBJECT:
		return SYMBOL_VARIABLE;
	case STT_NOTYPE:
		return is_code_label(section, symbol) ? SYMBOL_FUNCTION : SYMBOL_IGNORED;
	default:
		return SYMBOL_IGNORED;
	}
}

const char *symbol_section_name(const struct symbol_section *section, const GElf_Sym *symbol,
				struct buf *scratch)
{
	const char *name = section->names + symbol->st_name;
	const char *version = strchr(name, '@');

	if (!version || version == name)
		return name;
	scratch->size = 0;
	buf_add(scratch, name, version - name);
	return buf_cstr(scratch);
}

/* An interval's value is the symbol's index, doubled, plus that of its section. */
static const struct symbol_section *get(const struct symtab *table, u32 value, GElf_Sym *symbol)
{
	const struct symbol_section *section = &table->sections->items[value % 2];

	symbol_section_get(section, value / 2, symbol);
	return section;
}

/* Of the names at one address, the one that callers write gets the most. */
static u64 merit(const struct symtab *table, u32 value)
{
	GElf_Sym symbol;
	const struct symbol_section *section = get(table, value, &symbol);
	const char *name = section->names + symbol.st_name;
	const char *version = strchrnul(name, '@');
	bool obsolete = section->versions ? section->versions[value / 2] & VERSION_HIDDEN :
					    version[0] && version[1] != '@';
	u64 score = symbol.st_size != 0;

	score = score << 1 | (GELF_ST_TYPE(symbol.st_info) != STT_NOTYPE);
	score = score << 1 | (GELF_ST_BIND(symbol.st_info) != STB_LOCAL);
	score = score << 1 | !obsolete;
	score = score << 1 | !memchr(name, '.', version - name); /* such as "f.localalias" */
	score = score << 1 | starts_with(name, "__vdso_"); /* libc has the plain name too */
	score = score << 8 | (u8)~strspn(name, "_");
	score = score << 1 | !starts_with(name, "__GI_"); /* glibc's internal aliases */
	score = score << 1 | (GELF_ST_BIND(symbol.st_info) != STB_WEAK);
	return score << 32 | (u32)(version - name);
}

static void choose_among_aliases(struct symtab *table)
{
	struct interval *ranges = table->ranges.all.items;
	size_t kept = 0;
	u64 covered = 0;

	vec_for_each(range, &table->ranges.all) {
		if (kept && ranges[kept - 1].start == range->start) {
			u32 size = MAX(range->size, ranges[kept - 1].size);

			if (merit(table, range->value) > merit(table, ranges[kept - 1].value))
				ranges[kept - 1].value = range->value;
			ranges[kept - 1].size = size;
		} else if (range->size || range->start >= covered) {
			/* The others are labels inside a function. */
			ranges[kept++] = *range;
		}
		covered = MAX(covered, range->start + range->size);
	}
	table->ranges.all.count = kept;
}

/* A function of no size runs up to the next, but only where the table lists every function. */
static void size_labels(struct symtab *table)
{
	vec_for_each(range, &table->ranges.all) {
		GElf_Shdr header;
		GElf_Sym symbol;

		if (range->size)
			continue;

		const struct symbol_section *section = get(table, range->value, &symbol);

		if (section->dynamic || !defining_section(section, &symbol, &header))
			continue;

		u64 end = header.sh_addr + header.sh_size;

		if (range != &vec_last(&table->ranges.all))
			end = MIN(end, range[1].start);
		range->size = MIN(end - range->start, UINT32_MAX);
	}
}

void symtab_build(struct symtab *table, const struct symbol_sections *sections,
		  enum symbol_class class)
{
	table->sections = sections;
	for (u32 which = 0; which < sections->count; which++) {
		const struct symbol_section *section = &sections->items[which];
		GElf_Sym symbol;

		vec_reserve(&table->ranges.all, section->count);
		for (u32 i = 1; i < section->count; i++) {
			if (symbol_section_get(section, i, &symbol) == class)
				intervals_add(&table->ranges, symbol.st_value, symbol.st_size,
					      i * 2 + which);
		}
	}
	intervals_sort(&table->ranges);
	choose_among_aliases(table);
	if (class == SYMBOL_FUNCTION)
		size_labels(table);
	intervals_index(&table->ranges);
	table->names = xcalloc(table->ranges.all.count, sizeof(*table->names));
}

bool symtab_find(const struct symtab *table, u64 vaddr, struct buf *scratch,
		 struct found_symbol *found)
{
	const struct interval *range = intervals_find(&table->ranges, vaddr);
	GElf_Sym symbol;

	if (!range)
		return false;

	const char **name = &table->names[range - table->ranges.all.items];

	*found = (struct found_symbol){ *name, range->start, range->size };
	if (!*name) {
		found->name =
			symbol_section_name(get(table, range->value, &symbol), &symbol, scratch);
		*name = found->name == scratch->data ? NULL : found->name;
	}
	return true;
}

void symtab_release(struct symtab *table)
{
	intervals_release(&table->ranges);
	free(MOVE(table->names));
	table->sections = NULL;
}
