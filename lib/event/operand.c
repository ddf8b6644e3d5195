#include "lib/event/operand.h"

#include <ctype.h>

bool operand_take_number(const char **text, s64 *value)
{
	char *end;

	if (!isdigit((u8)(*text)[**text == '-' || **text == '+']))
		return false;
	*value = strtoull(*text, &end, 0);
	*text = end;
	return true;
}

bool operand_take(const char **text, char mark)
{
	if (**text != mark)
		return false;
	*text += 1 + strspn(*text + 1, " ");
	return true;
}

void operand_parse(const struct probe_arch *arch, const char *text, struct operand *operand)
{
	struct probe_argument *argument = &operand->argument;
	s64 size = sizeof(u64);

	operand->symbol[0] = '\0';
	*argument =
		(struct probe_argument){ .base = PROBE_NO_REGISTER, .index = PROBE_NO_REGISTER };
	if (strchr(text, '@')) {
		if (operand_take(&text, '-'))
			argument->flags |= ARGUMENT_SIGNED;
		if (!operand_take_number(&text, &size))
			return;
		if (operand_take(&text, 'f'))
			argument->flags |= ARGUMENT_FLOAT;
		if (!operand_take(&text, '@'))
			return;
	}
	if (size != 8 &&
	    ((argument->flags & ARGUMENT_FLOAT) || (size != 1 && size != 2 && size != 4)))
		return;
	argument->size = size;
	if (arch->parse(text, operand))
		argument->flags |= ARGUMENT_READABLE;
}
