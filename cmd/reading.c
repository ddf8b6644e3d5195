#include "cmd/reading.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "filter/stage.h"
#include "format/input.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/profile/fold.h"

struct error *reading_open(struct reading *reading)
{
	reading->default_input = !reading->inputs.count;
	if (reading->default_input)
		vec_push(&reading->inputs, "trc.data");
	vec_for_each(text, &reading->filters)
		TRY(filter_parse(*text, &reading->filter));
	return view_new(&reading->view_options, &reading->view);
}

/* Copies a pipe to a file without a name. */
static struct error *spool(struct reading *reading, const char **path, int from)
{
	const char *directory = getenv("TMPDIR") ?: "/tmp";
	AUTO_FREE char *name = xasprintf("%s/trc-XXXXXX", directory);
	AUTO_FREE char *block = xmalloc(MIB);
	int to = mkostemp(name, O_CLOEXEC);

	if (to < 0)
		return error_errno("cannot make a file in %s to read %s twice", directory, *path);
	unlink(name);
	vec_push(&reading->spools, to);
	for (ssize_t size; (size = read(from, block, MIB)) != 0;) {
		if (size < 0 || !fd_write_all(to, block, size))
			return error_errno("cannot copy %s to %s", *path, directory);
	}

	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", to);

	*path = arena_strdup(&reading->text, link);
	return NULL;
}

static bool is_pipe(const char *path)
{
	struct stat status;

	return strcmp(path, "-") == 0 || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
}

/*
 * perf reads a pipe on its standard input unasked. That would hang the scripts that only inherit
 * one, so whoever types such a pipeline is told.
 */
static struct error *check_default_input(const struct reading *reading)
{
	struct stat status;
	bool piped = fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);

	if (!reading->default_input)
		return NULL;
	if (access(reading->inputs.items[0], F_OK) != 0)
		return error_hint(
			error_errno("cannot open %s", reading->inputs.items[0]), "%s",
			access("perf.data", F_OK) == 0 ?
				"-i perf.data reads the perf.data that is here" :
				"'trc record' makes it; -i FILE reads another, and -i - a pipe");
	if (piped && isatty(STDERR_FILENO))
		log_warn("reading %s, not the pipe; -i - reads that", reading->inputs.items[0]);
	return NULL;
}

static struct error *make_inputs_repeatable(struct reading *reading)
{
	vec_for_each(path, &reading->inputs) {
		if (!is_pipe(*path))
			continue;

		AUTO_CLOSE int fd = strcmp(*path, "-") == 0 ? dup(STDIN_FILENO) :
							      open(*path, O_RDONLY | O_CLOEXEC);

		TRY(fd < 0 ? error_errno("cannot open %s", *path) : spool(reading, path, fd));
	}
	return NULL;
}

static struct error *ignore_batch(UNUSED struct sink *sink, UNUSED struct batch *batch)
{
	return NULL;
}

struct sink reading_counting_sink(void)
{
	return (struct sink){ .batch = ignore_batch };
}

/* A trace then gives its events and times from the headers of its chunks alone. */
static struct read_options no_samples(const struct reading *reading)
{
	return (struct read_options){ .from_ns = UINT64_MAX,
				      .search = reading->view_options.search };
}

static struct error *prepare_inputs(struct reading *reading)
{
	AUTO_RELEASE(recording) struct recording recording = { 0 };
	struct read_options options = no_samples(reading);
	struct sink sink = reading_counting_sink();

	TRY(check_default_input(reading));
	if (times_are_relative(&reading->selection.times)) {
		TRY(make_inputs_repeatable(reading));
		TRY(input_read(reading->inputs.items, reading->inputs.count, &options, &recording,
			       &sink));
	}
	times_resolve(&reading->selection.times, recording.first_sample_ns,
		      recording.last_sample_ns);
	return NULL;
}

static struct error *stop_at_events(UNUSED struct sink *sink, UNUSED struct recording *recording)
{
	return error_new("the events are known");
}

