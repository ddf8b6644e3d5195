#include "filter/explain.h"

#include <linux/perf_event.h>
#include <strings.h>

#include "filter/compile.h"
#include "lib/base/text.h"

enum { PROBE_ARGUMENTS = 12 };

/* Under the names of perf's sample fields. */
static const char *const column_names[COLUMNS] = {
	[COL_TIME] = "time",
	[COL_THREAD] = "tid",
	[COL_CPU] = "cpu",
	[COL_PERIOD] = "period",
	[COL_STACK] = "ip",
	[COL_MODE] = "mode",
	[COL_ADDR] = "addr",
	[COL_DATA] = "data mappings",
	[COL_DATA_SRC] = "data_src",
	[COL_WEIGHT] = "weight",
	[COL_TRANSACTION] = "transaction",
	[COL_PHYS_ADDR] = "phys_addr",
	[COL_DATA_PAGE_SIZE] = "data_page_size",
	[COL_CODE_PAGE_SIZE] = "code_page_size",
	[COL_ID] = "id",
	[COL_CGROUP] = "cgroup",
	[COL_UID] = "uid",
	[COL_GID] = "gid",
	[COL_PAYLOAD] = "payload",
};

static struct event any_event(const struct filter *filter, struct arena *arena)
{
	struct event event = { .name = "the default event",
			       .type = PERF_TYPE_SOFTWARE,
			       .config = PERF_COUNT_SW_CPU_CLOCK,
			       .weight_struct = true };
	struct field *fields = arena_alloc(arena, PROBE_ARGUMENTS * sizeof(*fields));
	bool probe = false;

	for (const struct expr *test = filter->tests; test; test = test->next_test)
		probe |= strncasecmp(test->subject->text, "arg", 3) == 0;
	if (!probe)
		return event;
	for (u32 i = 0; i < PROBE_ARGUMENTS; i++) {
		AUTO_FREE char *name = xasprintf("arg%u", i);

		fields[i] = (struct field){ arena_strdup(arena, name), FIELD_SIGNED, 8 * i, 8 };
	}
	return (struct event){ .name = "a probe",
			       .kind = EVENT_PROBE,
			       .fields = fields,
			       .field_count = PROBE_ARGUMENTS };
}

static void add_fields(const struct filter *filter, struct buf *out)
{
	u64 columns = filter_columns(filter);
	const char *separator = "Fields: ";

	for (int column = 0; column < COLUMNS; column++) {
		if (columns & BIT(column)) {
			buf_printf(out, "%s%s", separator, column_names[column]);
			separator = ", ";
		}
	}
	buf_str(out, filter_needs_stacks(filter) ? ", callchain\n" : "\n");
}

static void add_program(const struct plan *plan, const struct event *event, struct buf *out)
{
	AUTO_RELEASE(assembler) struct assembler as = { 0 };
	struct filter_hook hook = { event, .type = event->kind == EVENT_PERF ?
							   BPF_PROG_TYPE_PERF_EVENT :
							   BPF_PROG_TYPE_RAW_TRACEPOINT };
	struct places places;

	find_places(plan, &hook, &places);
	describe_plan(plan, &places, "  ", out);
	compile(plan, &hook, &places, &as);
	if (as.too_long) {
		buf_str(out, "BPF: too long to load, so all of it runs in user space\n");
		return;
	}
	buf_printf(out, "BPF, %zu instructions and %zu bytes of constants:\n", as.code.count,
		   as.constants.size);
	as_list(&as, "  ", out);
}

struct error *filter_explain(const struct filter *filter, const struct event *given,
			     struct buf *out)
{
	AUTO_RELEASE(plan) struct plan plan = { 0 };
	AUTO_RELEASE(buf) struct buf parsed = { 0 };
	struct event event = given ? *given : any_event(filter, &plan.arena);

	event.columns |= COLUMNS_BASIC | filter_columns(filter);
	event.stacks = event.weight_struct = true;

	struct error *error = filter_check(filter, &event);

	if (error && !given && filter_columns(filter) & BIT(COL_PAYLOAD))
		return error_hint(error, "for a field of an event, name the event with -e");
	TRY(error);
	TRY(plan_make(filter, &event, &plan));
	syntax_print(filter->root, &parsed);
	buf_str(out, "Parsed: ");
	text_printable(out, buf_cstr(&parsed));
	buf_char(out, '\n');
	add_fields(filter, out);
	buf_str(out, "Runs in:\n");
	if (event_is_tracepoint(&event)) {
		filter_describe_tracepoint(filter, &event, "  ", out);
	} else if (event.kind != EVENT_CLR) {
		add_program(&plan, &event, out);
	} else {
		vec_for_each(part, &plan.parts)
			part_describe(part, REACH_NONE, "the runtime sends its events there", "  ",
				      out);
	}
	return NULL;
}

void filter_list_terms(struct buf *out)
{
	for (const struct term *term = terms; term->name; term++) {
		if (!term->help)
			continue;
		buf_printf(out, "%-12s%s", term->name, term->help);
		for (const struct term *alias = term + 1; alias->name && !alias->help; alias++)
			buf_printf(out, "; also %s", alias->name);
		if (term->vocabulary) {
			buf_printf(out, "\n%14s", "");
			term_list_names(term, out);
		}
		buf_char(out, '\n');
	}
}
