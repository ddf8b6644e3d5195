#include "format/text/fields.h"

#include <linux/perf_event.h>
#include <strings.h>

#include "lib/base/text.h"

static const struct {
	const char *name;
	enum column column;
	const char *option; /* of trc record, which adds the column */
} fields[SCRIPT_FIELDS] = {
	[SHOW_COMM] = { "comm", COL_THREAD, NULL },
	[SHOW_PID] = { "pid", COL_THREAD, NULL },
	[SHOW_TID] = { "tid", COL_THREAD, NULL },
	[SHOW_CPU] = { "cpu", COL_CPU, NULL },
	[SHOW_MISC] = { "misc", COL_MODE, NULL },
	[SHOW_TIME] = { "time", COL_TIME, NULL },
	[SHOW_PERIOD] = { "period", COL_PERIOD, NULL },
	[SHOW_EVENT] = { "event", COL_EVENT, NULL },
	[SHOW_TRACE] = { "trace", COL_PAYLOAD, NULL },
	[SHOW_ADDR] = { "addr", COL_ADDR, "-d" },
	[SHOW_DATA_SRC] = { "data_src", COL_DATA_SRC, "-d" },
	[SHOW_WEIGHT] = { "weight", COL_WEIGHT, "-W" },
	[SHOW_INS_LAT] = { "ins_lat", COL_WEIGHT, "-W" },
	[SHOW_RETIRE_LAT] = { "retire_lat", COL_WEIGHT, "-W" },
	[SHOW_CGROUP] = { "cgroup", COL_CGROUP, "--all-cgroups" },
	[SHOW_IP] = { "ip", COL_STACK, NULL },
	[SHOW_SYM] = { "sym", COL_STACK, NULL },
	[SHOW_SYMOFF] = { "symoff", COL_STACK, NULL },
	[SHOW_DSO] = { "dso", COL_STACK, NULL },
	[SHOW_DSOFF] = { "dsoff", COL_STACK, NULL },
	[SHOW_SRCLINE] = { "srcline", COL_STACK, NULL },
	[SHOW_PHYS_ADDR] = { "phys_addr", COL_PHYS_ADDR, "--phys-data" },
	[SHOW_DATA_PAGE_SIZE] = { "data_page_size", COL_DATA_PAGE_SIZE, "--data-page-size" },
	[SHOW_CODE_PAGE_SIZE] = { "code_page_size", COL_CODE_PAGE_SIZE, "--code-page-size" },
};

static const char *const class_names[EVENT_CLASSES] = { "hw", "sw", "trace", "raw", "break" };

void fields_list(struct buf *out)
{
	for (size_t field = 0; field < SCRIPT_FIELDS; field++)
		buf_printf(out, "%s%s", field ? ", " : "", fields[field].name);
}

static struct error *find_field(const char *name, u64 *bit)
{
	struct nearest nearest = { .word = name };
	AUTO_RELEASE(buf) struct buf all = { 0 };

	for (size_t field = 0; field < SCRIPT_FIELDS; field++) {
		*bit = BIT(field);
		if (strcasecmp(name, fields[field].name) == 0)
			return NULL;
		nearest_offer(&nearest, fields[field].name);
	}
	fields_list(&all);
	return error_hint(nearest.best ? error_usage("no field '%s'; did you mean '%s'?", name,
						     nearest.best) :
					 error_usage("no field '%s'", name),
			  "the fields are: %s", buf_cstr(&all));
}

/* Takes "TYPE:" off the front, if it is there. */
static struct error *take_classes(char **text, size_t *first, size_t *last)
{
	*first = 0;
	*last = EVENT_CLASSES - 1;
	if (!strchr(*text, ':'))
		return NULL;

	const char *name = text_trim(strsep(text, ":"));

	while (*first < EVENT_CLASSES && strcasecmp(name, class_names[*first]) != 0)
		(*first)++;
	*last = *first;
	if (*first == EVENT_CLASSES)
		return error_usage(
			"no type of event '%s'; the types are hw, sw, trace, raw and break", name);
	return NULL;
}

