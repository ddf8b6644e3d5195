/* Turns conditions into straight-line, short-circuit BPF code, which uses r0 to r5. */
#pragma once

#include "filter/assembler.h"
#include "filter/places.h"

/* The code for a condition may use this much of the top of the stack. */
enum { EMIT_STACK_SIZE = 16 };

/* Jumps to `drop` unless the condition holds as far as the places can tell. */
void emit_cond(struct assembler *as, const struct places *places, const struct cond *cond,
	       struct label *drop);
enum reach emit_reach(const struct places *places, const struct cond *cond);
/* Why the first test that the code leaves out is left out; NULL if there is none. */
const char *emit_obstacle(const struct places *places, const struct cond *cond);

/* For emit.c: tests of the text at a PLACE_MEMORY, which jump to `to` if the outcome is `when`. */
bool emit_can_match(const struct cond *cond);
void emit_match(struct assembler *as, const struct place *text, const struct cond *cond, bool when,
		struct label *to);
