#include <ctype.h>
#include <strings.h>

#include "cmd/report.h"
#include "lib/base/parse.h"
#include "lib/base/text.h"

enum {
	OPT_CHILDREN = 256,
	OPT_NO_CHILDREN,
	OPT_PERCENT_LIMIT,
	OPT_PERCENTAGE,
	OPT_TOTAL_PERIOD,
	OPT_TIME_QUANTUM,
	OPT_STDIO,
	OPT_HEADER,
	OPT_GROUP,
	OPT_MODE, /* plus an enum report_mode */
};

static const struct argp_option table_options[] = {
	{ "sort", 's', "KEYS", 0,
	  "What a row is: comm, pid, tgid, dso, sym, symoff, srcline, srcfile, cpu, time, trace, "
	  "a payload's field and more; +KEYS adds to the default, comm,dso,sym",
	  0 },
	{ "fields", 'F', "KEYS", 0, "More keys, and the columns sample and period", 0 },
	{ "children", OPT_CHILDREN, NULL, 0,
	  "Add what each row's callees cost (the default with stacks)", 0 },
	{ "no-children", OPT_NO_CHILDREN, NULL, 0, "Show only each row's own cost", 0 },
	{ "call-graph", 'g', "HOW", OPTION_ARG_OPTIONAL,
	  "Call graphs under the rows: graph, fractal, flat, folded or none; the least percentage; "
	  "caller or callee; percent, period or count",
	  0 },
	{ "inverted", 'G', NULL, 0, "The same as -g caller", 0 },
	{ "show-nr-samples", 'n', NULL, 0, "Add a column of sample counts", 0 },
	{ "show-total-period", OPT_TOTAL_PERIOD, NULL, 0, "Add a column of summed periods", 0 },
	{ "percent-limit", OPT_PERCENT_LIMIT, "PERCENT", 0,
	  "Leave out rows and branches below this", 0 },
	{ "percentage", OPT_PERCENTAGE, "HOW", 0,
	  "relative: the selected threads, dsos and symbols are 100%; absolute: all are (default)",
	  0 },
	{ "time-quantum", OPT_TIME_QUANTUM, "TIME", 0, "The step of --sort time (default: 100ms)",
	  0 },
	{ "stdio", OPT_STDIO, NULL, 0, "Show call graphs on a terminal too", 0 },
	{ "force", 'f', NULL, OPTION_HIDDEN, "perf needs this for a file of another user", 0 },
	{ "group", OPT_GROUP, NULL, OPTION_HIDDEN, "perf's, which must not pass for --group-pats",
	  0 },
	{ "header", OPT_HEADER, NULL, 0, "Start with what --header-only shows", 0 },
	{ 0 },
};

static const struct argp_option mode_options[] = {
	{ "by-name", OPT_MODE + MODE_BY_NAME, NULL, 0,
	  "Functions by their own cost, with their total", 0 },
	{ "tree", OPT_MODE + MODE_TREE, NULL, 0, "The call tree", 0 },
	{ "callers", OPT_MODE + MODE_CALLERS, "PAT", 0, "Who calls these functions", 0 },
	{ "callees", OPT_MODE + MODE_CALLEES, "PAT", 0, "What these functions call", 0 },
	{ "mem", OPT_MODE + MODE_MEM, NULL, 0,
	  "Memory accesses by operation, level, TLB and variable", 0 },
	{ "runq", OPT_MODE + MODE_RUNQ, NULL, 0, "Waits for a CPU, as a histogram for each thread",
	  0 },
	{ "stat", OPT_MODE + MODE_STAT, NULL, 0, "Samples kept, filtered and lost", 0 },
	{ "stats", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN, NULL, 0 },
	{ "header-only", OPT_MODE + MODE_HEADER, NULL, 0,
	  "The machine, command line, events and duration", 0 },
	{ 0 },
};

