#include "format/report/columns.h"
#include "format/report/graphs.h"
#include "format/report/members.h"
#include "lib/base/parse.h"

void report_begin(struct layout *layout, const struct profile *profile)
{
	struct buf *out = &layout->out.buf;

	if (layout->json) {
		buf_char(out, '{');
		member_bool(out, "complete", !profile->recording->incomplete);
	}
	layout_trust(layout, profile);
	if (layout->json)
		member_open(out, "events", '[');
}

void report_end(struct layout *layout, struct clr_summary *clr)
{
	struct buf *out = &layout->out.buf;

	if (layout->json)
		buf_str(out, clr ? "],\"clr\":" : "]");
	if (clr)
		clr_summary_print(clr, out, layout->json);
	if (layout->json)
		buf_str(out, "}\n");
}

struct error *begin_metric(struct layout *layout, const struct metric *metric)
{
	struct buf *out = &layout->out.buf;
	char time[QUANTITY_TEXT_SIZE];

	if (layout->json) {
		TRY(member_line(&layout->out));
		member_text(out, "name", metric->name);
		member_text(out, "unit", metric->time ? "ns" : "events");
		member_number(out, "samples", metric->total.samples);
		member_number(out, "weight", metric->total.weight);
		return NULL;
	}
	if (layout->sections++)
		buf_char(out, '\n');
	layout_comment(layout, "Samples: %llu of event '%s'", metric->total.samples, metric->name);
	if (metric->time)
		layout_comment(layout, "Event count (approx.): %llu (%s)", metric->total.weight,
			       format_duration(metric->total.weight, time));
	else
		layout_comment(layout, "Event count (approx.): %llu", metric->total.weight);
	return NULL;
}

void member_cost(struct buf *out, bool children, struct cost cost, u64 whole)
{
	member_key(out, children ? "children_percent" : "percent");
	add_percent(out, cost.weight, whole, 0);
	member_number(out, children ? "children_samples" : "samples", cost.samples);
	member_number(out, children ? "children_weight" : "weight", cost.weight);
}

static struct error *print_graphs(struct layout *layout, const struct table *table,
				  const struct table_row *row)
{
	TRY(print_row_graph(layout, table, row->callees, GRAPH_CALLEES));
	return print_row_graph(layout, table, row->callers, GRAPH_CALLERS);
}

static struct error *print_json_rows(struct layout *layout, const struct table *table)
{
	struct buf *out = &layout->out.buf;

	member_open(out, "rows", '[');
	vec_for_each(row, &table->rows) {
		TRY(member_line(&layout->out));
		columns_print_json(out, table->grouping, row->key);
		member_cost(out, false, row->self, table->whole);
		if (table->options.children)
			member_cost(out, true, row->total, table->whole);
		TRY(print_graphs(layout, table, row));
		buf_char(out, '}');
	}
	buf_str(out, "]}");
	return NULL;
}

static size_t number_width(u64 largest, const char *title)
{
	size_t digits = 1;

	for (; largest >= 10; largest /= 10)
		digits++;
	return MAX(digits, strlen(title));
}

struct error *report_table(struct layout *layout, const struct table *table)
{
	enum { TOTAL, SELF, SAMPLES, PERIOD, NUMBERS };
	const bool shown[NUMBERS] = { true, table->options.children, layout->samples,
				      layout->periods };
	const struct number_column all[NUMBERS] = {
		{ table->options.children ? "Children" : "Overhead", strlen("Overhead") },
		{ "Self", strlen("100.00%") },
		{ "Samples", number_width(table->metric->total.samples, "Samples") },
		{ "Period", number_width(table->metric->total.weight, "Period") },
	};
	struct number_column numbers[NUMBERS];
	struct key_columns columns = { .layout = layout, .grouping = table->grouping };
	size_t count = 0;

	TRY(begin_metric(layout, table->metric));
	if (layout->json)
		return print_json_rows(layout, table);
	if (!table->rows.count)
		return NULL;
	for (int i = 0; i < NUMBERS; i++) {
		if (shown[i])
			numbers[count++] = all[i];
	}
	vec_for_each(row, &table->rows)
		columns_measure(&columns, row->key,
				row->total.weight >= table->whole / PROMINENT_SHARE);
	TRY(columns_print_titles(&columns, numbers, count));
	vec_for_each(row, &table->rows) {
		u64 values[NUMBERS] = { row->total.weight, row->self.weight, row->self.samples,
					row->self.weight };

		for (int i = 0; i < NUMBERS; i++) {
			if (!shown[i])
				continue;
			layout_gap(layout);
			if (i < SAMPLES)
				layout_percent(layout, values[i], table->whole, all[i].width);
			else
				layout_number(layout, values[i], all[i].width);
		}
		TRY(columns_print_row(&columns, row->key));
		TRY(print_graphs(layout, table, row));
	}
	return NULL;
}
