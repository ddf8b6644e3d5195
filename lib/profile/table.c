#include "lib/profile/table.h"

/* The profile's rows are taken one group of contexts at a time. */
struct builder {
	struct table *table;
	bool self_of_holder;
	struct sums sums;
	struct sums own; /* the stacks of one row, for a tree from the roots */
	u32 context_group;
	size_t first_row; /* of this group of contexts */
	u32 *places; /* by site group: its row among this group's, plus 1 */
	graph_start_vec starts;
	u32_vec ends; /* by row of this group: where its starts end */
};

u64 metric_whole(const struct metric *metric, bool relative)
{
	return metric->total.weight + (relative ? 0 : metric->hidden.weight);
}

static struct table_row *row_of(struct builder *builder, u32 site_group)
{
	struct table *table = builder->table;
	u32 *place = &builder->places[site_group];

	if (!*place) {
		struct table_row row = { .key = { builder->context_group, site_group } };

		*place = vec_push(&table->rows, row) - builder->first_row + 1;
	}
	return &table->rows.items[builder->first_row + *place - 1];
}

/* The call whose self cost a path is. */
static u32 holder_of(const struct builder *builder, u32 call)
{
	const struct view *view = builder->table->profile->view;

	while (builder->self_of_holder && view_call_site(view, call)->inlined &&
	       view->calls.items[call].parent)
		call = view->calls.items[call].parent;
	return call;
}

static u32 group_of(const struct builder *builder, u32 call)
{
	const struct table *table = builder->table;

	return table->grouping->site_groups[table->profile->view->calls.items[call].site];
}

static bool reaches(const struct table *table, u64 weight, double percent)
{
	return 100 * (double)weight >= percent * (double)table->whole;
}

/* What a node of the sums gives to the graphs of totals, or of self costs: a row and a start. */
static bool find_start(struct builder *builder, u32 index, bool totals, u32 *place,
		       struct graph_start *start)
{
	const struct table *table = builder->table;
	const struct sum_node *node = &builder->sums.nodes.items[index];

	if (totals ? !node->outermost : !node->self.samples)
		return false;

	u32 call = totals ? node->call : holder_of(builder, node->call);

	*place = builder->places[group_of(builder, call)] - 1;
	*start = (struct graph_start){ builder->sums.call_nodes[call],
				       totals ? node->total : node->self };

	const struct table_row *row = &table->rows.items[builder->first_row + *place];

	return reaches(table, row->total.weight, table->options.least_percent) &&
	       reaches(table, (totals ? row->total : row->self).weight,
		       table->options.least_branch_percent);
}

/* Sorts the starts of the rows that are heavy enough by row, in two passes. */
static void gather_starts(struct builder *builder, bool totals)
{
	struct graph_start start;
	u32 place, count = 0;

	builder->ends.count = builder->starts.count = 0;
	vec_extend(&builder->ends, builder->table->rows.count - builder->first_row);
	for (u32 node = 1; node < builder->sums.nodes.count; node++) {
		if (find_start(builder, node, totals, &place, &start))
			builder->ends.items[place]++;
	}
	vec_for_each(end, &builder->ends) {
		count += *end;
		*end = count - *end;
	}
	vec_extend(&builder->starts, count);
	for (u32 node = 1; count && node < builder->sums.nodes.count; node++) {
		if (find_start(builder, node, totals, &place, &start))
			builder->starts.items[builder->ends.items[place]++] = start;
	}
}

static u32 add_graph(struct builder *builder, const struct graph_start *starts, size_t count,
		     enum graph_direction direction)
{
	struct table *table = builder->table;
	struct graph_options options = { direction, table->options.least_branch_percent,
					 table->options.relative_branches, table->whole };

	if (direction == GRAPH_CALLERS || table->options.children)
		return graphs_add(&table->graphs, &builder->sums, starts, count, &options);
	sums_clear(&builder->own);
	for (size_t i = 0; i < count; i++)
		sums_add(&builder->own, builder->sums.nodes.items[starts[i].node].call,
			 starts[i].cost);
	sums_finish(&builder->own);
	return graphs_add_tree(&table->graphs, &builder->own, &options);
}

static void add_graphs(struct builder *builder, enum graph_direction direction, bool totals)
{
	gather_starts(builder, totals);
	for (u32 place = 0, begin = 0; place < builder->ends.count; place++) {
		struct table_row *row = &builder->table->rows.items[builder->first_row + place];
		u32 end = builder->ends.items[place];

		if (end > begin)
			*(direction == GRAPH_CALLERS ? &row->callers : &row->callees) = add_graph(
				builder, builder->starts.items + begin, end - begin, direction);
		begin = end;
	}
}

static void add_totals(struct builder *builder)
{
	const struct table_options *options = &builder->table->options;

	sums_finish(&builder->sums);
	vec_for_each(node, &builder->sums.nodes) {
		if (!options->children || !node->outermost)
			continue;

		struct table_row *row = row_of(builder, node->key);

		cost_add(&row->total, node->total);
		row->depth = row->depth ? MIN(row->depth, node->depth) : node->depth;
	}
	if (options->callees)
		add_graphs(builder, GRAPH_CALLEES, options->children);
	if (options->callers)
		add_graphs(builder, GRAPH_CALLERS,
			   options->children && !options->callees &&
				   builder->table->grouping->keys->flags & KEY_OF_SITE);
	sums_clear(&builder->sums);
}

