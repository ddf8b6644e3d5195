#include "format/export/graph.h"

/* The node that a call had when it was last added. */
struct graph_memo {
	u32 top_label, node;
};

void graph_init(struct graph *graph, const struct view *view)
{
	*graph = (struct graph){
		.view = view,
		.labels = xcalloc(view->functions.count, sizeof(*graph->labels)),
		.memos = xcalloc(view->calls.count, sizeof(*graph->memos)),
	};
	vec_extend(&graph->nodes, 1);
}

void graph_release(struct graph *graph)
{
	free(graph->labels);
	free(graph->memos);
	vec_release(&graph->nodes);
	vec_release(&graph->pending);
	u32_map_release(&graph->children);
}

static u32 child(struct graph *graph, u32 parent, u32 label)
{
	u32 *node = u32_map_slot(&graph->children, (u64)parent << 32 | label);

	if (!*node)
		*node = vec_push(&graph->nodes, (struct graph_node){ parent, label });
	return *node;
}

u32 graph_add(struct graph *graph, u32 top_label, u32 path)
{
	const struct view *view = graph->view;
	struct graph_memo *memos = graph->memos;
	u32 call = path, node;

	for (; call && (!memos[call].node || memos[call].top_label != top_label);
	     call = view->calls.items[call].parent)
		vec_push(&graph->pending, call);
	if (call)
		node = memos[call].node;
	else
		node = top_label ? child(graph, 0, top_label) : 0;
	while (graph->pending.count) {
		call = graph->pending.items[--graph->pending.count];
		node = child(graph, node, graph->labels[view_call_site(view, call)->function]);
		memos[call] = (struct graph_memo){ top_label, node };
	}
	return node;
}
