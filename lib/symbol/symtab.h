/* The functions or the variables of ELF symbol tables, by address. A zeroed table is empty. */
#pragma once

#include <gelf.h>

#include "lib/base/buf.h"
#include "lib/symbol/intervals.h"
#include "lib/symbol/search.h"

/* One symbol table section. It points into its Elf. */
struct symbol_section {
	Elf *elf;
	Elf_Data *symbols;
	const char *names;
	size_t names_size;
	const u16 *versions; /* or NULL */
	u32 count;
	bool dynamic;
	bool native; /* an array of Elf64_Sym */
	bool thumb; /* the low bit of a function's address gives its instruction set */
};

enum symbol_class { SYMBOL_IGNORED, SYMBOL_FUNCTION, SYMBOL_VARIABLE };

/* `type` is SHT_SYMTAB or SHT_DYNSYM. Returns false if there is none. */
bool symbol_section_open(struct symbol_section *section, Elf *elf, u32 type);
enum symbol_class symbol_section_get(const struct symbol_section *section, u32 index,
				     GElf_Sym *symbol);
/* The name without its version. It may be put in `scratch`. */
const char *symbol_section_name(const struct symbol_section *section, const GElf_Sym *symbol,
				struct buf *scratch);

/* A full table; or the dynamic one and the supplement of MiniDebugInfo. */
struct symbol_sections {
	struct symbol_section items[2];
	size_t count;
};

struct symtab {
	struct intervals ranges;
	const char **names; /* by range, once found: the symbol and its text are slow to reach */
	const struct symbol_sections *sections; /* NULL until it is built */
};

/* `sections` must outlast the table. */
void symtab_build(struct symtab *table, const struct symbol_sections *sections,
		  enum symbol_class class);
bool symtab_find(const struct symtab *table, u64 vaddr, struct buf *scratch,
		 struct found_symbol *found);
void symtab_release(struct symtab *table);
