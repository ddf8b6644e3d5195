#include "lib/base/log.h"

#include <stdio.h>

#include "lib/base/buf.h"
#include "lib/base/text.h"

enum log_level log_level = LOG_LEVEL_INFO;

void log_at(enum log_level level, const char *format, ...)
{
	if (level > log_level)
		return;

	AUTO_FREE char *message = FORMAT_ARGS(format);
	AUTO_RELEASE(buf) struct buf text = { 0 };

	buf_str(&text, "trc: ");
	for (char *rest = message; rest;) {
		text_printable(&text, strsep(&rest, "\n"));
		buf_char(&text, '\n');
	}
	fputs(buf_cstr(&text), stderr);
}
