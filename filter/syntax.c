#include "filter/syntax.h"

#include <ctype.h>

#include "lib/base/text.h"

/* Bytes shown on either side of the start of an error, and the most shown of its message. */
enum { EXCERPT_CONTEXT = 70, MESSAGE_LIMIT = 300 };

const char *const comparison_names[OPS] = {
	[OP_EQ] = "==", [OP_NE] = "!=",	 [OP_GT] = ">",	  [OP_GE] = ">=", [OP_LT] = "<",
	[OP_LE] = "<=", [OP_BITS] = "&", [OP_GLOB] = "~", [OP_IN] = "in", [OP_HAS] = "has",
};

/* Appends text[start..end) on one line, and returns its width. */
static size_t add_excerpt(struct buf *line, const char *text, size_t start, size_t end)
{
	AUTO_FREE char *piece = xstrndup(text + start, end - start);
	size_t before = line->size;

	for (char *at = piece; *at; at++)
		*at = isspace((u8)*at) ? ' ' : *at;
	text_printable(line, piece);
	return text_width(buf_cstr(line) + before);
}

struct error *syntax_error(const struct filter *filter, struct span span, const char *format, ...)
{
	AUTO_FREE char *message = FORMAT_ARGS(format);
	AUTO_RELEASE(buf) struct buf line = { 0 };
	AUTO_RELEASE(buf) struct buf caret = { 0 };
	size_t length = strlen(filter->text);
	size_t first = span.start > EXCERPT_CONTEXT ? span.start - EXCERPT_CONTEXT : 0;
	size_t last = MIN(length, (size_t)span.start + EXCERPT_CONTEXT);
	size_t end = MIN(last, (size_t)span.end);
	size_t column = 1;

	for (size_t i = 0; i < span.start; i++)
		column += ((u8)filter->text[i] & 0xc0) != 0x80;
	buf_str(&line, first ? "..." : "");
	buf_fill(&caret, ' ', line.size);
	buf_fill(&caret, ' ', add_excerpt(&line, filter->text, first, span.start));
	buf_char(&caret, '^');
	buf_fill(&caret, '~', MAX(add_excerpt(&line, filter->text, span.start, end), 1UL) - 1);
	add_excerpt(&line, filter->text, end, last);
	buf_str(&line, last < length ? "..." : "");

	struct error *error =
		error_usage("bad filter: %.*s (column %zu)", MESSAGE_LIMIT, message, column);

	return error_hint(error_hint(error, "%s", buf_cstr(&line)), "%s", buf_cstr(&caret));
}

static void print_values(const struct value *value, const char *separator, struct buf *out)
{
	for (; value; value = value->next) {
		syntax_print_value(value, out);
		buf_str(out, value->next ? separator : "");
	}
}

void syntax_print_value(const struct value *value, struct buf *out)
{
	char quote = strchr(value->text, '"') ? '\'' : '"';

	switch (value->kind) {
	case VALUE_WORD:
		buf_str(out, value->text);
		break;
	case VALUE_STRING:
		buf_printf(out, "%c%s%c", quote, value->text, quote);
		break;
	case VALUE_RANGE:
		print_values(value->inner, "..", out);
		break;
	case VALUE_CALL:
	case VALUE_SET:
		buf_printf(out, "%s%c", value->text, value->kind == VALUE_SET ? '{' : '(');
		print_values(value->inner, ", ", out);
		buf_char(out, value->kind == VALUE_SET ? '}' : ')');
		break;
	}
}

void syntax_print(const struct expr *expr, struct buf *out)
{
	if (expr->kind == EXPR_TEST) {
		buf_printf(out, "%s %s ", expr->subject->text, comparison_names[expr->op]);
		syntax_print_value(expr->value, out);
		return;
	}
	buf_str(out, expr->kind == EXPR_NOT ? "!" : "");
	for (const struct expr *operand = expr->first; operand; operand = operand->next) {
		bool bare = operand->kind == EXPR_NOT ||
			    (operand->kind == EXPR_TEST && expr->kind != EXPR_NOT);

		buf_str(out, bare ? "" : "(");
		syntax_print(operand, out);
		buf_str(out, bare ? "" : ")");
		if (operand->next)
			buf_str(out, expr->kind == EXPR_AND ? " && " : " || ");
	}
}
