/* Turns the symbols of C++ and Rust into the names that people wrote. Any thread may call these. */
#pragma once

#include "lib/base/buf.h"

/*
 * Appends the name without its parameters or a Rust hash, and keeps an ending such as "@plt".
 * Returns false, and appends nothing, if the symbol is not mangled.
 */
bool demangle_into(struct buf *out, const char *symbol);
/* The same, or a copy of a symbol that is not mangled. To be freed. */
char *demangle(const char *symbol);
