#include "cmd/report.h"

#include <unistd.h>

#include "cmd/commands.h"
#include "format/clr_summary.h"
#include "format/report/payload_keys.h"
#include "format/report/report.h"
#include "format/waits/runq.h"
#include "lib/base/log.h"
#include "lib/profile/focus.h"

#define USUAL_LEAST_BRANCH_PERCENT 0.5

static void report_release(struct report *report)
{
	display_release(&report->display);
	reading_release(&report->reading);
}

static struct error *print_counts(struct report *report)
{
	struct reading *reading = &report->reading;
	struct layout *layout = &report->display.layout;
	struct sink sink = reading_counting_sink();

	reading->exact_counts = true;
	TRY(reading_open(reading));
	TRY(reading_run(reading, &sink));
	if (report->mode == MODE_HEADER || (report->header && !layout->json))
		report_header(layout, &reading->recording);
	return report->mode == MODE_STAT ?
		       report_stat(layout, &reading->recording, &reading->selection) :
		       NULL;
}

static struct error *print_runq(struct report *report)
{
	AUTO(runq_report) struct runq_report *runq = runq_report_new();

	TRY(reading_open(&report->reading));
	TRY(reading_run(&report->reading, runq_report_sink(runq)));
	display_open(&report->display);
	return runq_report_print(runq, &report->display.layout.out, report->display.layout.json);
}

static bool shows_tree(const struct report *report)
{
	return report->mode == MODE_TREE || report->mode == MODE_CALLERS ||
	       report->mode == MODE_CALLEES;
}

/* Like perf, which opens on a folded table in a terminal and prints call graphs elsewhere. */
static void settle_defaults(struct report *report)
{
	const struct layout *layout = &report->display.layout;
	bool plain = report->mode == MODE_TABLE && !layout->json && !layout->separator;

	if (report->graphs == CHOICE_DEFAULT)
		report->graphs =
			plain && (report->stdio || !isatty(STDOUT_FILENO)) ? CHOICE_YES : CHOICE_NO;
	if (report->mode == MODE_MEM && report->children == CHOICE_DEFAULT)
		report->children = CHOICE_NO;
	if (report->mode == MODE_BY_NAME && report->children == CHOICE_DEFAULT)
		report->children = CHOICE_YES;
	if (report->least_branch_percent < 0)
		report->least_branch_percent = report->least_percent < 0 ?
						       USUAL_LEAST_BRANCH_PERCENT :
						       report->least_percent;
	report->display.layout.samples |= report->mode == MODE_MEM;
}

static struct error *print_table(struct report *report, const struct profile *profile, u32 metric,
				 struct grouping *grouping)
{
	bool stacks = profile->metrics.items[metric].stacks;
	bool children =
		report->children == CHOICE_DEFAULT ? stacks : report->children == CHOICE_YES;
	bool graphs = stacks && report->graphs == CHOICE_YES;
	bool down = report->from_callers == CHOICE_DEFAULT ? children :
							     report->from_callers == CHOICE_YES;
	/* A function that spends its time itself has no callees to show, so it gets its callers. */
	bool both = children && report->from_callers == CHOICE_DEFAULT &&
		    report->keys.flags & KEY_FUNCTION &&
		    report->display.layout.graph_style < STYLE_FLAT;
	struct table_options options = {
		.children = children,
		.by_self = report->mode == MODE_BY_NAME,
		.relative = report->relative,
		.least_percent = report->least_percent,
		.callees = graphs && down,
		.callers = graphs && (!down || both),
		.least_branch_percent = report->least_branch_percent,
		.relative_branches = report->display.layout.graph_style == STYLE_FRACTAL,
	};
	AUTO_RELEASE(table) struct table table;

	if (stacks && !graphs && report->mode == MODE_TABLE && report->display.layout.width &&
	    !report->display.layout.sections)
		layout_comment(&report->display.layout,
			       "For call graphs, add -g, --tree or --callers FUNCTION.");
	table_init(&table, profile, metric, grouping, &options);
	return report_table(&report->display.layout, &table);
}

/* `focus` is NULL for the whole tree. */
static struct error *print_tree(struct report *report, const struct profile *profile, u32 index,
				const bool *focus)
{
	const struct metric *metric = &profile->metrics.items[index];
	struct graph_options options = { report->mode == MODE_CALLERS ? GRAPH_CALLERS :
									GRAPH_CALLEES,
					 report->least_branch_percent, false,
					 metric_whole(metric, report->relative) };
	AUTO_RELEASE(graphs) struct graphs graphs = { 0 };
	AUTO_RELEASE(buf) struct buf caption = { 0 };
	AUTO_RELEASE(sums) struct sums sums;

	if (focus)
		buf_printf(&caption, "%s of %s",
			   report->mode == MODE_CALLERS ? "Callers" : "Callees", report->focus);
	else
		buf_str(&caption, "Call tree");
	if (options.least_percent > 0)
		buf_printf(&caption, ", down to %g%% of %s (--percent-limit)",
			   options.least_percent, focus ? "its cost" : "the whole");
	sums_init(&sums, profile->view, NULL);
	sums_of_metric(&sums, profile, index);

	u32 root = focus ? graphs_add_focus(&graphs, &sums, focus, &options) :
			   graphs_add_tree(&graphs, &sums, &options);

	return report_tree(&report->display.layout,
			   &(struct tree_view){ profile->view, metric, &graphs, root,
						options.direction, options.whole,
						buf_cstr(&caption) });
}

