/* Folded stacks: "comm;root;...;leaf WEIGHT", one line for each distinct stack. */
#include "format/export/export.h"
#include "format/export/graph.h"
#include "format/export/labels.h"

/* What the walk needs of a node of the graph. */
struct branch {
	u64 weight;
	u32 first_child, next_sibling;
	u32 line_size; /* of the text up to its children */
	bool sampled;
};

typedef VEC(struct branch) branch_vec;

/* A reader takes a semicolon for a separator, and a number at the end of a leaf for a weight. */
static u32 intern_label(struct strings *labels, char *label, bool may_be_leaf)
{
	char *space = strrchr(label, ' ');

	for (char *at = label; (at = strchr(at, ';'));)
		*at = ':';
	if (may_be_leaf && space && !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
	return strings_intern(labels, label);
}

static void sum_rows(const struct export_job *job, struct graph *graph, struct strings *labels,
		     branch_vec *branches)
{
	const struct profile *profile = job->profile;
	const struct view *view = job->view;
	AUTO_RELEASE(buf) struct buf label = { 0 };
	AUTO_FREE u32 *comms = xcalloc(profile->contexts.count + 1, sizeof(*comms));

	for (size_t i = 0; i < view->functions.count; i++)
		graph->labels[i] = intern_label(
			labels, function_label(&label, view, &view->functions.items[i]), true);
	for (size_t i = 0; i < profile->contexts.count; i++) {
		char *comm = comm_label(&label, view_text(view, profile->contexts.items[i].comm));

		comms[i] = intern_label(labels, comm, false);
	}
	vec_for_each(row, &profile->rows) {
		if (profile_row_metric(profile, row) != job->metric)
			continue;

		u32 node = graph_add(graph, comms[row->context], row->path);

		vec_extend(branches, graph->nodes.count);
		branches->items[node].weight += row->cost.weight;
		branches->items[node].sampled = true;
	}
}

/* Walks depth first, so that each line is the one before with another ending. */
static struct error *write_lines(struct destination *to, const struct graph *graph,
				 const struct strings *labels, struct branch *branches)
{
	const struct graph_node *nodes = graph->nodes.items;
	AUTO_RELEASE(buf) struct buf line = { 0 };
	struct buf *out = &to->out.buf;

	for (u32 node = graph->nodes.count; --node;) {
		branches[node].next_sibling = branches[nodes[node].parent].first_child;
		branches[nodes[node].parent].first_child = node;
	}
	for (u32 node = branches[0].first_child; node;) {
		line.size = branches[nodes[node].parent].line_size;
		buf_str(&line, strings_get(labels, nodes[node].label));
		if (branches[node].sampled) {
			buf_add(out, line.data, line.size);
			buf_char(out, ' ');
			buf_decimal(out, branches[node].weight, 0);
			buf_char(out, '\n');
			TRY(destination_step(to));
		}
		buf_char(&line, ';');
		branches[node].line_size = line.size;
		if (branches[node].first_child) {
			node = branches[node].first_child;
			continue;
		}
		while (node && !branches[node].next_sibling)
			node = nodes[node].parent;
		node = branches[node].next_sibling;
	}
	return NULL;
}

struct error *export_folded(const struct export_job *job)
{
	AUTO_RELEASE(strings) struct strings labels = { 0 };
	AUTO_RELEASE(graph) struct graph graph;
	AUTO_VEC branch_vec branches = { 0 };

	graph_init(&graph, job->view);
	vec_extend(&branches, 1);
	sum_rows(job, &graph, &labels, &branches);
	return write_lines(job->to, &graph, &labels, branches.items);
}
