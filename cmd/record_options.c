#include "cmd/record_options.h"

#include <strings.h>
#include <unistd.h>

#include "format/trace/writer.h"
#include "lib/base/file.h"
#include "lib/base/parse.h"
#include "lib/base/text.h"
#include "lib/unwind/registers.h"

#define MAX_RING_BYTES (2 * GIB)

enum {
	KEY_FILTER = 256,
	KEY_OFF_CPU,
	KEY_WALL,
	KEY_ALL_USER,
	KEY_ALL_KERNEL,
	KEY_DRY_RUN,
	KEY_CALL_GRAPH,
	KEY_PHYS_DATA,
	KEY_DATA_PAGE_SIZE,
	KEY_CODE_PAGE_SIZE,
	KEY_TRANSACTION,
	KEY_ALL_CGROUPS,
	KEY_SAMPLE_CPU,
	KEY_NO_BPF_EVENT,
	KEY_BUILDID_MMAP,
	KEY_PROC_MAP_TIMEOUT,
	KEY_AIO,
	KEY_SWITCH_OUTPUT,
	KEY_SWITCH_MAX_FILES,
};

static const struct argp_option event_table[] = {
	{ "event", 'e', "EVENT,...", 0,
	  "Sample these; 'trc list' shows them (default: cycles, or cpu-clock)", 0 },
	{ "filter", KEY_FILTER, "EXPR", 0,
	  "Keep only matching samples of the -e before it, or of all events", 0 },
	{ "freq", 'F', "HZ", 0, "Samples a second, or 'max' (default: 4000)", 0 },
	{ "count", 'c', "N", 0, "Sample every Nth occurrence instead", 0 },
	{ "off-cpu", KEY_OFF_CPU, NULL, 0, "Add the event off-cpu, with stacks", 0 },
	{ "wall", KEY_WALL, NULL, 0, "Record running, runnable and blocked time, with stacks", 0 },
	{ "all-user", KEY_ALL_USER, NULL, 0, "Sample only user space", 0 },
	{ "all-kernel", KEY_ALL_KERNEL, NULL, 0, "Sample only the kernel", 0 },
	{ "delay", 'D', "MS", 0, "Wait this long before sampling", 0 },
	{ "dry-run", KEY_DRY_RUN, NULL, 0,
	  "Print the events' attributes and where filters would run", 0 },
	{ 0 },
};

static const struct argp_option field_table[] = {
	{ NULL, 'g', NULL, 0, "Whole stacks, with or without frame pointers", 0 },
	{ "call-graph", KEY_CALL_GRAPH, "HOW", 0,
	  "Stacks by 'fp[,DEPTH]' or 'dwarf[,SIZE]', or 'none'", 0 },
	{ "data", 'd', NULL, 0, "The data address and its source", 0 },
	{ "weight", 'W', NULL, 0, "The weight, such as a load's latency", 0 },
	{ "phys-data", KEY_PHYS_DATA, NULL, 0, "The physical data address", 0 },
	{ "data-page-size", KEY_DATA_PAGE_SIZE, NULL, 0, "The size of the data's page", 0 },
	{ "code-page-size", KEY_CODE_PAGE_SIZE, NULL, 0, "The size of the code's page", 0 },
	{ "transaction", KEY_TRANSACTION, NULL, 0, "Transaction flags", 0 },
	{ "all-cgroups", KEY_ALL_CGROUPS, NULL, 0, "The cgroup", 0 },
	/* perf's options for what trc does anyway. */
	{ "timestamp", 'T', NULL, OPTION_HIDDEN, NULL, 0 },
	{ "period", 'P', NULL, OPTION_HIDDEN, NULL, 0 },
	{ "raw-samples", 'R', NULL, OPTION_HIDDEN, NULL, 0 },
	{ "no-buildid-cache", 'N', NULL, OPTION_HIDDEN, NULL, 0 },
	{ "no-buildid", 'B', NULL, OPTION_HIDDEN, NULL, 0 },
	{ "stat", 's', NULL, OPTION_HIDDEN, NULL, 0 },
	{ "clockid", 'k', "CLOCK", OPTION_HIDDEN, NULL, 0 },
	{ "buildid-mmap", KEY_BUILDID_MMAP, NULL, OPTION_HIDDEN, NULL, 0 },
	{ "proc-map-timeout", KEY_PROC_MAP_TIMEOUT, "MS", OPTION_HIDDEN, NULL, 0 },
	{ "aio", KEY_AIO, "N", OPTION_HIDDEN | OPTION_ARG_OPTIONAL, NULL, 0 },
	{ "sample-cpu", KEY_SAMPLE_CPU, NULL, OPTION_HIDDEN, NULL, 0 },
	{ "no-bpf-event", KEY_NO_BPF_EVENT, NULL, OPTION_HIDDEN, NULL, 0 },
	{ 0 },
};