enum graph_word { WORD_STYLE, WORD_VALUE, WORD_ORDER, WORD_NONE, WORD_IGNORED };

static const struct {
	const char *name;
	enum graph_word kind;
	int value;
} graph_words[] = {
	{ "graph", WORD_STYLE, STYLE_GRAPH },
	{ "fractal", WORD_STYLE, STYLE_FRACTAL },
	{ "flat", WORD_STYLE, STYLE_FLAT },
	{ "folded", WORD_STYLE, STYLE_FOLDED },
	{ "none", WORD_NONE, 0 },
	{ "caller", WORD_ORDER, CHOICE_YES },
	{ "callee", WORD_ORDER, CHOICE_NO },
	{ "percent", WORD_VALUE, VALUE_PERCENT },
	{ "period", WORD_VALUE, VALUE_PERIOD },
	{ "count", WORD_VALUE, VALUE_COUNT },
	{ "function", WORD_IGNORED, 0 },
};

static struct error *take_graph_word(struct report *report, const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(graph_words); i++) {
		if (strcasecmp(word, graph_words[i].name) != 0)
			continue;
		if (graph_words[i].kind == WORD_STYLE)
			report->display.layout.graph_style = graph_words[i].value;
		else if (graph_words[i].kind == WORD_VALUE)
			report->display.layout.graph_value = graph_words[i].value;
		else if (graph_words[i].kind == WORD_ORDER)
			report->from_callers = graph_words[i].value;
		else if (graph_words[i].kind == WORD_NONE)
			report->graphs = CHOICE_NO;
		return NULL;
	}
	return error_hint(
		error_usage("'%s' is not a way to show call graphs", word),
		"it takes graph, fractal, flat, folded or none; a percentage; caller or callee; "
		"and percent, period or count");
}

static struct error *parse_graph(struct report *report, const char *text)
{
	AUTO_FREE char *copy = xstrdup(text ? text : "");
	bool has_threshold = false;

	report->graphs = CHOICE_YES;
	for (char *rest = copy; rest;) {
		const char *word = text_trim(strsep(&rest, ","));
		bool number = isdigit((u8)*word) || *word == '.';

		if (number && has_threshold)
			return error_usage(
				"there is no limit on lines; raise the percentage instead");
		if (*word)
			TRY(number ? parse_percent(word, &report->least_branch_percent) :
				     take_graph_word(report, word));
		has_threshold |= number;
	}
	return NULL;
}

static struct error *handle_table(void *state, int key, char *arg)
{
	struct report *report = state;

	switch (key) {
	case 's':
		report->sort = arg;
		break;
	case 'F':
		report->fields = arg;
		break;
	case OPT_GROUP:
		return error_usage("each event gets a table of its own; --event picks one");
	case OPT_CHILDREN:
	case OPT_NO_CHILDREN:
		report->children = key == OPT_CHILDREN ? CHOICE_YES : CHOICE_NO;
		break;
	case 'g':
	case 'G':
		return parse_graph(report, key == 'G' ? "caller" : arg);
	case 'n':
		report->display.layout.samples = true;
		break;
	case OPT_TOTAL_PERIOD:
		report->display.layout.periods = true;
		break;
	case OPT_PERCENT_LIMIT:
		return parse_percent(arg, &report->least_percent);
	case OPT_PERCENTAGE:
		report->relative = strcasecmp(arg, "relative") == 0;
		if (!report->relative && strcasecmp(arg, "absolute") != 0)
			return error_usage("'%s' is neither relative nor absolute", arg);
		break;
	case OPT_TIME_QUANTUM:
		TRY(parse_duration(arg, 1, &report->time_step_ns));
		return report->time_step_ns ? NULL : error_usage("the step must be 1ns or more");
	case OPT_STDIO:
		report->stdio = true;
		break;
	case OPT_HEADER:
		report->header = true;
		break;
	}
	return NULL;
}

