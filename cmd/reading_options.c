#include <unistd.h>

#include "cmd/reading.h"
#include "lib/base/file.h"
#include "lib/base/parse.h"
#include "lib/base/text.h"

enum {
	OPT_FILTER = 256,
	OPT_TIME,
	OPT_EVENT,
	OPT_PID,
	OPT_TID,
	OPT_SYMFS,
	OPT_KALLSYMS,
	OPT_INLINE,
	OPT_NO_INLINE,
	OPT_DEMANGLE,
	OPT_NO_DEMANGLE,
	OPT_GROUP_PATS,
	OPT_FOLD_PATS,
	OPT_FOLD_PCT,
	OPT_INC_PATS,
	OPT_EXC_PATS,
};

/* Windows editors start a file with it. */
#define UTF8_BOM "\xef\xbb\xbf"

static const struct argp_option selection_options[] = {
	{ "input", 'i', "FILE", 0,
	  "A trace or a perf.data, or - for a pipe; repeat it to merge (default: trc.data)", 0 },
	{ "filter", OPT_FILTER, "EXPR", 0, "Samples that pass this filter; see trc-filter(7)", 0 },
	{ "time", OPT_TIME, "RANGE", 0, "Samples in a range such as 470.5,472 or 100ms,2s or 10%/2",
	  0 },
	{ "event", OPT_EVENT, "NAMES", 0, "Samples of these events", 0 },
	{ "comms", 'c', "NAMES", 0, "Samples of threads with these names", 0 },
	{ "pid", OPT_PID, "LIST", 0, "Samples of these processes", 0 },
	{ "tid", OPT_TID, "LIST", 0, "Samples of these threads", 0 },
	{ "cpu", 'C', "LIST", 0, "Samples on these CPUs, such as 0,2-5", 0 },
	{ "dsos", 'd', "NAMES", 0, "Samples taken in these programs and libraries", 0 },
	{ "symbols", 'S', "NAMES", 0, "Samples taken in these functions", 0 },
	{ 0 },
};

static const struct argp_option name_options[] = {
	{ "symfs", OPT_SYMFS, "DIR", 0, "Look for the recorded files under this directory", 0 },
	{ "kallsyms", OPT_KALLSYMS, "FILE", 0, "A copy of the recorded kernel's /proc/kallsyms",
	  0 },
	{ "inline", OPT_INLINE, NULL, 0, "Treat inlined calls as frames everywhere", 0 },
	{ "no-inline", OPT_NO_INLINE, NULL, 0, "Leave inlined calls out", 0 },
	{ "demangle", OPT_DEMANGLE, NULL, OPTION_HIDDEN, "The default", 0 },
	{ "no-demangle", OPT_NO_DEMANGLE, NULL, 0, "Show names as the symbol table has them", 0 },
	{ "group-pats", OPT_GROUP_PATS, "RULES", 0,
	  "Rename frames by PAT->NAME, or group them by their entry with PAT=>NAME", 0 },
	{ "fold-pats", OPT_FOLD_PATS, "PATS", 0, "Give the cost of these frames to their callers",
	  0 },
	{ "fold-pct", OPT_FOLD_PCT, "PERCENT", 0, "Fold functions that cost less than this", 0 },
	{ "inc-pats", OPT_INC_PATS, "PATS", 0, "Keep the stacks that match every pattern", 0 },
	{ "exc-pats", OPT_EXC_PATS, "PATS", 0, "Drop the stacks that match any pattern", 0 },
	{ 0 },
};

/* A comma between brackets belongs to a name, as in "map<int, int>::at" or "cpu/a=1,b=2/". */
static size_t name_length(const char *text, bool terms)
{
	size_t plain = strcspn(text, ",\n"), at = 0;
	int depth = 0;

	for (; text[at] && text[at] != '\n' && (text[at] != ',' || depth > 0); at++) {
		if (terms && text[at] == '/')
			depth = !depth;
		depth +=
			(text[at] == '<' || text[at] == '(') - (text[at] == '>' || text[at] == ')');
	}
	return depth > 0 ? plain : at;
}

