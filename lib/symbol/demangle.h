/* Turns the symbols of C++ and Rust into the names that people wrote. Any thread may call these. */
#pragma once

#include "lib/base/buf.h"

/*
 * Appends the name without its parameters or a Rust hash, and keeps an ending such as "@plt".
 * Returns false, and appends nothing, if the symbol is not mangled.
 */
bool demangle_into(struct buf *out, const char *symbol);
/*
 * Appends a C++ name with its parameters, which tell overloads apart, and the same for each of the
 * compiler's copies of it. Returns false, and appends nothing, for any other symbol.
 */
bool demangle_signature(struct buf *out, const char *symbol);
/* What demangle_into() gives, or a copy of a symbol that is not mangled. To be freed. */
char *demangle(const char *symbol);
