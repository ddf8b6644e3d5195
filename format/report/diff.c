#include <math.h>
#include <stdio.h>

#include "format/report/columns.h"
#include "format/report/members.h"
#include "format/report/report.h"
#include "lib/base/parse.h"

enum { CELL_SIZE = 48 };

static const char *const side_keys[DIFF_SIDES] = { "old", "new" };

void report_diff_begin(struct layout *layout, const struct diff *diff)
{
	struct buf *out = &layout->out.buf;

	if (layout->json)
		buf_char(out, '{');
	for (int side = 0; side < DIFF_SIDES; side++) {
		if (layout->json) {
			member_open(out, side_keys[side], '{');
			member_text(out, "file", diff->sides[side].name);
		} else {
			layout_comment(layout, "%s: %s", side == DIFF_OLD ? "Old" : "New",
				       diff->sides[side].name);
		}
		layout_trust(layout, diff->sides[side].profile);
		if (layout->json)
			buf_char(out, '}');
	}
	if (layout->json)
		member_open(out, "events", '[');
}

static double change_percent(const struct diff *diff, double change)
{
	return diff_whole(diff) ? 100 * change / (double)diff_whole(diff) : 0;
}

static void member_costs(struct buf *out, const struct diff *diff, const struct diff_row *row)
{
	for (int side = 0; side < DIFF_SIDES; side++) {
		member_open(out, side_keys[side], '{');
		member_number(out, "samples", row->costs[side].samples);
		member_number(out, "weight", row->costs[side].weight);
		buf_char(out, '}');
	}
	buf_printf(out, ",\"change\":%.0f,\"change_percent\":%.2f", row->change,
		   change_percent(diff, row->change));
	member_bool(out, "noise", diff_is_noise(diff, row->costs[DIFF_OLD], row->costs[DIFF_NEW]));
}

static struct error *print_json(struct layout *layout, const struct diff *diff,
				const struct grouping *grouping, const diff_row_vec *rows,
				const struct diff_row *total)
{
	struct buf *out = &layout->out.buf;

	TRY(member_line(&layout->out));
	member_text(out, "name", diff_metric(diff, DIFF_OLD)->name);
	member_text(out, "unit", diff_metric(diff, DIFF_OLD)->time ? "ns" : "events");
	member_costs(out, diff, total);
	member_open(out, "rows", '[');
	vec_for_each(row, rows) {
		TRY(member_line(&layout->out));
		columns_print_json(out, grouping, row->key);
		member_costs(out, diff, row);
		buf_char(out, '}');
	}
	buf_str(out, "]}");
	return NULL;
}

static char *format_weight(const struct layout *layout, const struct diff *diff, u64 weight,
			   char text[CELL_SIZE])
{
	if (diff_metric(diff, DIFF_OLD)->time && !layout->separator && weight)
		return format_duration(weight, text);
	snprintf(text, CELL_SIZE, "%llu", weight);
	return text;
}

static void print_totals(struct layout *layout, const struct diff *diff,
			 const struct diff_row *total)
{
	char old[CELL_SIZE], new[CELL_SIZE];

	if (layout->sections++)
		buf_char(&layout->out.buf, '\n');
	layout_comment(layout, "Event '%s': from %s to %s (%llu and %llu samples)",
		       diff_metric(diff, DIFF_OLD)->name,
		       format_weight(layout, diff, total->costs[DIFF_OLD].weight, old),
		       format_weight(layout, diff, total->costs[DIFF_NEW].weight, new),
		       total->costs[DIFF_OLD].samples, total->costs[DIFF_NEW].samples);
	if (diff->normalize)
		layout_comment(layout, "Change is in each row's share of its total.");
	else
		layout_comment(layout, "Change is a share of the old total, and %+.2f%% in all.",
			       change_percent(diff, total->change));
	layout_comment(layout, "~ marks a change that is within sampling noise.");
}

static struct error *print_row(const struct key_columns *columns, const struct diff *diff,
			       const struct number_column *numbers, const struct diff_row *row)
{
	struct layout *layout = columns->layout;
	bool noise = diff_is_noise(diff, row->costs[DIFF_OLD], row->costs[DIFF_NEW]);
	char text[CELL_SIZE];

	snprintf(text, sizeof(text), "%s%+.2f%%", noise ? "~" : "",
		 change_percent(diff, row->change));
	layout_gap(layout);
	layout_colour(layout, noise ? COLOUR_DIM : row->change > 0 ? COLOUR_RED : COLOUR_GREEN);
	layout_right(layout, text, numbers[0].width);
	layout_colour(layout, COLOUR_NONE);
	for (int side = 0; side < DIFF_SIDES; side++) {
		layout_gap(layout);
		if (diff->normalize)
			layout_percent(layout, row->costs[side].weight,
				       diff_metric(diff, side)->total.weight,
				       numbers[1 + side].width);
		else
			layout_right(layout,
				     format_weight(layout, diff, row->costs[side].weight, text),
				     numbers[1 + side].width);
	}
	return columns_print_row(columns, row->key);
}

struct error *report_diff(struct layout *layout, const struct diff *diff,
			  const struct grouping *grouping, const diff_row_vec *rows)
{
	struct key_columns columns = { .layout = layout, .grouping = grouping };
	struct cost old = diff_metric(diff, DIFF_OLD)->total,
		    new = diff_metric(diff, DIFF_NEW)->total;
	struct diff_row total = { .costs = { old, new }, .change = diff_change(diff, old, new) };
	char text[CELL_SIZE];
	size_t width = strlen(format_weight(layout, diff, MAX(old.weight, new.weight), text));
	const struct number_column numbers[] = {
		{ "Change", strlen("~+100.00%") },
		{ "Old", MAX(width, strlen("100.0 ms")) },
		{ "New", MAX(width, strlen("100.0 ms")) },
	};

	if (layout->json)
		return print_json(layout, diff, grouping, rows, &total);
	print_totals(layout, diff, &total);
	if (!rows->count)
		return NULL;
	vec_for_each(row, rows)
		columns_measure(&columns, row->key,
				fabs(row->change) * PROMINENT_SHARE >= (double)old.weight);
	TRY(columns_print_titles(&columns, numbers, ARRAY_SIZE(numbers)));
	vec_for_each(row, rows)
		TRY(print_row(&columns, diff, numbers, row));
	return NULL;
}