struct error *field_choice_parse(struct field_choice *choice, const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *rest = copy;
	u64 named = 0, added = 0, removed = 0, bit;
	size_t first, last;

	TRY(take_classes(&rest, &first, &last));
	while (rest) {
		char *name = text_trim(strsep(&rest, ","));
		u64 *set = *name == '+' ? &added : *name == '-' ? &removed : &named;

		if (!*name)
			continue;
		TRY(find_field(text_trim(name + (set != &named)), &bit));
		*set |= bit;
	}
	if (named && (added || removed))
		return error_usage("give either a whole list of fields, or changes with + and -");
	for (size_t class = first; class <= last; class ++) {
		__auto_type chosen = &choice->classes[class];

		if (!added && !removed)
			*chosen = (__typeof__(*chosen)){ .replaced = true, .added = named };
		chosen->added = (chosen->added | added) & ~removed;
		chosen->removed = (chosen->removed | removed) & ~added;
	}
	return NULL;
}

static enum event_class class_of(const struct event *event)
{
	if (event->kind == EVENT_PROBE || event->kind == EVENT_CLR || event_is_tracepoint(event))
		return CLASS_TRACE;
	if (event->kind == EVENT_MEM_FAULTS ||
	    (event->kind == EVENT_PERF && event->type == PERF_TYPE_RAW))
		return CLASS_RAW;
	if (event->kind != EVENT_PERF || event->type == PERF_TYPE_SOFTWARE)
		return CLASS_SOFTWARE;
	return event->type == PERF_TYPE_BREAKPOINT ? CLASS_BREAK : CLASS_HARDWARE;
}

static u64 default_fields(const struct event *event)
{
	const u64 head =
		BIT(SHOW_COMM) | BIT(SHOW_TID) | BIT(SHOW_CPU) | BIT(SHOW_TIME) | BIT(SHOW_EVENT);
	const u64 frames = BIT(SHOW_IP) | BIT(SHOW_SYM) | BIT(SHOW_SYMOFF) | BIT(SHOW_DSO);
	const u64 memory = BIT(SHOW_ADDR) | BIT(SHOW_DATA_SRC) | BIT(SHOW_WEIGHT) |
			   BIT(SHOW_INS_LAT) | BIT(SHOW_RETIRE_LAT) | BIT(SHOW_PHYS_ADDR) |
			   BIT(SHOW_DATA_PAGE_SIZE) | BIT(SHOW_CODE_PAGE_SIZE);
	enum event_class class = class_of(event);

	if (class == CLASS_TRACE)
		return head | BIT(SHOW_TRACE) | (event->stacks ? frames : 0);
	return head | BIT(SHOW_PERIOD) | frames | (class == CLASS_RAW ? memory : 0);
}

static u64 available_fields(const struct event *event)
{
	u64 available = 0;

	for (size_t field = 0; field < SCRIPT_FIELDS; field++) {
		if (event->columns & BIT(fields[field].column))
			available |= BIT(field);
	}
	return event->weight_struct ? available :
				      available & ~(BIT(SHOW_INS_LAT) | BIT(SHOW_RETIRE_LAT));
}

u64 field_choice_for(const struct field_choice *choice, const struct event *event)
{
	__auto_type chosen = &choice->classes[class_of(event)];
	u64 wanted =
		((chosen->replaced ? 0 : default_fields(event)) | chosen->added) & ~chosen->removed;

	/* As in perf, what describes the ip goes with it, unless it was asked for by name. */
	if (chosen->removed & BIT(SHOW_IP))
		wanted &= ~FRAME_FIELDS | chosen->added;
	return wanted & available_fields(event);
}

struct error *field_choice_check(const struct field_choice *choice,
				 const struct recording *recording)
{
	/* Recipes name `trace` for any mix of events. */
	u64 asked = 0, available = BIT(SHOW_TRACE);

	vec_for_each(event, &recording->events) {
		asked |= choice->classes[class_of(event)].added;
		available |= available_fields(event);
	}
	if (!(asked & ~available))
		return NULL;

	int field = __builtin_ctzll(asked & ~available);
	struct error *error = error_usage("the field '%s' was not recorded", fields[field].name);

	return fields[field].option ? error_hint(error, "record with %s", fields[field].option) :
				      error;
}

u64 fields_columns(u64 wanted)
{
	u64 columns = BIT(COL_EVENT) | BIT(COL_THREAD);

	for (size_t field = 0; field < SCRIPT_FIELDS; field++) {
		if (wanted & BIT(field))
			columns |= BIT(fields[field].column);
	}
	return columns & BIT(COL_ADDR) ? columns | BIT(COL_DATA) : columns;
}
