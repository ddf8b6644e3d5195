/* The code that the kernel maps into every process. */
#pragma once

#include "lib/symbol/elf_file.h"
#include "lib/symbol/symtab.h"

static inline bool mapping_is_vdso(const struct mapped_file *mapped)
{
	return strcmp(mapped->path, "[vdso]") == 0;
}

/* Whether it is the kind that trc has too: a 32-bit process has another, and has it lower. */
static inline bool vdso_is_native(const struct mapped_file *mapped)
{
	return mapped->start >= 4 * GIB;
}

/* Each gives a copy, or NULL. */
struct elf_file *vdso_own(void);
struct elf_file *vdso_of_process(const struct mapped_file *mapped);

/*
 * On many kernels an exported function is one jump to a body that has no symbol. Finds the
 * function whose body holds `vaddr`, and gives the body's extent.
 */
bool vdso_find_body(Elf *elf, const struct symtab *functions, u64 vaddr, struct buf *scratch,
		    struct found_symbol *found);
