#include "filter/filter.h"

#include "cmd/commands.h"
#include "cmd/options.h"
#include "filter/explain.h"
#include "lib/base/file.h"
#include "lib/event/event.h"

enum { OPTION_TERMS = 256 };

struct options {
	struct event_list events;
	bool terms;
};

static const struct argp_option option_table[] = {
	{ "event", 'e', "EVENT", .doc = "Explain it for this event, whose fields it may name" },
	{ "terms", OPTION_TERMS, .doc = "List the terms, and the names that they take" },
	{ 0 },
};

static struct error *handle_option(void *state, int key, char *arg)
{
	struct options *options = state;

	options->terms |= key == OPTION_TERMS;
	return key == 'e' ? event_list_parse(&options->events, arg) : NULL;
}

static void options_release(struct options *options)
{
	event_list_release(&options->events);
}

static struct error *explain(const struct filter *filter, const struct event_list *events,
			     struct buf *out)
{
	if (!events->specs.count)
		return filter_explain(filter, NULL, out);
	vec_for_each(spec, &events->specs) {
		if (spec->auxiliary)
			continue;
		buf_printf(out, "%sEvent: %s\n", out->size ? "\n" : "", spec->event.name);
		TRY(filter_explain(filter, &spec->event, out));
	}
	return NULL;
}

struct error *cmd_filter(int argc, char **argv, UNUSED int *status)
{
	static const struct usage usage = {
		.operands = "EXPR...",
		.summary =
			"Explain a filter: how it parses, the fields that it needs, where each "
			"part runs, and its BPF code.\v'man 7 trc-filter' describes the language.",
	};
	AUTO_RELEASE(options) struct options options = { 0 };
	AUTO_RELEASE(out) struct out out = OUT_STDOUT;
	AUTO(filter) struct filter *filter = NULL;
	struct option_group group = { NULL, option_table, handle_option, &options };
	int first;

	TRY(options_parse(&usage, &group, 1, argc, argv, &first));
	for (int i = first; i < argc; i++)
		TRY(filter_parse(argv[i], &filter));
	if (!filter && !options.terms)
		return error_usage(
			"give an expression in quotes, such as 'cpu == 0, period > 1ms'");
	if (filter)
		TRY(explain(filter, &options.events, &out.buf));
	if (options.terms)
		filter_list_terms(&out.buf);
	return out_flush(&out);
}
