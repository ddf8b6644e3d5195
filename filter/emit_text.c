/* BPF code that matches text of a fixed size, in which anything may follow the NUL. */
#include <fnmatch.h>

#include "filter/emit.h"
#include "filter/glob.h"

enum { MAX_STEPS = 62 };

bool emit_can_match(const struct cond *cond)
{
	return !cond->glob || (u32)glob_length(cond->pattern) <= MAX_STEPS;
}

/* Compares the first bytes, as many at a time as their alignment allows. */
static void match_bytes(struct assembler *as, const struct place *text, const char *bytes,
			u32 length, struct label *differs)
{
	for (u32 at = 0, size; at < length; at += size) {
		u64 wanted = 0;

		size = sizeof(u64);
		while (size > length - at || (text->offset + at) % size)
			size /= 2;
		memcpy(&wanted, bytes + at, size);
		as_load(as, BPF_REG_0, text->base, text->offset + (int)at, size);
		as_jump_if(as, BPF_JNE, BPF_REG_0, wanted, differs);
	}
}

/*
 * Runs the pattern as an automaton in one register, whose bit N says that the text so far can
 * match N steps. A table gives, for each byte, the bits that it can lead to.
 */
static void match_glob(struct assembler *as, const struct place *text, const char *pattern,
		       struct label *differs)
{
	u64 leads_to[256] = { 0 }, stays = 0, last = 1;
	struct label end = { 0 };

	for (size_t length; (length = glob_step(pattern)); pattern += length) {
		AUTO_FREE char *step = xstrndup(pattern, length);

		if (*step == '*') {
			stays |= last;
			continue;
		}
		last <<= 1;
		for (int byte = 1; byte < 256; byte++)
			leads_to[byte] |= fnmatch(step, (char[]){ (char)byte, 0 }, 0) ? 0 : last;
	}
	as_map_value(as, BPF_REG_4, MAP_CONSTANTS, as_constant(as, leads_to, sizeof(leads_to)));
	as_alu(as, BPF_MOV, BPF_REG_5, stays);
	/* The state starts at 1. From the table, the verifier cannot tell paths apart by it. */
	as_load(as, BPF_REG_0, BPF_REG_4, 0, sizeof(u64));
	as_alu(as, BPF_ADD, BPF_REG_0, 1);
	for (u32 at = 0; at < text->size; at++) {
		as_load(as, BPF_REG_1, text->base, text->offset + (int)at, 1);
		as_jump_if(as, BPF_JEQ, BPF_REG_1, 0, &end);
		as_alu(as, BPF_LSH, BPF_REG_1, 3);
		as_alu_reg(as, BPF_ADD, BPF_REG_1, BPF_REG_4);
		as_load(as, BPF_REG_1, BPF_REG_1, 0, sizeof(u64));
		as_alu_reg(as, BPF_MOV, BPF_REG_3, BPF_REG_0);
		as_alu(as, BPF_LSH, BPF_REG_3, 1);
		as_alu_reg(as, BPF_AND, BPF_REG_3, BPF_REG_1);
		as_alu_reg(as, BPF_AND, BPF_REG_0, BPF_REG_5);
		as_alu_reg(as, BPF_OR, BPF_REG_0, BPF_REG_3);
	}
	as_label(as, &end);
	as_alu(as, BPF_AND, BPF_REG_0, last);
	as_jump_if(as, BPF_JEQ, BPF_REG_0, 0, differs);
}

void emit_match(struct assembler *as, const struct place *text, const struct cond *cond, bool when,
		struct label *to)
{
	const char *pattern = cond->pattern;
	size_t plain = cond->glob ? strcspn(pattern, "*?[\\") : strlen(pattern);
	struct label past = { 0 }, *differs = when ? &past : to;

	if (plain > text->size)
		as_jump(as, differs);
	else if (!cond->glob)
		match_bytes(as, text, pattern, MIN(plain + 1, text->size), differs);
	else if (strcmp(pattern + plain, "*") == 0)
		match_bytes(as, text, pattern, plain, differs);
	else
		match_glob(as, text, pattern, differs);
	if (when)
		as_jump(as, to);
	as_label(as, &past);
}
