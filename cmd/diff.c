#include <strings.h>

#include "cmd/commands.h"
#include "cmd/display.h"
#include "cmd/reading.h"
#include "format/export/export.h"
#include "format/report/report.h"
#include "lib/base/log.h"
#include "lib/base/parse.h"
#include "lib/profile/fold.h"

enum { OPT_CHILDREN = 256, OPT_NO_CHILDREN, OPT_NORMALIZE, OPT_PERCENT_LIMIT };

static const struct argp_option options[] = {
	{ "sort", 's', "KEYS", 0, "What a row is, as in trc report (default: sym)", 0 },
	{ "children", OPT_CHILDREN, NULL, 0, "Compare costs with those of callees added", 0 },
	{ "no-children", OPT_NO_CHILDREN, NULL, OPTION_HIDDEN, "The default", 0 },
	{ "normalize", OPT_NORMALIZE, NULL, 0,
	  "Compare shares, for runs that did different amounts of work", 0 },
	{ "percent-limit", OPT_PERCENT_LIMIT, "PERCENT", 0, "Leave out smaller changes", 0 },
	{ "output", 'o', "FILE", 0, "Write a differential flame graph to this .html file", 0 },
	{ "force", 'f', NULL, OPTION_HIDDEN, "perf needs this for a file of another user", 0 },
	{ "compute", 'c', "HOW", OPTION_HIDDEN, "perf's, which must not pass for --comms", 0 },
	{ 0 },
};

struct comparison {
	struct reading reading;
	struct display display;
	struct sort_keys keys;
	bool children;
	double least_percent;
	const char *output;
	struct diff diff;
	struct profile *profiles[DIFF_SIDES];
	struct recording recordings[DIFF_SIDES];
};

static void comparison_release(struct comparison *comparison)
{
	display_release(&comparison->display);
	for (int side = 0; side < DIFF_SIDES; side++) {
		profile_cleanup(&comparison->profiles[side]);
		recording_release(&comparison->recordings[side]);
	}
	reading_release(&comparison->reading);
}

static struct error *handle(void *state, int key, char *arg)
{
	struct comparison *comparison = state;
	const char *suffix = key == 'o' ? strrchr(path_basename(arg), '.') : NULL;

	switch (key) {
	case 's':
		comparison->keys = (struct sort_keys){ 0 };
		return sort_keys_parse(&comparison->keys, arg);
	case OPT_PERCENT_LIMIT:
		return parse_percent(arg, &comparison->least_percent);
	case 'f':
		break;
	case 'c':
		return error_usage("trc shows the change itself, or with --normalize that of the "
				   "share; --comms selects threads");
	case OPT_NORMALIZE:
		comparison->diff.normalize = true;
		break;
	case 'o':
		if (suffix && strcasecmp(suffix, ".html") != 0 && strcasecmp(suffix, ".htm") != 0)
			return error_usage(
				"it writes a page, such as diff.html; for text, redirect the output");
		comparison->output = arg;
		break;
	default:
		comparison->children = key == OPT_CHILDREN;
	}
	return NULL;
}

static struct error *parse(struct comparison *comparison, int argc, char **argv)
{
	static const struct usage usage = {
		.operands = "[OLD NEW]",
		.summary =
			"Show what grew and what shrank between two traces (default: trc.data.old and trc.data).",
	};
	const struct option_group groups[] = {
		{ "The comparison:", options, handle, comparison },
		display_options(&comparison->display),
		READING_OPTIONS(&comparison->reading),
	};
	text_vec *inputs = &comparison->reading.inputs;
	int operand;

	TRY(options_parse(&usage, groups, ARRAY_SIZE(groups), argc, argv, &operand));
	while (operand < argc)
		vec_push(inputs, argv[operand++]);
	if (inputs->count && inputs->count != DIFF_SIDES)
		return error_usage("diff takes two files, the old and the new, and has %zu",
				   inputs->count);
	comparison->diff.sides[DIFF_OLD].name =
		inputs->count ? inputs->items[DIFF_OLD] : "trc.data.old";
	comparison->diff.sides[DIFF_NEW].name =
		inputs->count ? inputs->items[DIFF_NEW] : "trc.data";
	if (comparison->output && (comparison->keys.count || comparison->display.layout.json))
		return error_usage("--sort and --json are for the table, and -o writes a page");
	return comparison->keys.count ? NULL : sort_keys_add(&comparison->keys, "sym");
}

