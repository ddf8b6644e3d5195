#include "format/text/names.h"

#include <ctype.h>

#include "lib/base/text.h"

void comm_for_text(struct buf *out, const char *comm)
{
	size_t start = out->size;

	if (!*comm || *comm == '#')
		buf_char(out, '_');
	text_printable(out, comm);

	char *name = buf_cstr(out) + start;

	for (char *at = name; (at = strchr(at, ' ')); at++) {
		const char *word = at + 1 + (at[1] == '-' || at[1] == '[');

		if (at == name || !at[1] || isdigit((u8)*word) || *name == ':' || *name == '-')
			*at = '_';
	}
}
