/* The one table of terms, which the checker, the evaluator, the emitters and the help follow. */
#pragma once

#include "lib/model/batch.h"

/* Where a value comes from: an enum column, or one of these. */
enum source { SOURCE_IP = COLUMNS, SOURCE_PID, SOURCE_TID, SOURCE_COMM, SOURCES };

/*
 * Bits of a word: `width` of them from bit `shift`, with `high_width` more from `high_shift` placed
 * above those. A width of 0 is the whole word.
 */
struct bits {
	u8 shift, width, high_shift, high_width;
};

static inline u64 bits_extract(struct bits bits, u64 word)
{
	if (!bits.width)
		return word;
	return (word >> bits.shift & (BIT(bits.width) - 1)) |
	       (word >> bits.high_shift & (BIT(bits.high_width) - 1)) << bits.width;
}

static inline u64 bits_max(struct bits bits)
{
	return bits_extract(bits, UINT64_MAX);
}

struct name {
	const char *text;
	u32 property; /* a bit of what `properties` gives */
	u32 rank;
};

enum { NO_RANK = -1 };

/* The names that a term takes, and what they mean for each value of a few bits. */
struct vocabulary {
	const struct name *names; /* ends with one that has no text */
	u32 (*properties)(u32 value);
	int (*rank)(u32 value); /* NULL if it is the value itself */
	struct bits bits; /* if names depend on more bits than numbers do */
};

enum term_type {
	TERM_NUMBER,
	TERM_TIME,
	TERM_PERIOD,
	TERM_CODE, /* an address that sym() and dso() can hold */
	TERM_DATA,
	TERM_USER,
	TERM_GROUP,
	TERM_NAMED,
	TERM_TEXT,
	TERM_STACK,
};

struct term {
	const char *name;
	enum term_type type;
	int source;
	struct bits bits;
	const char *help; /* NULL for another name of the term before it */
	const struct vocabulary *vocabulary;
	bool from_faults; /* a memory term that page faults can tell */
};

/* Ends with one that has no name. */
extern const struct term terms[];

/* Ignores case, and the prefix "sample." that tells a term from a tracepoint's field. */
const struct term *term_find(const char *name);
const struct name *term_find_name(const struct term *term, const char *text);
/* Appends "na, load, ...". */
void term_list_names(const struct term *term, struct buf *out);
enum column source_column(int source);
