#include "format/report/layout.h"

#include <math.h>

#include "format/report/members.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

enum { LEAST_NAME_ROOM = 12 };

void layout_release(struct layout *layout)
{
	out_release(&layout->out);
	buf_release(&layout->scratch);
}

void layout_colour(struct layout *layout, enum colour colour)
{
	static const char *const codes[] = { "\033[m",	 "\033[1m",  "\033[2m",
					     "\033[31m", "\033[32m", "\033[33m" };

	if (layout->colour)
		buf_str(&layout->out.buf, codes[colour]);
}

/* How much of the text fits, ending before a blank. */
static size_t fitting_length(const char *text, size_t room)
{
	if (strnlen(text, room + 1) <= room)
		return strlen(text);

	const char *blank = memrchr(text, ' ', room + 1);

	return blank ? (size_t)(blank - text) : strcspn(text, " ");
}

static void add_comment(struct layout *layout, const char *text, enum colour colour)
{
	struct buf *out = &layout->out.buf;
	size_t indent = strspn(text, " "), hanging = indent + 2;

	if (layout->quiet)
		return;
	do {
		text += strspn(text, " ");

		size_t length = layout->width > indent + LEAST_NAME_ROOM ?
					fitting_length(text, layout->width - indent - 2) :
					strlen(text);

		if (colour)
			layout_colour(layout, colour);
		buf_printf(out, "#%*s%.*s", *text ? (int)indent + 1 : 0, "", (int)length, text);
		if (colour)
			layout_colour(layout, COLOUR_NONE);
		buf_char(out, '\n');
		text += length;
		indent = hanging;
	} while (*text);
}

void layout_comment(struct layout *layout, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGS(format);

	layout->scratch.size = 0;
	text_printable(&layout->scratch, text);
	add_comment(layout, buf_cstr(&layout->scratch), COLOUR_NONE);
}

void layout_trust(struct layout *layout, const struct profile *profile)
{
	AUTO_RELEASE(buf) struct buf lines = { 0 };
	struct buf *out = &layout->out.buf;

	trust_describe(&profile->trust, profile->view, profile->recording, &lines);
	if (layout->json)
		member_open(out, "trust", '[');
	for (char *rest = buf_cstr(&lines); *rest;) {
		char *line = strsep(&rest, "\n");

		if (layout->json)
			member_text(out, NULL, text_trim(line));
		else if (layout->quiet)
			log_warn("%s", line);
		else
			add_comment(layout, line, COLOUR_YELLOW);
	}
	if (layout->json)
		buf_char(out, ']');
	else if (lines.size)
		add_comment(layout, "", COLOUR_NONE);
}

void layout_text(struct layout *layout, const char *text)
{
	size_t length = strlen(text);

	buf_add(&layout->out.buf, text, length);
	layout->column += length;
}

void layout_gap(struct layout *layout)
{
	if (!layout->separator)
		layout_text(layout, layout->width && !layout->column ? "" : "  ");
	else if (layout->column)
		layout_text(layout, layout->separator);
}

void layout_right(struct layout *layout, const char *text, size_t width)
{
	size_t length = strlen(text);

	if (!layout->separator && length < width) {
		buf_fill(&layout->out.buf, ' ', width - length);
		layout->column += width - length;
	}
	layout_text(layout, text);
}

void layout_number(struct layout *layout, u64 number, size_t width)
{
	size_t start = layout->out.buf.size;

	buf_decimal(&layout->out.buf, number, layout->separator ? 0 : width);
	layout->column += layout->out.buf.size - start;
}

void add_percent(struct buf *out, u64 part, u64 whole, unsigned int width)
{
	enum { FRACTION = 3 };
	u64 hundredths = whole ? (u64)llrint(1e4 * (double)part / (double)whole) : 0;
	char fraction[FRACTION] = { '.', '0' + hundredths / 10 % 10, '0' + hundredths % 10 };

	buf_decimal(out, hundredths / 100, width > FRACTION ? width - FRACTION : 0);
	buf_add(out, fraction, FRACTION);
}

void layout_percent(struct layout *layout, u64 part, u64 whole, size_t width)
{
	struct buf *out = &layout->out.buf;
	bool coloured = part && part >= whole / 200;

	if (coloured)
		layout_colour(layout, part >= whole / 20 ? COLOUR_RED : COLOUR_GREEN);

	size_t start = out->size;

	add_percent(out, part, whole, layout->separator || !width ? 0 : width - 1);
	buf_char(out, '%');
	layout->column += out->size - start;
	if (coloured)
		layout_colour(layout, COLOUR_NONE);
}

static size_t plain_length(const char *name)
{
	const char *at = name;

	while (*at >= ' ' && *at <= '~')
		at++;
	return at - name;
}

size_t name_width(const char *name)
{
	size_t length = plain_length(name);

	if (!name[length])
		return length;

	AUTO_RELEASE(buf) struct buf printable = { 0 };

	text_printable(&printable, name);
	return text_width(buf_cstr(&printable));
}

void layout_name(struct layout *layout, const char *name, size_t room, enum name_kind kind)
{
	struct buf *text = &layout->scratch;
	size_t length = plain_length(name);

	if (!name[length] && (!room || length <= room) && !layout->separator) {
		layout_text(layout, name);
		return;
	}
	text->size = 0;
	text_printable(text, name);
	if (room)
		shorten(text, room, kind);
	/* As in perf, so that every line has the same number of fields. */
	for (char *at = buf_cstr(text); layout->separator && (at = strstr(at, layout->separator));)
		*at++ = *layout->separator == '.' ? '_' : '.';
	buf_add(&layout->out.buf, text->data, text->size);
	layout->column += name_width(text->data);
}

size_t layout_room(const struct layout *layout, size_t reserved)
{
	size_t used = layout->column + reserved;

	if (!layout->width)
		return 0;
	return layout->width > used + LEAST_NAME_ROOM ? layout->width - used : LEAST_NAME_ROOM;
}

struct error *layout_end_line(struct layout *layout)
{
	buf_char(&layout->out.buf, '\n');
	layout->column = 0;
	return out_step(&layout->out);
}