static void add_context_group(struct builder *builder, const u32 *indexes, size_t count)
{
	struct table *table = builder->table;

	builder->first_row = table->rows.count;
	for (size_t i = 0; i < count; i++) {
		const struct profile_row *from = &table->profile->rows.items[indexes[i]];
		struct table_row *row =
			row_of(builder, group_of(builder, holder_of(builder, from->path)));

		cost_add(&row->self, from->cost);
		if (!table->options.children)
			row->total = row->self;
		if (builder->sums.view)
			sums_add(&builder->sums, from->path, from->cost);
	}
	if (builder->sums.view)
		add_totals(builder);

	size_t kept = builder->first_row;

	for (size_t i = kept; i < table->rows.count; i++) {
		const struct table_row *row = &table->rows.items[i];

		builder->places[row->key.site_group] = 0;
		if (reaches(table, row->total.weight, table->options.least_percent))
			table->rows.items[kept++] = *row;
	}
	table->rows.count = kept;
}

/* A counting sort of the metric's rows. `ends` gets, by group of contexts, where its rows end. */
static u32 *order_rows(const struct profile *profile, u32 metric, struct grouping *grouping,
		       u32_vec *ends)
{
	AUTO_FREE u32 *groups = xcalloc(profile->contexts.count + 1, sizeof(*groups));
	u32 count = 0;

	vec_for_each(row, &profile->rows) {
		if (profile_row_metric(profile, row) != metric)
			continue;
		if (!groups[row->context])
			groups[row->context] =
				grouping_context(grouping, profile, row->context) + 1;
		vec_extend(ends, groups[row->context]);
		ends->items[groups[row->context] - 1]++;
	}
	vec_for_each(end, ends) {
		count += *end;
		*end = count - *end;
	}

	u32 *indexes = xcalloc(count + 1, sizeof(*indexes));

	vec_for_each(row, &profile->rows) {
		if (groups[row->context])
			indexes[ends->items[groups[row->context] - 1]++] =
				row - profile->rows.items;
	}
	return indexes;
}

static int compare_rows(const void *a, const void *b, void *context)
{
	const struct table *table = context;
	const struct table_row *first = a, *second = b;
	const struct grouping *grouping = table->grouping;
	const struct sort_key *lead = grouping->keys->items[0];
	int by_self = COMPARE(second->self.weight, first->self.weight);
	int by_total = COMPARE(second->total.weight, first->total.weight);

	if (lead->remedy && lead->column == COL_TIME) {
		int by_time = grouping_compare(grouping, first->key, second->key, 1);

		if (by_time)
			return by_time;
	}

	int by_cost = (table->options.by_self ? by_self ?: by_total : by_total) ?:
			      COMPARE(first->depth, second->depth);

	if (by_cost)
		return by_cost;
	/* Most instructions tie, and the order of their long names would tell nothing. */
	if (grouping->keys->flags & KEY_OFFSETS)
		return COMPARE(first->key.site_group, second->key.site_group) ?:
			       COMPARE(first->key.context_group, second->key.context_group);
	return grouping_compare(grouping, first->key, second->key, grouping->keys->count);
}

void table_init(struct table *table, const struct profile *profile, u32 metric,
		struct grouping *grouping, const struct table_options *options)
{
	const struct view *view = profile->view;
	struct builder builder = {
		.table = table,
		.self_of_holder = view->options.inlines == INLINES_DEFAULT &&
				  !view->options.group_pats.count && !view->options.fold_pats.count,
		.places = xcalloc(grouping->sites.list.count + 1, sizeof(u32)),
	};
	AUTO_VEC u32_vec ends = { 0 };
	AUTO_FREE u32 *indexes = order_rows(profile, metric, grouping, &ends);

	*table = (struct table){ .profile = profile,
				 .metric = &profile->metrics.items[metric],
				 .grouping = grouping,
				 .options = *options };
	table->whole = metric_whole(table->metric, options->relative);
	if (options->children || options->callees || options->callers)
		sums_init(&builder.sums, view, grouping->site_groups);
	if (options->callees && !options->children)
		sums_init(&builder.own, view, NULL);
	for (u32 begin = 0; builder.context_group < ends.count; builder.context_group++) {
		u32 end = ends.items[builder.context_group];

		add_context_group(&builder, indexes + begin, end - begin);
		begin = end;
	}
	if (table->rows.count)
		qsort_r(table->rows.items, table->rows.count, sizeof(struct table_row),
			compare_rows, table);
	sums_release(&builder.sums);
	sums_release(&builder.own);
	free(builder.places);
	vec_release(&builder.starts);
	vec_release(&builder.ends);
}

void table_release(struct table *table)
{
	vec_release(&table->rows);
	graphs_release(&table->graphs);
}
