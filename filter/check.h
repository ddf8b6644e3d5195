/* Gives one comparison its meaning for an event, or says what is wrong with it. */
#pragma once

#include "filter/plan.h"

/* The kernel keeps this much of a thread's name. */
enum { COMM_LENGTH = 15 };

struct checker {
	const struct filter *filter;
	const struct event *event; /* NULL only for a memory term, whose meaning needs none */
	struct arena *arena;
	u32 pattern_count;
};

/* The left side of a comparison: a term, or else the field in `operand`. */
struct subject {
	const char *name;
	const struct term *term;
	struct operand operand;
};

struct error *check_test(struct checker *checker, const struct expr *test, struct cond **out)
	MUST_USE;
/* The part of it for a subject that is a number. */
struct error *check_number_test(struct checker *checker, const struct expr *test,
				const struct subject *subject, struct cond **out) MUST_USE;

/* Fails unless the test's operator is among BIT(enum comparison) and suits its value. */
struct error *check_operator(const struct checker *checker, const struct expr *test, u64 allowed)
	MUST_USE;
/* The columns that a test of this term reads. */
u64 test_columns(const struct expr *test, const struct term *term);
