#include "format/export/export.h"

#include "cmd/commands.h"
#include "cmd/reading.h"
#include "lib/base/log.h"

struct export_options {
	const struct export_format *format;
	const char *output;
};

static struct error *handle_option(void *state, int key, char *arg)
{
	struct export_options *options = state;

	if (key == 'f')
		return export_format_named(arg, &options->format);
	options->output = arg;
	return *arg ? NULL : error_usage("the name is empty");
}

static char *describe(void)
{
	struct buf text = { 0 };

	buf_str(&text, "Write a flame graph page, or a file for another viewer.\v"
		       "Formats, and the endings of FILE that choose them:\n");
	for (const struct export_format *format = export_formats; format->name; format++)
		buf_printf(&text, "  %-12s%-18s%s\n", format->name, format->suffixes[0],
			   format->summary);
	return buf_take(&text);
}

static struct error *choose_format(struct export_options *options)
{
	if (options->format)
		return NULL;
	if (strcmp(options->output, "-") == 0)
		return export_format_named("folded", &options->format);
	options->format = export_format_of_file(options->output);
	if (options->format)
		return NULL;
	return error_usage("the name %s does not tell the format; choose one with -f\n"
			   "    'trc export --help' lists the formats and their endings",
			   options->output);
}

static struct error *stream_samples(const struct export_format *format, struct reading *reading,
				    struct destination *to)
{
	AUTO(export_stream) struct export_stream *stream = format->stream(to);

	TRY(reading_run(reading, &stream->sink));
	return stream->finish(stream, &reading->recording);
}

/*
 * Picks the first metric that has samples, and says what the export leaves out or should mention.
 */
static u32 choose_metric(const struct export_format *format, const struct profile *profile)
{
	const struct metric *chosen = NULL;

	vec_for_each(metric, &profile->metrics) {
		if (metric->total.samples && !chosen)
			chosen = metric;
		else if (metric->total.samples && format->one_metric)
			log_warn("%s holds one event, here %s; for %s, add --event '%s'",
				 format->name, chosen->name, metric->name,
				 profile->recording->events.items[metric->leader].name);
	}
	if (!chosen)
		log_warn("there are no samples to export");
	return chosen ? chosen - profile->metrics.items : 0;
}

/* Most viewers have no place for this. */
static void tell_trust(const struct profile *profile)
{
	AUTO_RELEASE(buf) struct buf lines = { 0 };

	trust_describe(&profile->trust, profile->view, profile->recording, &lines);
	for (char *rest = buf_cstr(&lines); rest && *rest;)
		log_info("%s", strsep(&rest, "\n"));
}

static struct error *sum_samples(const struct export_format *format, struct reading *reading,
				 struct destination *to)
{
	AUTO(profile) struct profile *profile = profile_new(reading->view, &format->contexts);
	AUTO_RELEASE(moments) struct moments moments;

	moments_init(&moments, reading->view, format->slices);
	TRY(reading_sum(reading, profile, format->timed ? &moments.sink : NULL));
	moments_finish(&moments);
	if (!profile->metrics.count)
		return error_new("%s has no events", reading->inputs.items[0]);

	const char *command = recording_info(&reading->recording, INFO_COMMAND);
	struct export_job job = {
		.profile = profile,
		.view = reading->view,
		.moments = &moments,
		.metric = choose_metric(format, profile),
		.title = *command ? command : reading->inputs.items[0],
		.to = to,
	};

	if (to->path)
		tell_trust(profile);
	return format->write(&job);
}

static struct error *run_export(const struct export_options *options, struct reading *reading)
{
	const struct export_format *format = options->format;
	const struct view_options *view = &reading->view_options;
	bool gzip = format->gzip || export_has_suffix(options->output, ".gz");
	AUTO_RELEASE(destination) struct destination to = { 0 };

	if (format->stream &&
	    (view->group_pats.count || view->fold_pats.count || view->fold_percent))
		return error_usage("%s holds addresses, so its frames cannot be grouped or folded",
				   format->name);
	reading->view_options.detail = format->detail;
	TRY(reading_open(reading));
	TRY(destination_open(&to, options->output, format->binary || gzip, reading->inputs.items,
			     reading->inputs.count));
	if (gzip)
		TRY(destination_gzip(&to));
	TRY((format->stream ? stream_samples : sum_samples)(format, reading, &to));
	return destination_commit(&to);
}

struct error *cmd_export(int argc, char **argv, UNUSED int *status)
{
	static const struct argp_option own[] = {
		{ "format", 'f', "FORMAT", 0,
		  "What to write (default: by the ending of FILE; folded on standard output)", 0 },
		{ "output", 'o', "FILE", 0, "Where to write (default: standard output)", 0 },
		{ 0 },
	};
	struct export_options options = { .output = "-" };
	AUTO_RELEASE(reading) struct reading reading = { 0 };
	AUTO_FREE char *summary = describe();
	struct option_group groups[] = {
		{ .options = own, .handle = handle_option, .state = &options },
		READING_OPTIONS(&reading),
	};

	TRY(options_parse(&(struct usage){ .summary = summary }, groups, ARRAY_SIZE(groups), argc,
			  argv, NULL));
	TRY(choose_format(&options));
	return run_export(&options, &reading);
}
