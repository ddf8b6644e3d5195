/* Finds functions and variables by name, for filters and probes. */
#pragma once

#include "lib/base/error.h"
#include "lib/symbol/binary.h"

/* The file that is at `path` now. Fails unless it is ELF. */
struct error *binaries_open(struct binaries *binaries, const char *path, struct binary **out)
	MUST_USE;

struct named_symbol {
	const char *name; /* not demangled, without a version; lasts until the visitor returns */
	u64 vaddr, size;
	u64 file_offset; /* 0 for a variable in .bss */
	bool function;
	bool indirect; /* an IFUNC: this is the resolver, which runs once, and not the function */
};

typedef VEC(struct named_symbol) named_symbol_vec;
typedef void symbol_visitor(void *context, const struct named_symbol *symbol);

/* Every function and variable that the file or its debug file defines, aliases included. */
void binary_each_symbol(struct binary *binary, symbol_visitor *visit, void *context);
/*
 * Appends each function whose symbol or demangled name is `name`, once per address: overloads,
 * versions and static functions may give several. Their `name` is the argument. Fails if there is
 * none, and suggests the nearest name.
 */
struct error *binary_find_named(struct binary *binary, const char *name, named_symbol_vec *out)
	MUST_USE;
/* The file offset of an address in the file's own tables. */
bool binary_file_offset(struct binary *binary, u64 vaddr, u64 *file_offset);

/* The same for the running kernel and its modules; `vaddr` is the runtime address. */
struct error *kernel_each_symbol(symbol_visitor *visit, void *context) MUST_USE;