static const char *mode_name(enum report_mode mode)
{
	const struct argp_option *option = mode_options;

	while (option->key != OPT_MODE + (int)mode)
		option++;
	return option->name;
}

static struct error *handle_mode(void *state, int key, char *arg)
{
	struct report *report = state;
	enum report_mode mode = key - OPT_MODE;

	if (report->mode != MODE_TABLE && (report->mode != mode || arg))
		return error_usage("--%s is given already, and a report is one view",
				   mode_name(report->mode));
	report->mode = mode;
	report->focus = arg;
	return NULL;
}

/* perf lets a blank stand between -g and its value, and argp does not. */
static void join_graph_values(int *argc, char **argv, struct arena *text)
{
	int kept = 0;

	for (int i = 0; i < *argc; i++) {
		char *word = argv[i];
		bool is_long = strcmp(word, "--call-graph") == 0;
		bool is_short =
			word[0] == '-' && strcmp(word + 1 + strspn(word + 1, "nqv"), "g") == 0;

		if ((is_long || is_short) && i + 1 < *argc && argv[i + 1][0] != '-') {
			AUTO_FREE char *joined =
				xasprintf("%s%s%s", word, is_long ? "=" : "", argv[++i]);

			word = arena_strdup(text, joined);
		}
		argv[kept++] = word;
	}
	argv[kept] = NULL;
	*argc = kept;
}

static const char *default_keys(enum report_mode mode)
{
	if (mode == MODE_MEM)
		return "op,mem,tlb,symbol_daddr,dso_daddr";
	return mode == MODE_TABLE ? "comm,dso,sym" : "name";
}

/* perf names its columns of numbers among the keys. `period` is a key in --sort, as it is there. */
static struct error *add_keys(struct report *report, const char *list, bool fields)
{
	AUTO_FREE char *copy = xstrdup(list);

	for (char *rest = copy; rest;) {
		const char *name = strsep(&rest, "+, \t\r\n");

		if (strcasecmp(name, "sample") == 0)
			report->display.layout.samples = true;
		else if (fields && strcasecmp(name, "period") == 0)
			report->display.layout.periods = true;
		else if (strcasecmp(name, "overhead_children") == 0)
			report->children = report->children ?: CHOICE_YES;
		else if (*name && strcasecmp(name, "overhead") != 0)
			TRY(sort_keys_add(&report->keys, name));
	}
	return NULL;
}

static bool adds_to_default(const char *list)
{
	return list[strspn(list, " ")] == '+';
}

static struct error *choose_keys(struct report *report)
{
	const char *first = report->sort ?: report->fields;

	report->sorted = first;
	if (first && report->mode != MODE_TABLE && report->mode != MODE_MEM)
		return error_usage("--%s does not apply to --%s", report->sort ? "sort" : "fields",
				   mode_name(report->mode));
	report->keys.takes_payloads = true;
	if (first && adds_to_default(first))
		TRY(sort_keys_parse(&report->keys, default_keys(report->mode)));
	TRY(add_keys(report, report->fields ?: "", true));
	TRY(add_keys(report, report->sort ?: "", false));
	return report->keys.count ? NULL :
				    sort_keys_parse(&report->keys, default_keys(report->mode));
}

struct error *report_parse(struct report *report, int argc, char **argv)
{
	static const struct usage usage = {
		.summary = "Sum the samples of a trace or a perf.data into tables and call trees.",
	};
	const struct option_group groups[] = {
		{ "The table:", table_options, handle_table, report },
		{ "Other views:", mode_options, handle_mode, report },
		display_options(&report->display),
		READING_OPTIONS(&report->reading),
	};

	report->display = DISPLAY_INIT;
	report->least_percent = report->least_branch_percent = -1;
	report->time_step_ns = 100 * NS_PER_MS;
	join_graph_values(&argc, argv, &report->reading.text);
	TRY(options_parse(&usage, groups, ARRAY_SIZE(groups), argc, argv, NULL));
	return choose_keys(report);
}
