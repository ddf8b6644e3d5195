/* Names the stubs through which a file calls functions in others, as "NAME@plt". */
#pragma once

#include "lib/symbol/symtab.h"

/* Addresses outside this are no stubs. */
struct plt_span {
	u64 start, end;
};

struct plt_span plt_span(Elf *elf);
/* `functions` names the targets that the file resolves for itself. The name is put in `name`. */
bool plt_find(Elf *elf, const struct symtab *functions, u64 vaddr, struct buf *name,
	      struct found_symbol *found);
