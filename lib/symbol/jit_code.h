/*
 * The generated code of one process through time: an address may hold one function after another.
 */
#pragma once

#include "lib/base/arena.h"
#include "lib/symbol/search.h"

struct jit_function {
	u64 start, size;
	u64 time_ns; /* from when on it is there */
	const char *name;
};

struct jit_link {
	u32 function;
	u32 older; /* 1 + the index of the next link, or 0 */
};

/* A zeroed one is empty. */
struct jit_code {
	VEC(struct jit_function) functions;
	VEC(struct jit_link) links;
	struct u32_map pages; /* 1 + the index of the newest link of each page */
	struct arena names;
	size_t bytes;
	u64_vec *changes; /* gets each time at which a named address takes another name */
};

/* Copies the name. Past a limit on memory, adds nothing and returns false. */
bool jit_code_add(struct jit_code *code, const struct jit_function *function);
/*
 * The function that was at `addr` at that time. Failing that, the first to come: a runtime may list
 * its code long after generating it. The pointer lasts until the next addition.
 */
const struct jit_function *jit_code_find(const struct jit_code *code, u64 addr, u64 time_ns);
void jit_code_release(struct jit_code *code);
