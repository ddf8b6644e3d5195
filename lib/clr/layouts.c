#include "lib/clr/layouts.h"

#include <unistr.h>

#include "lib/model/batch.h"

struct layout_field {
	const char *name;
	size_t name_length;
	char type;
};

static bool next_field(const char **rest, struct layout_field *field)
{
	const char *colon = strchr(*rest, ':');

	if (!colon)
		return false;
	*field = (struct layout_field){ *rest, colon - *rest, colon[1] };
	*rest = colon + 2 + (colon[2] == ' ');
	return true;
}

static struct field field_of_type(char type)
{
	switch (type) {
	case 's':
		return (struct field){ .kind = FIELD_STRING, .size = sizeof(u32) };
	case 'd':
		return (struct field){ .kind = FIELD_DOUBLE, .size = sizeof(double) };
	case 'p':
	case 'x':
		return (struct field){ .kind = FIELD_ADDRESS, .size = sizeof(u64) };
	default:
		return (struct field){ .kind = FIELD_UNSIGNED,
				       .size = type == 'n' ? sizeof(u64) : (u32)type - '0' };
	}
}

void clr_layout_describe(const struct clr_layout *layout, struct arena *arena, struct event *event)
{
	struct layout_field described;
	size_t count = 0;
	u32 offset = 0;

	for (const char *rest = layout->fields; next_field(&rest, &described);)
		count += !!described.name_length;

	struct field *fields = arena_alloc(arena, count * sizeof(*fields));

	event->fields = fields;
	event->field_count = count;
	event->columns |= count ? BIT(COL_PAYLOAD) : 0;
	for (const char *rest = layout->fields; next_field(&rest, &described);) {
		if (!described.name_length)
			continue;
		*fields = field_of_type(described.type);
		fields->name = arena_strndup(arena, described.name, described.name_length);
		fields->offset = offset;
		offset += fields++->size;
	}
}

void clr_take_text(struct cursor *in, size_t limit, struct buf *out)
{
	size_t end = out->size + limit;

	while (cursor_left(in) >= sizeof(u16)) {
		u16 units[2] = { 0 };
		ucs4_t character;

		memcpy(units, in->at, MIN(cursor_left(in) & ~1UL, sizeof(units)));
		cursor_bytes(in, sizeof(u16) * u16_mbtouc(&character, units, ARRAY_SIZE(units)));
		if (!character)
			return;

		int length = u8_uctomb((u8 *)buf_reserve(out, 4), character, 4);

		if (length > 0 && out->size + length <= end)
			out->size += length;
		else
			end = out->size;
	}
	cursor_fail(in);
}

static u64 take_number(struct cursor *in, char type, u32 pointer_size)
{
	u64 value = 0;
	double real;

	cursor_copy(in, &value, type == 'p' ? pointer_size : field_of_type(type).size);
	if (type != 'n')
		return value;
	memcpy(&real, &value, sizeof(real));
	return real >= 0 && real < 0x1p63 ? (u64)real : 0;
}

void clr_layout_convert(const struct clr_layout *layout, const struct event *event,
			struct cursor in, u32 pointer_size, struct buf *out)
{
	const struct field *field = event->fields;
	struct layout_field described;
	size_t start = out->size;

	if (!event->field_count)
		return;
	buf_fill(out, 0, field[event->field_count - 1].offset + field[event->field_count - 1].size);
	for (const char *rest = layout->fields; next_field(&rest, &described);) {
		size_t text = out->size;
		u64 value = 0;

		if (described.type == 's')
			clr_take_text(&in, described.name_length ? CLR_MAX_TEXT : 0, out);
		else
			value = take_number(&in, described.type, pointer_size);
		if (!described.name_length)
			continue;
		if (described.type == 's') {
			buf_char(out, '\0');
			value = (out->size - text) << 16 | (text - start);
		}
		memcpy(out->data + start + field->offset, &value, field->size);
		field++;
	}
}
