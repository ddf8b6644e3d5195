/*
 * What is known of one build of a program while its files are open: its layout, its debug file and
 * its symbols, each read on first use. For lib/symbol only.
 */
#pragma once

#include "lib/symbol/binary.h"
#include "lib/symbol/elf_file.h"
#include "lib/symbol/plt.h"

struct segment {
	u64 file_offset, vaddr, size;
};

struct contents {
	const struct search_options *options;
	const struct mapped_file *mapped; /* with the identity, if it is known */
	bool live;
	struct elf_file *file; /* NULL if only the debug file was found */
	struct elf_file *debug, *mini_debug;
	bool debug_sought, sections_read;
	VEC(struct segment) segments;
	struct symbol_sections sections;
	struct symtab functions, variables;
	struct plt_span plt; /* set with `functions` */
	struct buf name;
};

/* Takes over `file`. Without one, returns NULL unless a debug file can stand in. */
struct contents *contents_new(const struct search_options *options,
			      const struct mapped_file *mapped, bool live, struct elf_file *file);
void contents_free(struct contents *contents);

struct elf_file *contents_debug(struct contents *contents);
/* Whether neither it nor its debug file has a full symbol table. Reads no symbols. */
bool contents_is_stripped(struct contents *contents);
/* The best symbol tables that there are. */
const struct symbol_sections *contents_sections(struct contents *contents);
bool contents_find_function(struct contents *contents, u64 vaddr, struct found_symbol *found);
bool contents_find_variable(struct contents *contents, u64 vaddr, struct found_symbol *found);

/* Opens the binary if need be. NULL if it is not to be found. */
struct contents *binary_contents(struct binary *binary);