static struct error *read_sides(struct comparison *comparison)
{
	struct reading *reading = &comparison->reading;
	struct view_options *view = &reading->view_options;
	struct profile_options wanted = { 0 };

	/* What one build inlines, the next may not. */
	if (view->inlines == INLINES_DEFAULT)
		view->inlines = INLINES_NEVER;
	sort_keys_require(&comparison->keys, view, &wanted);
	view->across_builds = true;
	view->any_module =
		!(comparison->keys.flags & KEY_MODULE) && view->detail == DETAIL_FUNCTIONS;
	view->leaves_only = !comparison->children && !comparison->output;
	TRY(reading_open(reading));
	comparison->diff.view = reading->view;
	for (int side = 0; side < DIFF_SIDES; side++) {
		struct profile *profile = comparison->profiles[side] =
			profile_new(reading->view, &wanted);

		TRY(reading_sum_input(reading, comparison->diff.sides[side].name, profile));
		comparison->recordings[side] = reading->recording;
		reading->recording = (struct recording){ 0 };
		profile->recording = &comparison->recordings[side];
		comparison->diff.sides[side].profile = profile;
		TRY(sort_keys_check(&comparison->keys, profile->recording, profile->selection));
	}
	fold_small_calls(comparison->profiles, DIFF_SIDES);
	return NULL;
}

/* Moves on to the first metric from `from` on that both sides have, and one has samples of. */
static bool find_pair(struct diff *diff, u32 from)
{
	struct diff_side *old = &diff->sides[DIFF_OLD];

	for (old->metric = from; old->metric < old->profile->metrics.count; old->metric++) {
		if (diff_match_metric(diff) && (diff_metric(diff, DIFF_OLD)->total.samples ||
						diff_metric(diff, DIFF_NEW)->total.samples))
			return true;
	}
	return false;
}

static struct error *nothing_in_common(const struct diff *diff)
{
	struct error *error = error_new("the two have no samples of a common event to compare");

	for (int side = 0; side < DIFF_SIDES; side++) {
		vec_for_each(metric, &diff->sides[side].profile->metrics) {
			if (metric->selected)
				error = error_hint(error, "%s has %llu of %s",
						   diff->sides[side].name, metric->total.samples,
						   metric->name);
		}
	}
	return error;
}

static struct error *write_page(struct comparison *comparison)
{
	const struct diff *diff = &comparison->diff;
	const char *inputs[] = { diff->sides[DIFF_OLD].name, diff->sides[DIFF_NEW].name };
	AUTO_RELEASE(destination) struct destination to = { 0 };

	TRY(destination_open(&to, comparison->output, false, inputs, DIFF_SIDES));
	TRY(export_diff_page(diff, &to.out));
	TRY(destination_commit(&to));
	if (to.path)
		log_info("wrote %s, of %s", comparison->output, diff_metric(diff, DIFF_OLD)->name);
	return NULL;
}

static struct error *print_tables(struct comparison *comparison)
{
	struct layout *layout = &comparison->display.layout;
	struct diff *diff = &comparison->diff;
	AUTO_RELEASE(grouping) struct grouping grouping;

	grouping_init(&grouping, &comparison->keys, comparison->profiles[DIFF_OLD]);
	display_open(&comparison->display);
	report_diff_begin(layout, diff);
	do {
		AUTO_VEC diff_row_vec rows = { 0 };

		diff_rows(diff, &grouping, comparison->children, comparison->least_percent, &rows);
		TRY(report_diff(layout, diff, &grouping, &rows));
	} while (find_pair(diff, diff->sides[DIFF_OLD].metric + 1));
	report_end(layout, NULL);
	return out_flush(&layout->out);
}

struct error *cmd_diff(int argc, char **argv, UNUSED int *status)
{
	AUTO_RELEASE(comparison) struct comparison comparison = { .display = DISPLAY_INIT };

	TRY(parse(&comparison, argc, argv));
	TRY(read_sides(&comparison));
	if (!find_pair(&comparison.diff, 0))
		return nothing_in_common(&comparison.diff);
	return comparison.output ? write_page(&comparison) : print_tables(&comparison);
}