bool reading_peek_events(const struct reading *reading, struct recording *recording)
{
	struct read_options options = no_samples(reading);
	struct sink sink = { .begin = stop_at_events, .batch = ignore_batch };

	vec_for_each(path, &reading->inputs) {
		if (is_pipe(*path))
			return false;
	}
	/* If an input is at fault, reading it again will say so. */
	UNUSED AUTO(error) struct error *stop = input_read(
		reading->inputs.items, reading->inputs.count, &options, recording, &sink);

	return recording->events.count;
}

/* A wait that lies in a range of time may be sampled at any time after it. */
static bool may_have_waits(const struct reading *reading)
{
	AUTO_RELEASE(recording) struct recording recording = { 0 };

	return reading->inputs.count > 1 || !reading_peek_events(reading, &recording) ||
	       recording_has_waits(&recording);
}

enum pass {
	PASS_SUMS = 1, /* the sink is a profile, or leads to one */
	PASS_QUIET = 2, /* another pass follows, and gives the warnings */
};

/* Names the options that are in force, since any of them may be the cause. */
static void warn_of_no_match(struct reading *reading)
{
	const struct sample_selection *selection = &reading->selection;
	const struct view_options *view = &reading->view_options;
	const struct {
		size_t given;
		const char *option, *advice;
	} tests[] = {
		{ selection->times.ranges.count, "--time",
		  "plain numbers are seconds as trc script prints them, and 1s,2s counts from the start" },
		{ selection->events.count, "--event",
		  "'trc report --stat' counts the samples of each" },
		{ selection->cpus.count, "--cpu", "'trc report --sort cpu' lists the CPUs" },
		{ selection->comms.count, "--comms", "'trc report --sort comm' lists the names" },
		{ selection->pids.count, "--pid", "'trc report --sort tgid' lists the processes" },
		{ selection->tids.count, "--tid", "'trc report --sort tid' lists the threads" },
		{ view->dsos.count, "--dsos",
		  "it takes whole names, which 'trc report --sort dso' lists" },
		{ view->symbols.count, "--symbols",
		  "it takes whole names, which 'trc report --sort sym' lists; --inc-pats takes patterns" },
		{ view->inc_pats.count, "--inc-pats", "a stack must match every pattern" },
		{ view->exc_pats.count, "--exc-pats",
		  "a pattern matches any part of module!symbol" },
		{ reading->filters.count, "--filter", "'trc filter EXPR' explains an expression" },
	};
	AUTO_RELEASE(buf) struct buf causes = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
		if (tests[i].given)
			buf_printf(&causes, "\n    %s: %s", tests[i].option, tests[i].advice);
	}
	reading->selected_nothing = causes.size && reading->recording.last_sample_ns;
	if (reading->selected_nothing)
		log_warn("no samples to show: none is selected%s", buf_cstr(&causes));
}

static struct error *run_pass(struct reading *reading, struct sink *sink, unsigned int pass)
{
	AUTO(filter_stage) struct filter_stage *stage = filter_stage_new(sink);
	AUTO_RELEASE(selector) struct selector selector;
	struct read_options options = { .search = reading->view_options.search };
	struct recording *recording = &reading->recording;

	filter_stage_use_symbolizer(stage, view_symbolizer(reading->view));
	if (reading->filter)
		filter_stage_add(stage, FILTER_EVERY_EVENT, reading->filter);
	selector_init(&selector, &reading->selection, reading->view, filter_stage_sink(stage),
		      pass & PASS_SUMS ? SELECT_BEFORE_PROFILE : SELECT_ALL);
	if (!reading->exact_counts)
		times_span(&reading->selection.times, &options.from_ns, &options.to_ns);
	if (pass & PASS_SUMS && options.to_ns && may_have_waits(reading))
		options.to_ns = UINT64_MAX;
	recording_release(recording);
	TRY(input_read(reading->inputs.items, reading->inputs.count, &options, recording,
		       &selector.sink));
	if (pass & PASS_QUIET)
		return NULL;
	vec_for_each(note, &recording->notes)
		log_warn("%s", *note);
	if (recording->incomplete && !recording->notes.count)
		log_warn("the recording is incomplete");
	if (selector.columns && !selector.passed && !(pass & PASS_SUMS))
		warn_of_no_match(reading);
	filter_stage_warn(stage);
	return NULL;
}

