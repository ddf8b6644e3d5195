/* Finds the ELF file behind a mapping, and its debug files, and makes sure that they are right. */
#pragma once

#include "lib/symbol/elf_file.h"
#include "lib/symbol/search.h"

enum absence {
	ABSENT_GONE,
	ABSENT_REPLACED, /* another file has the path */
	ABSENT_DENIED,
	ABSENT_UNPROVEN, /* nothing tells whether the file at the path is the right one */
	ABSENT_OTHER_FORMAT, /* it is there, but is not ELF */
	ABSENCES
};

/* Each returns NULL if it finds nothing. */
struct elf_file *locate_live(const struct mapped_file *mapped, enum absence *why);
struct elf_file *locate_recorded(const struct search_options *options,
				 const struct mapped_file *mapped, enum absence *why);
/* `file` is the program itself, or NULL. `pid` gives a root to search first, unless it is 0. */
struct elf_file *locate_debug(const struct search_options *options, const char *path, s32 pid,
			      const struct identity *identity, struct elf_file *file);
/* The file with the DWARF that dwz took out of `debug`. */
struct elf_file *locate_supplement(const struct search_options *options, struct elf_file *debug);
/* The symbol table that is packed into .gnu_debugdata. */
struct elf_file *locate_mini_debug(struct elf_file *file);
