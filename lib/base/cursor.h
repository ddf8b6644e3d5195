/*
 * The one bounded reader of little-endian input. A read past the end gives zeros and sets
 * `overrun`, so a parser checks once, after a run of reads.
 */
#pragma once

#include "lib/base/base.h"

struct cursor {
	const u8 *at, *end;
	bool overrun;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	const u8 *start = data ? data : (const u8 *)"";

	return (struct cursor){ start, start + size, false };
}

static inline size_t cursor_left(const struct cursor *in)
{
	return in->end - in->at;
}

static inline void cursor_fail(struct cursor *in)
{
	in->at = in->end;
	in->overrun = true;
}

/* Steps over `size` bytes and returns them, or NULL. */
static inline const void *cursor_bytes(struct cursor *in, u64 size)
{
	if (unlikely(size > cursor_left(in))) {
		cursor_fail(in);
		return NULL;
	}
	in->at += size;
	return in->at - size;
}

/* The same for `count` items, where the product may overflow. */
static inline const void *cursor_array(struct cursor *in, u64 count, size_t item_size)
{
	u64 size;

	return cursor_bytes(in,
			    __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

/* Steps over `size` bytes and returns a cursor over them. */
static inline struct cursor cursor_slice(struct cursor *in, u64 size)
{
	const u8 *start = cursor_bytes(in, size);

	return start ? cursor_over(start, size) : *in;
}

static inline void cursor_copy(struct cursor *in, void *out, size_t size)
{
	const void *bytes = cursor_bytes(in, size);

	if (likely(bytes))
		memcpy(out, bytes, size);
	else
		memset(out, 0, size);
}

#define DEFINE_CURSOR_READ(type)                            \
	static inline type cursor_##type(struct cursor *in) \
	{                                                   \
		type value;                                 \
		cursor_copy(in, &value, sizeof(value));     \
		return value;                               \
	}
DEFINE_CURSOR_READ(u8)
DEFINE_CURSOR_READ(u16)
DEFINE_CURSOR_READ(u32)
DEFINE_CURSOR_READ(u64)

/* Unsigned LEB128. */
static inline u64 cursor_varint(struct cursor *in)
{
	u64 value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		u8 byte = cursor_u8(in);

		value |= (u64)(byte & 0x7f) << shift;
		if (likely(byte < 0x80))
			return value;
	}
	cursor_fail(in);
	return 0;
}

/* Text that ends with a NUL inside the input, or "". */
static inline const char *cursor_cstr(struct cursor *in)
{
	const char *text = cursor_bytes(in, strnlen((const char *)in->at, cursor_left(in)) + 1);

	return text ? text : "";
}
