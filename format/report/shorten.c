#include "format/report/shorten.h"

#include <ctype.h>
#include <unistr.h>
#include <uniwidth.h>

#include "lib/base/text.h"

#define ELLIPSIS ".."
#define ELLIPSIS_WIDTH (sizeof(ELLIPSIS) - 1)
enum { DEEPEST_KEPT_ARGUMENTS = 3 };

static bool fits(struct buf *text, size_t room)
{
	return text->size <= room || text_width(buf_cstr(text)) <= room;
}

static void elide(struct buf *text, size_t from, size_t to)
{
	if (to - from <= ELLIPSIS_WIDTH)
		return;
	memmove(text->data + from + ELLIPSIS_WIDTH, text->data + to, text->size - to);
	memset(text->data + from, *ELLIPSIS, ELLIPSIS_WIDTH);
	text->size -= to - from - ELLIPSIS_WIDTH;
}

/* The length of "operator<<" or the like at the start of the text, or 0. */
static size_t operator_length(const char *text)
{
	size_t word = strlen("operator");

	return *text == 'o' && starts_with(text, "operator") ? word + strspn(text + word, "<>=-") :
							       0;
}

/* As in "<Type as Trait>::method", where the brackets hold no arguments. */
static bool starts_rust_path(const char *name, const char *bracket)
{
	return bracket == name || bracket[-1] == '<' || bracket[-1] == '!';
}

/*
 * Copies a name with the <...> that are `depth` deep emptied. The first keeps up to `spare` bytes.
 */
static void copy_without_arguments(const char *name, int depth, size_t spare, struct buf *kept)
{
	size_t start = 0;
	int level = 0;

	for (const char *at = name; *at; at++) {
		size_t word = operator_length(at);

		buf_add(kept, at, word ? word : 1);
		if (word) {
			at += word - 1;
		} else if (*at == '<' && (level || !starts_rust_path(name, at))) {
			start = ++level == depth ? kept->size : start;
		} else if (*at == '>' && level && at[-1] != '-' && level-- == depth) {
			for (; spare && start < kept->size - 1 && isascii(kept->data[start]);
			     spare--)
				start++;
			elide(kept, start, kept->size - 1);
			spare = 0;
		}
	}
}

static void drop_arguments(struct buf *text, int depth, size_t room)
{
	AUTO_RELEASE(buf) struct buf name = *text;

	*text = (struct buf){ 0 };
	copy_without_arguments(buf_cstr(&name), depth, 0, text);
	if (text->size < room) {
		size_t spare = room - text->size;

		text->size = 0;
		copy_without_arguments(name.data, depth, spare, text);
	}
}

/* Cuts the end off the parameters that follow an overload's name, as far as is needed. */
static void drop_parameters(struct buf *text, size_t room)
{
	const char *name = buf_cstr(text), *close = strrchr(name, ')'), *open = close;

	if (!close || strpbrk(close, ":>.}"))
		return;
	for (int depth = 1; depth; depth += (*open == ')') - (*open == '(')) {
		if (open == name)
			return;
		open--;
	}

	size_t first = open + 1 - name, end = close - name;
	size_t from = end - MIN(text->size - room + ELLIPSIS_WIDTH, end - first);

	while (from > first && !isascii(name[from]))
		from--;
	elide(text, from, end);
}

/* Drops the fewest scopes that make the rest fit, if that leaves a class and its method. */
static void drop_scopes(struct buf *text, size_t room)
{
	const char *name = buf_cstr(text), *end = name + text->size;

	for (const char *rest = name; (rest = strstr(rest, "::"));) {
		rest += 2;
		if (end - rest + ELLIPSIS_WIDTH <= room && strstr(rest, "::")) {
			elide(text, 0, rest - name);
			return;
		}
	}
}

static size_t width_of(ucs4_t character)
{
	return MAX(uc_width(character, "UTF-8"), 0);
}

static void drop_middle(struct buf *text, size_t room, enum name_kind kind)
{
	const u8 *start = (const u8 *)buf_cstr(text), *head = start, *tail = start + text->size,
		 *step;
	size_t left = room > ELLIPSIS_WIDTH ? room - ELLIPSIS_WIDTH : 0;
	size_t for_tail = kind == NAME_FILE ? 0 : left - left / 3;
	ucs4_t character;

	for (; (step = u8_next(&character, head)) && left >= for_tail + width_of(character);
	     head = step)
		left -= width_of(character);
	for (; (step = u8_prev(&character, tail, head)) && left >= width_of(character); tail = step)
		left -= width_of(character);
	elide(text, head - start, tail - start);
}

void shorten(struct buf *text, size_t room, enum name_kind kind)
{
	if (kind != NAME_FILE && !fits(text, room))
		drop_parameters(text, room);
	for (int depth = DEEPEST_KEPT_ARGUMENTS; depth && !fits(text, room); depth--)
		drop_arguments(text, depth, room);
	if (!fits(text, room))
		drop_scopes(text, room);
	if (!fits(text, room))
		drop_middle(text, room, kind);
}