static struct error *add_names(struct reading *reading, text_vec *names, const char *list)
{
	AUTO_FREE char *contents = NULL;
	size_t before = names->count;

	if (starts_with(list, "file://")) {
		contents = file_read_text("%s", list + strlen("file://"));
		if (!contents)
			return error_errno("cannot read %s", list + strlen("file://"));
	}

	const char *at = contents ?: list;

	for (at += starts_with(at, UTF8_BOM) ? strlen(UTF8_BOM) : 0; *at; at += *at != '\0') {
		size_t length = name_length(at, names == &reading->selection.events);
		const char *name = text_trim(arena_strndup(&reading->text, at, length));

		if (*name)
			vec_push(names, name);
		at += length;
	}
	return names->count > before ? NULL : error_usage("'%s' has no names in it", list);
}

static struct error *add_numbers(struct u32_map *set, const char *list)
{
	AUTO_VEC int_vec numbers = { 0 };

	TRY(parse_int_list(list, INT32_MAX, &numbers));
	vec_for_each(number, &numbers)
		u32_map_insert(set, *number);
	return NULL;
}

static struct error *handle_selection(void *state, int key, char *arg)
{
	struct reading *reading = state;
	struct sample_selection *selection = &reading->selection;

	switch (key) {
	case 'i':
		vec_push(&reading->inputs, arg);
		return NULL;
	case OPT_FILTER:
		vec_push(&reading->filters, arg);
		return NULL;
	case OPT_TIME:
		return times_parse(&selection->times, arg);
	case OPT_EVENT:
		return add_names(reading, &selection->events, arg);
	case 'c':
		return add_names(reading, &selection->comms, arg);
	case OPT_PID:
		return add_numbers(&selection->pids, arg);
	case OPT_TID:
		return add_numbers(&selection->tids, arg);
	case 'C':
		return add_numbers(&selection->cpus, arg);
	case 'd':
		return add_names(reading, &reading->view_options.dsos, arg);
	case 'S':
		return add_names(reading, &reading->view_options.symbols, arg);
	default:
		return NULL;
	}
}

static struct error *set_path(const char **path, const char *arg)
{
	*path = arg;
	return access(arg, R_OK) == 0 ? NULL : error_errno("cannot read %s", arg);
}

static struct error *handle_names(void *state, int key, char *arg)
{
	struct view_options *options = &((struct reading *)state)->view_options;

	switch (key) {
	case OPT_SYMFS:
		return set_path(&options->search.symfs, arg);
	case OPT_KALLSYMS:
		return set_path(&options->search.kallsyms, arg);
	case OPT_INLINE:
	case OPT_NO_INLINE:
		options->inlines = key == OPT_INLINE ? INLINES_ALWAYS : INLINES_NEVER;
		break;
	case OPT_DEMANGLE:
	case OPT_NO_DEMANGLE:
		options->no_demangle = key == OPT_NO_DEMANGLE;
		break;
	case OPT_FOLD_PCT:
		return parse_percent(arg, &options->fold_percent);
	case OPT_GROUP_PATS:
		vec_push(&options->group_pats, arg);
		break;
	case OPT_FOLD_PATS:
		vec_push(&options->fold_pats, arg);
		break;
	case OPT_INC_PATS:
		vec_push(&options->inc_pats, arg);
		break;
	case OPT_EXC_PATS:
		vec_push(&options->exc_pats, arg);
		break;
	}
	return NULL;
}

struct option_group reading_selection_options(struct reading *reading)
{
	return (struct option_group){ "Which samples:", selection_options, handle_selection,
				      reading };
}

struct option_group reading_name_options(struct reading *reading)
{
	return (struct option_group){ "Names and stack patterns:", name_options, handle_names,
				      reading };
}
