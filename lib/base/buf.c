#include "lib/base/buf.h"

#include <stdio.h>

void buf_grow(struct buf *buf, size_t extra)
{
	buf->capacity = MAX(buf->size + extra + 64, buf->capacity * 2);
	buf->data = xrealloc(buf->data, buf->capacity, 1);
}

void buf_release(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){ 0 };
}

char *buf_take(struct buf *buf)
{
	char *text = buf_cstr(buf);

	*buf = (struct buf){ 0 };
	return text;
}

void buf_vprintf(struct buf *buf, const char *format, va_list args)
{
	char *room = buf_reserve(buf, 128);
	size_t room_size = buf->capacity - buf->size;
	va_list again;

	va_copy(again, args);
	size_t length = MAX(vsnprintf(room, room_size, format, args), 0);

	if (length >= room_size)
		vsnprintf(buf_reserve(buf, length + 1), length + 1, format, again);
	va_end(again);
	buf->size += length;
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buf_vprintf(buf, format, args);
	va_end(args);
}

/* Copies a fixed size from a scratch area, which is faster than a copy of the exact length. */
static inline void put_number(struct buf *buf, u64 value, unsigned int width, unsigned int base)
{
	enum { FIELD = 32 };
	char scratch[2 * FIELD], *end = scratch + FIELD, *at = end;

	memset(scratch, ' ', sizeof(scratch));
	do {
		*--at = "0123456789abcdef"[value % base];
		value /= base;
	} while (value);
	if (unlikely(width > FIELD)) {
		buf_fill(buf, ' ', width - FIELD);
		width = FIELD;
	}

	size_t length = MAX((size_t)(end - at), (size_t)width);

	memcpy(buf_reserve(buf, FIELD), end - length, FIELD);
	buf->size += length;
}

void buf_decimal(struct buf *buf, u64 value, unsigned int width)
{
	put_number(buf, value, width, 10);
}

void buf_signed(struct buf *buf, s64 value, unsigned int width)
{
	if (value < 0)
		buf_printf(buf, "%*lld", width, value);
	else
		buf_decimal(buf, value, width);
}

void buf_hex(struct buf *buf, u64 value, unsigned int width)
{
	put_number(buf, value, width, 16);
}
