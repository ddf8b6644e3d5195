#include "lib/base/text.h"

#include <ctype.h>
#include <jansson.h>
#include <unictype.h>
#include <unistr.h>
#include <uniwidth.h>

static bool is_control(ucs4_t character)
{
	return uc_is_cntrl(character) || uc_is_property_bidi_control(character);
}

static void append_utf8(struct buf *out, const char *bytes, bool keep_controls)
{
	const u8 *at = (const u8 *)bytes, *end = at + strlen(bytes);

	while (at < end) {
		const u8 *plain = at;
		ucs4_t character;

		while (*at >= ' ' && *at <= '~')
			at++;
		buf_add(out, plain, at - plain);
		if (at == end)
			break;
		at += u8_mbtouc(&character, at, end - at);
		if (!keep_controls && is_control(character))
			character = '?';

		u8 *room = (u8 *)buf_reserve(out, 4);

		out->size += u8_uctomb(room, character, 4);
	}
}

void text_utf8(struct buf *out, const char *bytes)
{
	append_utf8(out, bytes, true);
}

void text_printable(struct buf *out, const char *bytes)
{
	append_utf8(out, bytes, false);
}

static int append_dump(const char *text, size_t size, void *out)
{
	buf_add(out, text, size);
	return 0;
}

void text_json(struct buf *out, const char *bytes)
{
	AUTO_RELEASE(buf) struct buf valid = { 0 };
	const char *end = bytes;

	while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
		end++;
	if (!*end) {
		buf_char(out, '"');
		buf_add(out, bytes, end - bytes);
		buf_char(out, '"');
		return;
	}
	text_utf8(&valid, bytes);

	json_auto_t *string = json_string_nocheck(buf_cstr(&valid));

	json_dump_callback(string, append_dump, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
}

void text_json_name(struct buf *out, const char *key, const char *bytes)
{
	text_json(out, key);
	buf_char(out, ':');
	text_json(out, bytes);
	if (text_is_utf8(bytes))
		return;

	AUTO_FREE char *hex_key = xasprintf("%s_hex", key);

	buf_char(out, ',');
	text_json(out, hex_key);
	buf_str(out, ":\"");
	for (; *bytes; bytes++)
		buf_printf(out, "%02x", (u8)*bytes);
	buf_char(out, '"');
}

bool text_is_utf8(const char *bytes)
{
	return !u8_check((const u8 *)bytes, strlen(bytes));
}

size_t text_width(const char *text)
{
	return u8_strwidth((const u8 *)text, "UTF-8");
}

char *text_trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((u8)end[-1]))
		*--end = '\0';
	while (isspace((u8)*text))
		text++;
	return text;
}

enum { LONGEST_WORD = 64 };

/* Insertions, deletions, changes and swaps of neighbours that turn one word into the other. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	u8 cost[LONGEST_WORD + 1][LONGEST_WORD + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}

			int best = cost[i - 1][j - 1] +
				   (tolower((u8)a[i - 1]) != tolower((u8)b[j - 1]));
			int by_gap = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;

			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = MIN(best, by_gap);
		}
	}
	return cost[a_length][b_length];
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
	size_t word_length = strlen(nearest->word), length = strlen(candidate);

	if (word_length > LONGEST_WORD || length > LONGEST_WORD)
		return;

	size_t distance = edit_distance(nearest->word, word_length, candidate, length);

	if (distance <= 1 + word_length / 4 && (!nearest->best || distance < nearest->distance)) {
		nearest->best = candidate;
		nearest->distance = distance;
	}
}
