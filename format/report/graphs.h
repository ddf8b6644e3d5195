/* What tables and trees share. Only for format/report. */
#pragma once

#include "format/report/report.h"

/* Opens a metric's object, or prints its comments. */
struct error *begin_metric(struct layout *layout, const struct metric *metric) MUST_USE;
/* Adds "percent", "samples" and "weight", or with `children` the same with "children_" before. */
void member_cost(struct buf *out, bool children, struct cost cost, u64 whole);

/* Prints a row's graph, if it has one, as lines under the row or as a member of its object. */
struct error *print_row_graph(struct layout *layout, const struct table *table, u32 root,
			      enum graph_direction direction) MUST_USE;