static const struct {
	int key;
	u64 columns;
} field_columns[] = {
	{ 'd', BIT(COL_ADDR) | BIT(COL_DATA) | BIT(COL_DATA_SRC) },
	{ 'W', BIT(COL_WEIGHT) },
	{ KEY_PHYS_DATA, BIT(COL_PHYS_ADDR) },
	{ KEY_DATA_PAGE_SIZE, BIT(COL_DATA_PAGE_SIZE) },
	{ KEY_CODE_PAGE_SIZE, BIT(COL_CODE_PAGE_SIZE) },
	{ KEY_TRANSACTION, BIT(COL_TRANSACTION) },
	{ KEY_ALL_CGROUPS, BIT(COL_CGROUP) },
};

static const struct argp_option output_table[] = {
	{ "output", 'o', "FILE", 0, "Write here, or to a pipe with - (default: trc.data)", 0 },
	{ "mmap-pages", 'm', "PAGES", 0, "Each CPU's ring, in pages or as a size such as 8M", 0 },
	{ "compression-level", 'z', "LEVEL", OPTION_ARG_OPTIONAL,
	  "zstd's level, 1 to 22 (default: 3)", 0 },
	{ "switch-output", KEY_SWITCH_OUTPUT, "WHEN", 0,
	  "Start a new file at a size (100M), a time (10m) or a 'signal'", 0 },
	{ "switch-max-files", KEY_SWITCH_MAX_FILES, "N", 0, "Keep only the newest N files", 0 },
	{ 0 },
};

static bool is_word(const char *text, const char *word)
{
	AUTO_FREE char *copy = xstrdup(text);

	return strcasecmp(text_trim(copy), word) == 0;
}

static struct error *parse_frequency(const char *text, u64 *frequency)
{
	if (!is_word(text, "max"))
		return parse_number(text, 1, NS_PER_SEC, frequency);
	*frequency =
		file_read_number(DEFAULT_FREQUENCY, "/proc/sys/kernel/perf_event_max_sample_rate");
	return NULL;
}

static struct error *handle_event(void *state, int key, char *arg)
{
	struct record_options *options = state;

	switch (key) {
	case 'e':
		vec_push(&options->selections, (struct selection){ .events = arg });
		break;
	case KEY_FILTER: {
		text_vec *filters = options->selections.count ?
					    &vec_last(&options->selections).filters :
					    &options->filters;

		vec_push(filters, arg);
		break;
	}
	case 'F':
		return parse_frequency(arg, &options->sampling.frequency);
	case 'c':
		return parse_number(arg, 1, INT64_MAX, &options->sampling.period);
	case 'D':
		return parse_duration(arg, NS_PER_MS, &options->delay_ns);
	default:
		options->off_cpu |= key == KEY_OFF_CPU;
		options->wall |= key == KEY_WALL;
		options->sampling.user_only |= key == KEY_ALL_USER;
		options->sampling.kernel_only |= key == KEY_ALL_KERNEL;
		options->dry_run |= key == KEY_DRY_RUN;
	}
	return NULL;
}

static struct error *parse_call_graph(struct record_options *options, const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *size = copy;
	const char *how = strsep(&size, ",");
	u64 bytes = 0;

	if (is_word(how, "dwarf"))
		options->sampling.stacks = STACKS_UNWIND;
	else if (is_word(how, "fp"))
		options->sampling.stacks = STACKS_FP;
	else if (is_word(text, "none") || is_word(text, "no"))
		options->sampling.stacks = STACKS_NONE;
	else
		return error_usage("'%s' is not one of fp[,DEPTH], dwarf[,SIZE] and none", text);
	options->sampling.max_depth = 0;
	if (size && options->sampling.stacks == STACKS_FP) {
		TRY(parse_number(size, 1, UINT16_MAX, &options->sampling.max_depth));
	} else if (size) {
		TRY(parse_size(size, &bytes));
		if (!bytes || bytes > 64 * KIB)
			return error_usage(
				"the kernel copies 8 to %d bytes; leave the size out for whole stacks",
				UNWIND_MAX_DUMP);
	}
	options->stack_bytes = MIN(ALIGN_UP(bytes, 8), (u64)UNWIND_MAX_DUMP);
	options->stacks_given = true;
	return NULL;
}

