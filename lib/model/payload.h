/*
 * A payload is an event's own bytes: a tracepoint's record, a probe's arguments, a runtime event's
 * fields. One description of fields serves them all, for filters and for printing.
 */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/cursor.h"

/* These numbers are stored in traces. */
enum field_kind {
	FIELD_UNSIGNED, /* 1, 2, 4 or 8 bytes */
	FIELD_SIGNED,
	FIELD_ADDRESS, /* unsigned, shown in hex */
	FIELD_DOUBLE,
	FIELD_CHARS, /* text in place, ending at a NUL or at `size` */
	FIELD_STRING, /* a u32: length << 16 | offset of the text in the payload (__data_loc) */
	FIELD_STRING_RELATIVE, /* the same, counted from the end of the u32 (__rel_loc) */
	FIELD_BYTES, /* anything else, in place */
	FIELD_KINDS
};

struct field {
	const char *name;
	enum field_kind kind;
	u32 offset, size;
};

static inline bool field_is_integer(const struct field *field)
{
	return field->kind <= FIELD_ADDRESS;
}

static inline bool field_is_text(const struct field *field)
{
	return field->kind >= FIELD_CHARS && field->kind <= FIELD_STRING_RELATIVE;
}

/* An integer, sign-extended if it is signed, or a double's bits. 0 if the payload is too short. */
u64 field_number(const struct field *field, struct cursor payload);
/* The bytes of any other field; text comes without its NUL. Empty if the payload is too short. */
struct cursor field_bytes(const struct field *field, struct cursor payload);
