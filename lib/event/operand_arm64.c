/* Arm's syntax: 5, x0, [x1], [sp, 16], [x1, x2], [x1, x2, lsl 3]. */
#include <elf.h>

#include "lib/event/operand.h"

enum { SP = 31 };

/* `widths` has the letters that the name may start with. */
static bool take_register(const char **text, const char *widths, u8 *number)
{
	const char *digits = *text + 1;
	s64 value;

	if (starts_with(*text, "sp")) {
		*text += 2;
		*number = SP;
		return true;
	}
	if (!**text || !strchr(widths, **text) || !operand_take_number(&digits, &value) ||
	    value < 0 || value >= SP)
		return false;
	*text = digits;
	*number = value;
	return true;
}

static bool take_constant(const char **text, s64 *value)
{
	operand_take(text, '#');
	return operand_take_number(text, value);
}

static bool parse_memory(const char *text, struct probe_argument *argument)
{
	s64 shift = 0;

	argument->flags |= ARGUMENT_IN_MEMORY;
	if (!take_register(&text, "x", &argument->base))
		return false;
	if (operand_take(&text, ',') && !take_register(&text, "x", &argument->index) &&
	    !take_constant(&text, &argument->offset))
		return false;
	if (operand_take(&text, ',')) {
		if (!starts_with(text, "lsl "))
			return false;
		text += strlen("lsl ");
		if (!take_constant(&text, &shift) || shift < 0 || shift > 3)
			return false;
	}
	argument->scale = shift;
	return strcmp(text, "]") == 0;
}

static bool parse(const char *text, struct operand *operand)
{
	struct probe_argument *argument = &operand->argument;

	if (operand_take(&text, '['))
		return parse_memory(text, argument);
	if (strcmp(text, "xzr") == 0 || strcmp(text, "wzr") == 0)
		return true;
	return (take_register(&text, "xw", &argument->base) ||
		take_constant(&text, &argument->offset)) &&
	       !*text;
}

const struct probe_arch probe_arch_arm64 = { EM_AARCH64, parse, 8, { 0, 1, 2, 3, 4, 5, 6, 7 } };