/* Text has no use for an empty table beside full ones, nor --mem for events without accesses. */
static bool is_shown(const struct report *report, const struct profile *profile,
		     const struct metric *metric)
{
	if (!metric->selected ||
	    !sort_keys_suit(&report->keys, &profile->recording->events.items[metric->leader]))
		return false;
	return metric->total.samples || !profile->rows.count || report->display.layout.json;
}

/* Whether the plain report of a runtime's event would be a table of nothing but "[unknown]". */
static bool is_placeless(const struct report *report, const struct profile *profile, u32 metric)
{
	u32 event = profile->metrics.items[metric].leader;

	if (profile->recording->events.items[event].kind != EVENT_CLR || report->sorted ||
	    report->reading.selection.events.count || report->display.layout.json)
		return false;
	vec_for_each(row, &profile->rows) {
		if (profile_row_metric(profile, row) == metric &&
		    view_call_function(profile->view, row->path)->kind != OBJECT_UNKNOWN)
			return false;
	}
	return true;
}

static void warn_of_surprises(const struct report *report, const struct profile *profile)
{
	bool stacks = false;

	vec_for_each(metric, &profile->metrics)
		stacks |= metric->stacks;
	if (!profile->rows.count && !report->reading.selected_nothing)
		log_warn("no samples to show; 'trc report --stat' says what became of them");
	else if (profile->rows.count && !stacks && shows_tree(report))
		log_warn("the samples have no stacks; record with -g");
}

static struct error *print_profile(struct report *report, const struct profile *profile,
				   struct clr_summary *clr)
{
	struct layout *layout = &report->display.layout;
	AUTO_RELEASE(grouping) struct grouping grouping = { 0 };
	AUTO_FREE bool *focus = NULL;

	TRY(sort_keys_check(&report->keys, profile->recording, profile->selection));
	if (report->focus)
		TRY(focus_find(profile, report->focus, &focus));
	if (!shows_tree(report))
		grouping_init(&grouping, &report->keys, profile);
	warn_of_surprises(report, profile);
	if (report->header && !layout->json)
		report_header(layout, profile->recording);
	display_open(&report->display);
	report_begin(layout, profile);
	vec_for_each(metric, &profile->metrics) {
		u32 index = metric - profile->metrics.items;

		if (!is_shown(report, profile, metric))
			continue;
		if (is_placeless(report, profile, index))
			layout_comment(layout, "Samples: %llu of event '%s', without stacks",
				       metric->total.samples, metric->name);
		else if (shows_tree(report))
			TRY(print_tree(report, profile, index, focus));
		else
			TRY(print_table(report, profile, index, &grouping));
	}
	report_end(layout, report->mode == MODE_TABLE && clr_summary_applies(profile->recording) ?
				   clr :
				   NULL);
	return NULL;
}

/* A misspelt key passes for a field until the events are known, which need not take long. */
static struct error *check_keys_early(struct report *report)
{
	AUTO_RELEASE(recording) struct recording recording = { 0 };
	struct reading *reading = &report->reading;

	if (!report->keys.payload_count || reading->inputs.count > 1 ||
	    reading->selection.events.count || !reading_peek_events(reading, &recording))
		return NULL;
	return sort_keys_check(&report->keys, &recording, &reading->selection);
}

static struct error *sum_and_print(struct report *report)
{
	struct view_options *view_options = &report->reading.view_options;
	AUTO_RELEASE(payload_keys) struct payload_keys payloads;
	struct profile_options options = { .time_step_ns = report->time_step_ns,
					   .payloads = &payloads.namer };

	payload_keys_init(&payloads, &report->keys);
	settle_defaults(report);
	sort_keys_require(&report->keys, view_options, &options);
	view_options->collapse_recursion = shows_tree(report);
	view_options->leaves_only = report->children == CHOICE_NO && report->graphs == CHOICE_NO;
	TRY(reading_open(&report->reading));
	TRY(check_keys_early(report));

	AUTO(profile) struct profile *profile = profile_new(report->reading.view, &options);
	AUTO(clr_summary) struct clr_summary *clr = clr_summary_new();

	TRY(reading_sum_beside(&report->reading, profile, clr_summary_sink(clr),
			       clr_summary_applies));
	view_name_overloads(report->reading.view);
	return print_profile(report, profile, clr);
}

struct error *cmd_report(int argc, char **argv, UNUSED int *status)
{
	AUTO_RELEASE(report) struct report report = { 0 };

	TRY(report_parse(&report, argc, argv));
	report.reading.view_options.overloads_apart = true;
	if (report.mode == MODE_STAT || report.mode == MODE_HEADER)
		TRY(print_counts(&report));
	else if (report.mode == MODE_RUNQ)
		TRY(print_runq(&report));
	else
		TRY(sum_and_print(&report));
	return out_flush(&report.display.layout.out);
}
