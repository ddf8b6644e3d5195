#include <fcntl.h>

#include "cmd/commands.h"
#include "cmd/reading.h"
#include "format/report/report.h"
#include "format/text/script.h"
#include "lib/base/parse.h"

enum {
	KEY_NS = 256,
	KEY_JSON,
	KEY_RELTIME,
	KEY_DELTATIME,
	KEY_MAX_STACK,
	KEY_HEADER,
	KEY_HEADER_ONLY
};

struct script {
	struct script_options options;
	bool json, fields_given, header_only;
};

static const struct argp_option script_options[] = {
	{ "fields", 'F', "[TYPE:]LIST", 0,
	  "Print these fields, or change the defaults with +FIELD and -FIELD: comm, pid, tid, cpu, "
	  "misc, time, period, event, trace, addr, data_src, weight, ins_lat, retire_lat, cgroup, "
	  "ip, sym, symoff, dso, dsoff, srcline, phys_addr, data_page_size, code_page_size",
	  0 },
	{ "hide-call-graph", 'G', NULL, 0, "Print only the sampled instruction of each stack", 0 },
	{ "max-stack", KEY_MAX_STACK, "N", 0, "Print at most N frames of each stack", 0 },
	{ "ns", KEY_NS, NULL, 0, "Print times in nanoseconds", 0 },
	{ "reltime", KEY_RELTIME, NULL, 0, "Count times from the first sample", 0 },
	{ "deltatime", KEY_DELTATIME, NULL, 0, "Count each time from the sample before", 0 },
	{ "header", KEY_HEADER, NULL, 0, "Start with the machine, command line and events", 0 },
	{ "header-only", KEY_HEADER_ONLY, NULL, 0, "Print only those, and the duration", 0 },
	{ "force", 'f', NULL, OPTION_HIDDEN, "perf needs this for a file of another user", 0 },
	{ "json", KEY_JSON, NULL, 0, "Print one JSON object a line, with all that was recorded",
	  0 },
	{ 0 },
};

static struct error *handle_option(void *state, int key, char *arg)
{
	struct script *script = state;
	u64 depth;

	switch (key) {
	case 'F':
		script->fields_given = true;
		return field_choice_parse(&script->options.fields, arg);
	case KEY_MAX_STACK:
		TRY(parse_number(arg, 1, UINT32_MAX, &depth));
		script->options.max_depth = depth;
		return NULL;
	default:
		script->options.hide_stacks |= key == 'G';
		script->options.nanoseconds |= key == KEY_NS;
		script->options.relative_time |= key == KEY_RELTIME;
		script->options.delta_time |= key == KEY_DELTATIME;
		script->options.header |= key == KEY_HEADER;
		script->header_only |= key == KEY_HEADER_ONLY;
		script->json |= key == KEY_JSON;
		return NULL;
	}
}

static struct error *print_header(const struct script *script, struct reading *reading)
{
	AUTO_RELEASE(layout) struct layout layout = { .out = OUT_STDOUT, .json = script->json };
	struct sink sink = reading_counting_sink();

	TRY(reading_run(reading, &sink));
	report_header(&layout, &reading->recording);
	return out_flush(&layout.out);
}

static struct error *print_samples(struct script *script, struct reading *reading)
{
	const struct view_options *names = &reading->view_options;
	AUTO_RELEASE(out) struct out out = OUT_STDOUT;
	AUTO(symbolizer)
	struct symbolizer *symbolizer = symbolizer_new(
		&(struct symbolizer_options){ .search = names->search,
					      .no_inline = names->inlines == INLINES_NEVER,
					      .no_demangle = names->no_demangle });

	/* Lets trc and its reader run at once. It fails harmlessly on anything but a pipe. */
	fcntl(out.fd, F_SETPIPE_SZ, MIB);
	script->options.out = &out;
	script->options.symbolizer = symbolizer;
	script->options.patterns = view_rewrites(names) ? reading->view : NULL;

	struct sink *sink = (script->json ? script_json_new : script_text_new)(&script->options);
	struct error *error = reading_run(reading, sink);

	(script->json ? script_json_free : script_text_free)(sink);
	return error;
}

struct error *cmd_script(int argc, char **argv, UNUSED int *status)
{
	static const struct usage usage = {
		.summary = "Print each sample of a trace, in perf's layout or as JSON.",
	};
	struct script script = { .options.max_depth = SIZE_MAX };
	AUTO_RELEASE(reading) struct reading reading = { 0 };
	struct option_group groups[] = { { "Output:", script_options, handle_option, &script },
					 READING_OPTIONS(&reading) };

	TRY(options_parse(&usage, groups, ARRAY_SIZE(groups), argc, argv, NULL));
	if (script.json && script.fields_given)
		return error_usage("--json prints every field, so it takes no -F");
	if (script.options.relative_time && script.options.delta_time)
		return error_usage("give either --reltime or --deltatime");
	if (script.json &&
	    (script.options.header || script.options.delta_time || script.options.relative_time))
		return error_usage(
			"--header, --reltime and --deltatime are for text, not for --json");
	TRY(reading_open(&reading));
	return script.header_only ? print_header(&script, &reading) :
				    print_samples(&script, &reading);
}
