#include "cmd/commands.h"
#include "cmd/options.h"
#include "format/export/destination.h"
#include "format/input.h"
#include "format/trace/writer.h"
#include "lib/base/log.h"
#include "lib/base/parse.h"

enum { KEY_SYMFS = 256, KEY_KALLSYMS };

struct import {
	VEC(const char *) inputs;
	const char *output;
	u64 level;
	struct read_options read;
};

static const struct argp_option import_options[] = {
	{ "input", 'i', "FILE", 0, "A perf.data or a trace; repeat it to merge (default perf.data)",
	  0 },
	{ "output", 'o', "FILE", 0, "The trace to write (default trc.data)", 0 },
	{ "compression-level", 'z', "LEVEL", OPTION_ARG_OPTIONAL, "zstd's level, 1 to 22", 0 },
	{ "symfs", KEY_SYMFS, "DIR", 0, "Look for the recorded programs under this directory", 0 },
	{ "kallsyms", KEY_KALLSYMS, "FILE", 0, "A copy of the recorded kernel's /proc/kallsyms",
	  0 },
	{ 0 },
};

static struct error *handle_option(void *state, int key, char *arg)
{
	struct import *import = state;

	if (key == 'i')
		vec_push(&import->inputs, arg);
	else if (key == 'o')
		import->output = arg;
	else if (key == KEY_SYMFS)
		import->read.search.symfs = arg;
	else if (key == KEY_KALLSYMS)
		import->read.search.kallsyms = arg;
	else if (arg)
		return parse_number(arg, 1, TRACE_MAX_LEVEL, &import->level);
	return NULL;
}

static void print_summary(const struct recording *recording, const char *name, u64 size)
{
	char size_text[QUANTITY_TEXT_SIZE];
	u64 samples = 0;

	vec_for_each(note, &recording->notes)
		log_warn("%s", *note);
	vec_for_each(event, &recording->events)
		samples += event->counts.samples;
	log_info("wrote %llu samples to %s (%s)", samples, name, format_size(size, size_text));
}

static struct error *convert(const struct import *import)
{
	AUTO_RELEASE(recording) struct recording recording = { 0 };
	AUTO_RELEASE(destination) struct destination to = { 0 };

	TRY(destination_open(&to, import->output, true, import->inputs.items,
			     import->inputs.count));

	AUTO(trace_writer)
	struct trace_writer *writer = trace_writer_new(to.out.fd, to.out.name, import->level, NULL);

	TRY(input_read(import->inputs.items, import->inputs.count, &import->read, &recording,
		       trace_writer_sink(writer)));
	TRY(trace_writer_finish(writer));
	to.keep_old = true;
	TRY(destination_commit(&to));
	print_summary(&recording, to.out.name, trace_writer_size(writer));
	return NULL;
}

struct error *cmd_import(int argc, char **argv, UNUSED int *status)
{
	static const struct usage usage = {
		.summary =
			"Convert a perf.data into a trace, with the symbols that its samples touch.",
	};
	struct import import = { .output = "trc.data", .level = TRACE_DEFAULT_LEVEL };
	struct option_group group = { NULL, import_options, handle_option, &import };
	struct error *error = options_parse(&usage, &group, 1, argc, argv, NULL);

	if (!import.inputs.count)
		vec_push(&import.inputs, "perf.data");
	error = error ? error : convert(&import);
	vec_release(&import.inputs);
	return error;
}
