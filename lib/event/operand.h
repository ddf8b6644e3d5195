/* The assembler operands that USDT notes use for arguments, for each architecture. */
#pragma once

#include "lib/base/base.h"
#include "lib/event/probe_argument.h"

enum { OPERAND_SYMBOL_SIZE = 256 };

struct operand {
	struct probe_argument argument;
	/* If not "", the distance from the probe to this variable is yet to be added. */
	char symbol[OPERAND_SYMBOL_SIZE];
};

struct probe_arch {
	u16 elf_machine;
	/* Fills in the place of a value. Returns false for one that BPF cannot reach. */
	bool (*parse)(const char *text, struct operand *operand);
	u8 parameter_count; /* of those that the C calling convention passes in registers */
	u8 parameters[8];
};

extern const struct probe_arch probe_arch_x86, probe_arch_arm64;

/* Parses "[-]SIZE[f]@OPERAND". One that cannot be read comes back without ARGUMENT_READABLE. */
void operand_parse(const struct probe_arch *arch, const char *text, struct operand *operand);

/* Steps over a number in C's notation. */
bool operand_take_number(const char **text, s64 *value);
/* Steps over the mark and blanks after it. */
bool operand_take(const char **text, char mark);
