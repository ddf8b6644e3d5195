#include "lib/profile/sums.h"

void sums_init(struct sums *sums, const struct view *view, const u32 *site_keys)
{
	*sums = (struct sums){ .view = view,
			       .site_keys = site_keys,
			       .call_nodes = xcalloc(view->calls.count, sizeof(u32)) };
	/* Pages that no node reaches are never touched. */
	vec_reserve(&sums->nodes, view->calls.count);
	vec_extend(&sums->nodes, 1);
}

void sums_release(struct sums *sums)
{
	vec_release(&sums->nodes);
	free(sums->call_nodes);
	vec_release(&sums->pending);
	vec_release(&sums->repeats);
}

void sums_clear(struct sums *sums)
{
	vec_for_each(node, &sums->nodes)
		sums->call_nodes[node->call] = 0;
	sums->nodes.count = 0;
	vec_extend(&sums->nodes, 1);
}

static u32 add_node(struct sums *sums, u32 parent, u32 call)
{
	u32 site = sums->view->calls.items[call].site;
	u32 key = sums->site_keys ? sums->site_keys[site] : sums->view->sites.items[site].function;
	struct sum_node node = { .key = key,
				 .parent = parent,
				 .next_sibling = sums->nodes.items[parent].first_child,
				 .call = call,
				 .depth = sums->nodes.items[parent].depth + 1 };
	u32 index = vec_push(&sums->nodes, node);

	vec_extend(&sums->repeats, key + 1);
	sums->nodes.items[parent].first_child = index;
	return sums->call_nodes[call] = index;
}

void sums_add(struct sums *sums, u32 path, struct cost cost)
{
	u32 call = path;

	for (; call && !sums->call_nodes[call]; call = sums->view->calls.items[call].parent)
		vec_push(&sums->pending, call);

	u32 node = sums->call_nodes[call];

	while (sums->pending.count)
		node = add_node(sums, node, sums->pending.items[--sums->pending.count]);
	cost_add(&sums->nodes.items[node].self, cost);
}

void sums_finish(struct sums *sums)
{
	struct sum_node *nodes = sums->nodes.items;
	u32 *repeats = sums->repeats.items; /* by key: how often it is on the path being walked */

	for (u32 at = nodes[0].first_child; at;) {
		nodes[at].outermost = !repeats[nodes[at].key]++;
		if (nodes[at].first_child) {
			at = nodes[at].first_child;
			continue;
		}
		for (u32 next = 0; at && !next; at = next ? next : nodes[at].parent) {
			repeats[nodes[at].key]--;
			cost_add(&nodes[at].total, nodes[at].self);
			cost_add(&nodes[nodes[at].parent].total, nodes[at].total);
			next = nodes[at].next_sibling;
		}
	}
}

void sums_of_metric(struct sums *sums, const struct profile *profile, u32 metric)
{
	sums_clear(sums);
	vec_for_each(row, &profile->rows) {
		if (profile_row_metric(profile, row) == metric)
			sums_add(sums, row->path, row->cost);
	}
	sums_finish(sums);
}
