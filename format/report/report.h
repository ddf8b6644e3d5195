/* Prints the parts of a report, as text or as JSON. The caller flushes the layout's output. */
#pragma once

#include "format/clr_summary.h"
#include "format/report/layout.h"
#include "lib/profile/diff_table.h"

/* A report of profiles is its beginning, any number of tables or trees, and its end. */
void report_begin(struct layout *layout, const struct profile *profile);
struct error *report_table(struct layout *layout, const struct table *table) MUST_USE;
/* `clr` may be NULL. */
void report_end(struct layout *layout, struct clr_summary *clr);

/* A call tree as a view of its own. */
struct tree_view {
	const struct view *view;
	const struct metric *metric;
	const struct graphs *graphs;
	u32 root;
	enum graph_direction direction;
	u64 whole; /* the weight that is 100% */
	const char *caption;
};

struct error *report_tree(struct layout *layout, const struct tree_view *tree) MUST_USE;

/* What became of each selected event's samples, and counts of the other records. */
struct error *report_stat(struct layout *layout, const struct recording *recording,
			  const struct sample_selection *selection) MUST_USE;
/* The machine, the command line and the events. */
void report_header(struct layout *layout, const struct recording *recording);

/* Likewise for diffs: the beginning, a table for each metric, and report_end(). */
void report_diff_begin(struct layout *layout, const struct diff *diff);
struct error *report_diff(struct layout *layout, const struct diff *diff,
			  const struct grouping *grouping, const diff_row_vec *rows) MUST_USE;
