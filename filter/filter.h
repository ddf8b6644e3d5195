/*
 * The filter language of trc-filter(7): parsing, and what an expression needs. stage.h applies a
 * filter in user space, and kernel.h in the kernel.
 *
 * A filter does not change once it is parsed, so threads may share it. NULL is the filter that
 * keeps everything, and every function takes it.
 */
#pragma once

#include "lib/model/batch.h"

enum {
	FILTER_MAX_LENGTH = 1 << 20, /* bytes */
	FILTER_MAX_DEPTH = 100, /* of parentheses and '!' */
	FILTER_MAX_TESTS = 1024, /* comparisons; a set of numbers counts as one */
};

struct filter;

/*
 * ANDs the expression onto *filter, which starts as NULL. Fails with a usage error that points at
 * the column, and then leaves *filter as it was. A word that is no term is taken for a payload
 * field, so a misspelt term is an error only in filter_check().
 */
struct error *filter_parse(const char *text, struct filter **filter) MUST_USE;
void filter_free(struct filter *filter);
DEFINE_AUTO(filter)

/* As it was typed, with ", " between repeats. It parses to the same filter. */
const char *filter_text(const struct filter *filter);
/* BIT(enum column) for each column that it reads. */
u64 filter_columns(const struct filter *filter);
bool filter_needs_stacks(const struct filter *filter);
/* The name of its first term that reads one of these columns, or NULL. */
const char *filter_term_reading(const struct filter *filter, u64 columns);
/* The name of its first mem_* or weight* term that page faults cannot tell, or NULL. */
const char *filter_term_beyond_faults(const struct filter *filter);

/* Whether it has a mem_* or weight* term, and so calls for a memory event. */
static inline bool filter_wants_memory_event(const struct filter *filter)
{
	return filter_term_reading(filter, BIT(COL_DATA_SRC) | BIT(COL_WEIGHT));
}

/*
 * Fails with a usage error unless the event has every column, payload field and stack that the
 * filter reads. A recorder first adds filter_columns() to those of the event.
 */
struct error *filter_check(const struct filter *filter, const struct event *event) MUST_USE;
/* For a recorder: fails with a usage error if the filter names a cgroup that is not there. */
struct error *filter_check_machine(const struct filter *filter) MUST_USE;
