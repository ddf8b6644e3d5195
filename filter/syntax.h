/* An expression as it was written. The parser gives no word a meaning: check.c does. */
#pragma once

#include "filter/filter.h"

/* Bytes of the filter's text. */
struct span {
	u32 start, end;
};

enum comparison { OP_EQ, OP_NE, OP_GT, OP_GE, OP_LT, OP_LE, OP_BITS, OP_GLOB, OP_IN, OP_HAS, OPS };

extern const char *const comparison_names[OPS];

enum value_kind {
	VALUE_WORD, /* a number, a name, or text without quotes */
	VALUE_STRING,
	VALUE_RANGE, /* inner..inner->next */
	VALUE_CALL, /* text(inner) */
	VALUE_SET, /* text{inner, ...}, where the text is "" but for the kernel's CPUS{0-3} */
};

struct value {
	enum value_kind kind;
	struct span span;
	const char *text;
	struct value *inner, *next;
};

enum expr_kind { EXPR_TEST, EXPR_NOT, EXPR_AND, EXPR_OR };

struct expr {
	enum expr_kind kind;
	struct span span;
	struct expr *first, *last, *next; /* operands, and the next of its parent's */
	/* EXPR_TEST */
	struct value *subject, *value;
	enum comparison op;
	struct span op_span;
	struct expr *next_test;
};

struct filter {
	const char *text;
	struct expr *root;
	struct expr *tests; /* in the order of the text */
	/* The same filter for samples that have passed its tracepoint filter in the kernel. */
	struct filter *behind_kernel;
	struct arena arena;
};

/* Shared by the lexer and the grammar. */
struct parser {
	struct filter *filter;
	struct expr **tests_end;
	struct error *error;
	u32 offset, depth, test_count;
};

/* Sets the root and the tests from the text. */
struct error *syntax_parse(struct filter *filter) MUST_USE;

/* A usage error that shows the text with the span underlined. */
struct error *syntax_error(const struct filter *filter, struct span span, const char *format, ...)
	PRINTF(3, 4) MUST_USE;

/* Appends the expression with even spacing, and parentheses around each inner && and ||. */
void syntax_print(const struct expr *expr, struct buf *out);
void syntax_print_value(const struct value *value, struct buf *out);

/* `item` is each member of a set in turn, or else the value itself. */
#define value_for_each(item, whole)                                                            \
	for (const struct value *item = (whole)->kind == VALUE_SET ? (whole)->inner : (whole); \
	     item; item = item->next)
