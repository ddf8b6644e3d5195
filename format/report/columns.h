/* The columns of sort keys, which the tables of report and diff share. */
#pragma once

#include "format/report/layout.h"
#include "lib/profile/grouping.h"

/* A row is prominent from one part in this many of the whole. */
enum { PROMINENT_SHARE = 1000 };

/* A column of numbers before the keys. */
struct number_column {
	const char *title;
	size_t width;
};

/* Zero it, and set the first two. */
struct key_columns {
	struct layout *layout;
	const struct grouping *grouping;
	size_t widths[MAX_SORT_KEYS];
	const char
		*constants[MAX_SORT_KEYS]; /* the one value of a column that is left out, or NULL */
	size_t rows; /* measured */
};

/*
 * Call for each row before printing. On a terminal, a row that is not `prominent` is shortened
 * rather than widen a column.
 */
void columns_measure(struct key_columns *columns, struct row_key row, bool prominent);
/* Settles the widths and prints the titles. */
struct error *columns_print_titles(struct key_columns *columns, const struct number_column *numbers,
				   size_t number_count) MUST_USE;
/* Prints a row's keys after its numbers, and ends the line. */
struct error *columns_print_row(const struct key_columns *columns, struct row_key row) MUST_USE;
/* The same as members of an object. */
void columns_print_json(struct buf *out, const struct grouping *grouping, struct row_key row);
