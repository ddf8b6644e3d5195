/* AT&T syntax: $5, %eax, -8(%rbp), 16(%rax,%rcx,4), counter(%rip), 8+table(%rip). */
#include <elf.h>

#include "lib/event/operand.h"

/* The order of struct pt_regs. */
enum { R15, R14, R13, R12, BP, BX, R11, R10, R9, R8, AX, CX, DX, SI, DI, IP = 16, SP = 19 };

enum { WIDE, HIGH_BYTE = 4, SPELLINGS };

#define NUMBERED(n) [R##n] = { "r" #n, "r" #n "d", "r" #n "w", "r" #n "b" }

static const char *const registers[][SPELLINGS] = {
	[AX] = { "rax", "eax", "ax", "al", "ah" },
	[BX] = { "rbx", "ebx", "bx", "bl", "bh" },
	[CX] = { "rcx", "ecx", "cx", "cl", "ch" },
	[DX] = { "rdx", "edx", "dx", "dl", "dh" },
	[SI] = { "rsi", "esi", "si", "sil" },
	[DI] = { "rdi", "edi", "di", "dil" },
	[BP] = { "rbp", "ebp", "bp", "bpl" },
	[SP] = { "rsp", "esp", "sp", "spl" },
	[IP] = { "rip" },
	NUMBERED(8),
	NUMBERED(9),
	NUMBERED(10),
	NUMBERED(11),
	NUMBERED(12),
	NUMBERED(13),
	NUMBERED(14),
	NUMBERED(15),
};

/* Returns which of its spellings the register had, or -1. */
static int take_register(const char **text, u8 *number)
{
	if (!operand_take(text, '%'))
		return -1;

	size_t length = strcspn(*text, ",) ");

	for (size_t i = 0; i < ARRAY_SIZE(registers); i++) {
		for (int spelling = 0; spelling < SPELLINGS; spelling++) {
			const char *name = registers[i][spelling];

			if (name && strlen(name) == length && starts_with(*text, name)) {
				*text += length;
				*number = i;
				return spelling;
			}
		}
	}
	return -1;
}

/* A sum of numbers and at most one symbol. */
static bool take_displacement(const char **text, struct operand *operand)
{
	while (**text != '(') {
		s64 number;

		if (operand_take_number(text, &number)) {
			operand->argument.offset = (u64)operand->argument.offset + number;
			continue;
		}
		operand_take(text, '+');

		size_t length = strcspn(*text, "+-(@%:");

		if (!length || length >= sizeof(operand->symbol) || operand->symbol[0])
			return false;
		memcpy(operand->symbol, *text, length);
		operand->symbol[length] = '\0';
		*text += length;
	}
	return operand_take(text, '(');
}

static bool parse_memory(const char *text, struct operand *operand)
{
	struct probe_argument *argument = &operand->argument;
	s64 scale = 1;

	argument->flags |= ARGUMENT_IN_MEMORY;
	if (!take_displacement(&text, operand))
		return false;
	if (*text != ',' && take_register(&text, &argument->base) != WIDE)
		return false;
	if (operand_take(&text, ',') && take_register(&text, &argument->index) != WIDE)
		return false;
	if (operand_take(&text, ',') && !operand_take_number(&text, &scale))
		return false;
	if (scale != 1 && scale != 2 && scale != 4 && scale != 8)
		return false;
	argument->scale = __builtin_ctz(scale);
	return strcmp(text, ")") == 0 && (argument->base == IP) == !!operand->symbol[0];
}

static bool parse(const char *text, struct operand *operand)
{
	if (operand_take(&text, '$'))
		return operand_take_number(&text, &operand->argument.offset) && !*text;
	if (*text != '%')
		return parse_memory(text, operand);

	int spelling = take_register(&text, &operand->argument.base);

	if (spelling == HIGH_BYTE)
		operand->argument.flags |= ARGUMENT_HIGH_BYTE;
	return spelling >= 0 && !*text;
}

const struct probe_arch probe_arch_x86 = { EM_X86_64, parse, 6, { DI, SI, DX, CX, R8, R9 } };
