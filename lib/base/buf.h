/* A growable run of bytes, for building text and binary output. A zeroed one is empty. */
#pragma once

#include <stdarg.h>

#include "lib/base/base.h"

struct buf {
	char *data;
	size_t size, capacity;
};

void buf_grow(struct buf *buf, size_t extra);
void buf_release(struct buf *buf);

/* Returns room for `extra` bytes at the end. Add what was used to `size`. */
static inline char *buf_reserve(struct buf *buf, size_t extra)
{
	if (unlikely(extra >= buf->capacity - buf->size))
		buf_grow(buf, extra);
	return buf->data + buf->size;
}

static inline void buf_add(struct buf *buf, const void *data, size_t size)
{
	if (size)
		memcpy(buf_reserve(buf, size), data, size);
	buf->size += size;
}

static inline void buf_fill(struct buf *buf, char byte, size_t count)
{
	memset(buf_reserve(buf, count), byte, count);
	buf->size += count;
}

static inline void buf_char(struct buf *buf, char byte)
{
	*buf_reserve(buf, 1) = byte;
	buf->size++;
}

static inline void buf_str(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

/* Little-endian. */
static inline void buf_u32(struct buf *buf, u32 value)
{
	buf_add(buf, &value, sizeof(value));
}

static inline void buf_u64(struct buf *buf, u64 value)
{
	buf_add(buf, &value, sizeof(value));
}

/* Unsigned LEB128. */
static inline void buf_varint(struct buf *buf, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		buf_char(buf, (char)(value | 0x80));
	buf_char(buf, (char)value);
}

/* The contents with a NUL after them, until the next change. */
static inline char *buf_cstr(struct buf *buf)
{
	*buf_reserve(buf, 1) = '\0';
	return buf->data;
}

/* The same for the caller to free; leaves the buffer empty. */
char *buf_take(struct buf *buf);

void buf_printf(struct buf *buf, const char *format, ...) PRINTF(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list args) PRINTF(2, 0);

/* For loops that printf would dominate. Right-aligned with spaces in at least `width` columns. */
void buf_decimal(struct buf *buf, u64 value, unsigned int width);
void buf_signed(struct buf *buf, s64 value, unsigned int width);
void buf_hex(struct buf *buf, u64 value, unsigned int width);

/* In a function with a printf format as its last named parameter: the text, to be freed. */
#define FORMAT_ARGS(format)                                   \
	({                                                    \
		struct buf formatted = { 0 };                 \
		va_list format_args;                          \
		va_start(format_args, format);                \
		buf_vprintf(&formatted, format, format_args); \
		va_end(format_args);                          \
		buf_take(&formatted);                         \
	})
