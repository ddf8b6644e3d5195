#include "format/report/members.h"

#include "lib/base/text.h"

void member_key(struct buf *out, const char *key)
{
	if (out->data[out->size - 1] != '{' && out->data[out->size - 1] != '[')
		buf_char(out, ',');
	if (key) {
		buf_char(out, '"');
		buf_str(out, key);
		buf_str(out, "\":");
	}
}

void member_open(struct buf *out, const char *key, char bracket)
{
	member_key(out, key);
	buf_char(out, bracket);
}

void member_text(struct buf *out, const char *key, const char *bytes)
{
	member_key(out, NULL);
	if (key)
		text_json_name(out, key, bytes);
	else
		text_json(out, bytes);
}

void member_number(struct buf *out, const char *key, u64 number)
{
	member_key(out, key);
	buf_decimal(out, number, 0);
}

void member_bool(struct buf *out, const char *key, bool value)
{
	member_key(out, key);
	buf_str(out, value ? "true" : "false");
}

struct error *member_line(struct out *out)
{
	buf_str(&out->buf, out->buf.data[out->buf.size - 1] == '[' ? "\n" : ",\n");
	TRY(out_step(out));
	buf_char(&out->buf, '{');
	return NULL;
}