static struct error *sum_pass(struct reading *reading, struct profile *profile, struct sink *sink,
			      unsigned int pass)
{
	profile->selection = &reading->selection;
	TRY(run_pass(reading, sink, PASS_SUMS | pass));
	profile_finish(profile);
	if (!profile->rows.count && !(pass & PASS_QUIET))
		warn_of_no_match(reading);
	return NULL;
}

/* A sink that takes samples one by one needs to know beforehand what --fold-pct folds. */
static struct error *find_folds(struct reading *reading)
{
	if (reading->view_options.fold_percent <= 0)
		return NULL;

	AUTO(profile)
	struct profile *sizes = profile_new(reading->view, &(struct profile_options){ 0 });

	TRY(make_inputs_repeatable(reading));
	TRY(sum_pass(reading, sizes, &sizes->sink, PASS_QUIET));
	fold_small_calls(&sizes, 1);
	return NULL;
}

struct error *reading_run(struct reading *reading, struct sink *sink)
{
	TRY(prepare_inputs(reading));
	TRY(find_folds(reading));
	return run_pass(reading, sink, 0);
}

/* Gives each batch to a profile, and then what is selected of it to another sink. */
struct tee {
	struct sink sink;
	struct sink *first;
	struct selector second;
	reading_condition *condition; /* may be NULL */
	bool both;
};

static struct error *tee_begin(struct sink *sink, struct recording *recording)
{
	struct tee *tee = container_of(sink, struct tee, sink);

	tee->both = !tee->condition || tee->condition(recording);
	if (!tee->both)
		sink->columns = tee->first->columns;
	TRY(sink_begin(tee->first, recording));
	return tee->both ? sink_begin(&tee->second.sink, recording) : NULL;
}

static struct error *tee_batch(struct sink *sink, struct batch *batch)
{
	struct tee *tee = container_of(sink, struct tee, sink);

	TRY(tee->first->batch(tee->first, batch));
	return tee->both ? tee->second.sink.batch(&tee->second.sink, batch) : NULL;
}

static struct error *tee_end_segment(struct sink *sink, struct tables *tables)
{
	struct tee *tee = container_of(sink, struct tee, sink);

	TRY(sink_end_segment(tee->first, tables));
	return tee->both ? sink_end_segment(&tee->second.sink, tables) : NULL;
}

struct error *reading_sum_beside(struct reading *reading, struct profile *profile,
				 struct sink *also, reading_condition *condition)
{
	struct tee tee = { { 0, tee_begin, tee_batch, tee_end_segment },
			   &profile->sink,
			   .condition = condition };

	TRY(prepare_inputs(reading));
	if (!condition)
		TRY(find_folds(reading));
	selector_init(&tee.second, &reading->selection, reading->view, also, SELECT_AFTER_PROFILE);
	tee.sink.columns = profile->sink.columns | tee.second.sink.columns;

	struct error *error = sum_pass(reading, profile, &tee.sink, 0);

	selector_release(&tee.second);
	if (!error && condition)
		fold_small_calls(&profile, 1);
	return error;
}

struct error *reading_sum(struct reading *reading, struct profile *profile, struct sink *also)
{
	if (also)
		return reading_sum_beside(reading, profile, also, NULL);
	TRY(reading_sum_input(reading, NULL, profile));
	fold_small_calls(&profile, 1);
	return NULL;
}

struct error *reading_sum_input(struct reading *reading, const char *path, struct profile *profile)
{
	if (path) {
		reading->default_input = false;
		reading->inputs.count = 0;
		vec_push(&reading->inputs, path);
	}
	TRY(prepare_inputs(reading));
	return sum_pass(reading, profile, &profile->sink, 0);
}

void reading_release(struct reading *reading)
{
	struct view_options *options = &reading->view_options;
	text_vec *lists[] = { &reading->inputs,	   &reading->filters,  &options->group_pats,
			      &options->fold_pats, &options->inc_pats, &options->exc_pats,
			      &options->dsos,	   &options->symbols };

	view_cleanup(&reading->view);
	filter_cleanup(&reading->filter);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		vec_release(lists[i]);
	vec_for_each(fd, &reading->spools)
		close(*fd);
	vec_release(&reading->spools);
	sample_selection_release(&reading->selection);
	recording_release(&reading->recording);
	arena_release(&reading->text);
}