static struct error *check_clock(const char *name)
{
	if (is_word(name, "1") || is_word(name, "mono") || is_word(name, "monotonic") ||
	    is_word(name, "clock_monotonic"))
		return NULL;
	return error_usage("a trace's clock is always 'monotonic', not '%s'", name);
}

static struct error *handle_field(void *state, int key, char *arg)
{
	struct record_options *options = state;

	if (key == KEY_CALL_GRAPH)
		return parse_call_graph(options, arg);
	if (key == 'k')
		return check_clock(arg);
	if (key == 'g' && !options->stacks_given)
		options->sampling.stacks = STACKS_UNWIND;
	for (size_t i = 0; i < ARRAY_SIZE(field_columns); i++) {
		if (field_columns[i].key == key)
			options->sampling.columns |= field_columns[i].columns;
	}
	return NULL;
}

/* The letters at the end of a quantity. */
static const char *unit_of(const char *text)
{
	return text + strspn(text, " \t0123456789.");
}

static struct error *parse_ring_size(const char *text, size_t *size)
{
	u64 page = getpagesize(), bytes;

	TRY(parse_size(text, &bytes));
	if (!*unit_of(text))
		bytes = MIN(bytes, MAX_RING_BYTES) * page;
	if (!bytes || bytes > MAX_RING_BYTES)
		return error_usage("a ring takes from one page to 2G, not '%s'", text);
	for (*size = page; *size < bytes;)
		*size *= 2;
	return NULL;
}

/* As in perf, M is a size and m is a time. */
static struct error *parse_switch(struct record_options *options, const char *text)
{
	const char *unit = unit_of(text);
	u64 *limit = &options->switch_ns;

	options->output.rotating = true;
	if (is_word(text, "signal"))
		return NULL;
	if (!*unit || unit == text)
		return error_usage(
			"'%s' is not a size such as 100M, a time such as 30s or 10m, or 'signal'",
			text);
	if (strpbrk(unit, "bBkKgGtT") || (*unit == 'M' && is_word(unit, "m"))) {
		limit = &options->switch_bytes;
		TRY(parse_size(text, limit));
	} else {
		TRY(parse_duration(text, NS_PER_SEC, limit));
	}
	return *limit ? NULL : error_usage("it must be more than 0");
}

static struct error *handle_output(void *state, int key, char *arg)
{
	struct record_options *options = state;
	u64 number = TRACE_DEFAULT_LEVEL;

	switch (key) {
	case 'o':
		options->output.path = arg;
		return *arg ? NULL : error_usage("the name is empty");
	case 'm':
		return parse_ring_size(arg, &options->ring_bytes);
	case 'z':
		if (arg)
			TRY(parse_number(arg, 1, TRACE_MAX_LEVEL, &number));
		options->output.level = (int)number;
		return NULL;
	case KEY_SWITCH_OUTPUT:
		return parse_switch(options, arg);
	default:
		TRY(parse_number(arg, 1, UINT32_MAX, &number));
		options->output.max_files = number;
		return NULL;
	}
}

struct error *record_options_parse(struct record_options *options, int argc, char **argv)
{
	static const struct usage usage = {
		.operands = "[--] [CMD...]",
		.summary =
			"Samples events into a trace: those of CMD and its children, of a target, or of the whole system until Ctrl-C.",
		.stop_at_operand = true,
	};
	const struct option_group groups[] = {
		{ "Events:", event_table, handle_event, options },
		target_option_group(&options->targets),
		{ "What each sample holds:", field_table, handle_field, options },
		{ "Output:", output_table, handle_output, options },
	};
	int first_operand;

	options->output =
		(struct series_options){ .path = "trc.data", .level = TRACE_DEFAULT_LEVEL };
	TRY(options_parse(&usage, groups, ARRAY_SIZE(groups), argc, argv, &first_operand));
	if (options->sampling.period && options->sampling.frequency)
		return error_usage(
			"-c and -F do not go together; for one event, use EVENT/period=N/");
	if (options->sampling.user_only && options->sampling.kernel_only)
		return error_usage("--all-user and --all-kernel do not go together");
	if (options->wall && !options->stacks_given)
		options->sampling.stacks = STACKS_UNWIND;
	return target_options_finish(&options->targets, argv + first_operand);
}

void record_options_release(struct record_options *options)
{
	vec_for_each(selection, &options->selections)
		vec_release(&selection->filters);
	vec_release(&options->selections);
	vec_release(&options->filters);
	target_release(&options->targets.target);
}
