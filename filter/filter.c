#include "filter/filter.h"

#include "filter/cgroup.h"
#include "filter/check.h"
#include "filter/tracepoint.h"

/* No field hides these terms, so their mistakes show before an event is chosen for them. */
static struct error *check_memory_terms(const struct filter *filter)
{
	AUTO_RELEASE(arena) struct arena arena = { 0 };
	struct checker checker = { .filter = filter, .arena = &arena };
	struct cond *unused;

	for (const struct expr *test = filter->tests; test; test = test->next_test) {
		const struct term *term = term_find(test->subject->text);

		if (term && term->source == COL_DATA_SRC)
			TRY(check_test(&checker, test, &unused));
	}
	return NULL;
}

static struct error *parse(const char *text, struct filter **out)
{
	if (strlen(text) > FILTER_MAX_LENGTH)
		return error_usage("bad filter: it is longer than %d bytes", FILTER_MAX_LENGTH);

	AUTO(filter) struct filter *filter = NEW(struct filter);

	filter->text = arena_strdup(&filter->arena, text);
	TRY(syntax_parse(filter));
	TRY(check_memory_terms(filter));
	filter->behind_kernel = arena_alloc(&filter->arena, sizeof(*filter));
	*filter->behind_kernel = *filter;
	*out = MOVE(filter);
	return NULL;
}

struct error *filter_parse(const char *text, struct filter **filter)
{
	AUTO(filter) struct filter *added = NULL;

	/* Alone first, so that "a ||" cannot borrow its end from the next. */
	TRY(parse(text, &added));
	if (*filter) {
		AUTO_FREE char *both = xasprintf("%s, %s", (*filter)->text, text);

		filter_free(MOVE(added));
		TRY(parse(both, &added));
		filter_free(*filter);
	}
	*filter = MOVE(added);
	return NULL;
}

void filter_free(struct filter *filter)
{
	if (filter)
		arena_release(&filter->arena);
	free(filter);
}

const char *filter_text(const struct filter *filter)
{
	return filter ? filter->text : "";
}

#define for_each_test(test, filter)                                             \
	for (const struct expr *test = (filter) ? (filter)->tests : NULL; test; \
	     test = test->next_test)

u64 filter_columns(const struct filter *filter)
{
	u64 columns = 0;

	for_each_test(test, filter)
	{
		const struct term *term = term_find(test->subject->text);

		columns |= term ? test_columns(test, term) : BIT(COL_PAYLOAD);
	}
	return columns;
}

bool filter_needs_stacks(const struct filter *filter)
{
	for_each_test(test, filter)
	{
		if (test->op == OP_HAS)
			return true;
	}
	return false;
}

static const char *first_term(const struct filter *filter, u64 columns, bool skip_fault_terms)
{
	for_each_test(test, filter)
	{
		const struct term *term = term_find(test->subject->text);

		if (term && test_columns(test, term) & columns &&
		    !(skip_fault_terms && term->from_faults))
			return term->name;
	}
	return NULL;
}

const char *filter_term_reading(const struct filter *filter, u64 columns)
{
	return first_term(filter, columns, false);
}

const char *filter_term_beyond_faults(const struct filter *filter)
{
	return first_term(filter, BIT(COL_DATA_SRC) | BIT(COL_WEIGHT), true);
}

struct error *filter_check(const struct filter *filter, const struct event *event)
{
	AUTO_RELEASE(plan) struct plan plan = { 0 };

	TRY(plan_make(filter, event, &plan));
	return tracepoint_check(&plan);
}

struct error *filter_check_machine(const struct filter *filter)
{
	for_each_test(test, filter)
	{
		const struct term *term = term_find(test->subject->text);

		if (!term || term->source != COL_CGROUP || test->op == OP_GLOB)
			continue;
		value_for_each(item, test->value) {
			if (item->kind <= VALUE_STRING && !cgroup_exists(item->text))
				return error_hint(syntax_error(filter, item->span,
							       "there is no cgroup '%s'",
							       item->text),
						  "give the path as /proc/PID/cgroup shows it; "
						  "~ also matches one that is made later");
		}
	}
	return NULL;
}
