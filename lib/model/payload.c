#include "lib/model/payload.h"

u64 field_number(const struct field *field, struct cursor payload)
{
	size_t size = MIN((size_t)field->size, sizeof(u64));
	u64 value = 0;

	cursor_bytes(&payload, field->offset);
	cursor_copy(&payload, &value, size);
	if (field->kind == FIELD_SIGNED && size && value & BIT(8 * size - 1))
		value |= UINT64_MAX << (8 * size - 1);
	return value;
}

struct cursor field_bytes(const struct field *field, struct cursor payload)
{
	u64 offset = field->offset, size = field->size;

	if (field->kind == FIELD_STRING || field->kind == FIELD_STRING_RELATIVE) {
		u32 place = field_number(field, payload);

		offset = (place & 0xffff) + (field->kind == FIELD_STRING ? 0 : offset + size);
		size = place >> 16;
	}
	cursor_bytes(&payload, offset);

	struct cursor bytes = cursor_slice(&payload, size);

	if (field_is_text(field))
		bytes.end = bytes.at + strnlen((const char *)bytes.at, cursor_left(&bytes));
	return bytes;
}
