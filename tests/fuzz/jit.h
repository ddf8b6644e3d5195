#pragma once

#include "lib/symbol/jit_formats.h"
#include "tests/fuzz/harness.h"

/* Whatever a lookup finds must cover the address. */
static inline void check_lookups(const struct jit_code *code)
{
	vec_for_each(function, &code->functions) {
		u64 addr = function->start + function->size / 2;
		const struct jit_function *found = jit_code_find(code, addr, function->time_ns);

		if (found &&
		    (addr - found->start >= found->size || strlen(found->name) > JIT_PIECE_SIZE))
			abort();
	}
}
