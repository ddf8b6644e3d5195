#include "lib/profile/graph.h"

/* A start on its way to the tree's node that it belongs to. */
struct member {
	struct graph_start start;
	u32 branch; /* among those of the node being split */
};

/* A possible branch of the node being split. */
struct candidate {
	struct branch node;
	u32 members;
	u32 index; /* before sorting */
};

/* One tree is built a level at a time. */
struct builder {
	struct graphs *graphs;
	const struct sums *sums;
	const struct graph_options *options;
	VEC(struct member) members;
	VEC(struct candidate) branches;
	/* By branch: where in `next` its next member goes, plus 1; 0 if it is cut. */
	u32_vec places;
	graph_start_vec level, next; /* the members of a level's nodes, node after node */
	u32_vec sizes; /* by node, counted from the root: how many members it has */
};

static void offer(struct builder *builder, u32 node, struct cost cost)
{
	const struct sum_node *sum = &builder->sums->nodes.items[node];
	const struct site *site = view_call_site(builder->sums->view, sum->call);
	u32 *group = &builder->graphs->groups.items[site->function];

	if (!cost.samples)
		return;
	if (!*group) {
		struct candidate fresh = { { .function = site->function, .inlined = true },
					   .index = builder->branches.count };

		*group = vec_push(&builder->branches, fresh) + 1;
	}

	struct candidate *branch = &builder->branches.items[*group - 1];

	branch->members++;
	branch->node.inlined &= site->inlined;
	cost_add(&branch->node.total, cost);
	if (builder->options->direction == GRAPH_CALLEES)
		cost_add(&branch->node.self, sum->self);
	else if (!sum->parent)
		cost_add(&branch->node.self, cost);
	vec_push(&builder->members, (struct member){ { node, cost }, *group - 1 });
}

static void offer_neighbours(struct builder *builder, struct graph_start start)
{
	const struct sum_node *nodes = builder->sums->nodes.items;

	if (builder->options->direction == GRAPH_CALLERS) {
		if (nodes[start.node].parent)
			offer(builder, nodes[start.node].parent, start.cost);
		return;
	}
	for (u32 child = nodes[start.node].first_child; child; child = nodes[child].next_sibling)
		offer(builder, child, nodes[child].total);
}

static int by_weight(const void *a, const void *b)
{
	const struct branch *first = a, *second = b;

	return COMPARE(second->total.weight, first->total.weight) ?:
		       COMPARE(first->function, second->function);
}

/* Makes the branches that were offered, and are heavy enough, into those of `parent`. */
static void split(struct builder *builder, u32 parent)
{
	const struct graph_options *options = builder->options;
	struct graphs *graphs = builder->graphs;
	u64 whole = options->relative ? graphs->nodes.items[parent].total.weight : options->whole;
	size_t kept = 0;

	builder->places.count = 0;
	vec_extend(&builder->places, builder->branches.count);
	vec_for_each(branch, &builder->branches) {
		graphs->groups.items[branch->node.function] = 0;
		if (100 * (double)branch->node.total.weight >=
		    options->least_percent * (double)whole)
			builder->branches.items[kept++] = *branch;
	}
	builder->branches.count = kept;
	vec_sort(&builder->branches, by_weight);
	graphs->nodes.items[parent].first = graphs->nodes.count;
	graphs->nodes.items[parent].count = kept;
	vec_for_each(branch, &builder->branches) {
		vec_push(&graphs->nodes, branch->node);
		vec_push(&builder->sizes, branch->members);
		builder->places.items[branch->index] = builder->next.count + 1;
		vec_reserve(&builder->next, branch->members);
		builder->next.count += branch->members;
	}
	vec_for_each(member, &builder->members) {
		u32 *place = &builder->places.items[member->branch];

		if (*place)
			builder->next.items[(*place)++ - 1] = member->start;
	}
	builder->branches.count = builder->members.count = 0;
}

u32 graphs_add(struct graphs *graphs, const struct sums *sums, const struct graph_start *starts,
	       size_t count, const struct graph_options *options)
{
	struct builder builder = { .graphs = graphs, .sums = sums, .options = options };

	vec_extend(&graphs->nodes, 1);
	vec_extend(&graphs->groups, sums->view->functions.count);
	vec_extend(&builder.sizes, 1);

	u32 root = vec_push(&graphs->nodes, (struct branch){ 0 });

	for (size_t i = 0; i < count; i++) {
		cost_add(&graphs->nodes.items[root].total, starts[i].cost);
		offer(&builder, starts[i].node, starts[i].cost);
	}
	split(&builder, root);
	for (size_t node = root + 1, at = 0; node < graphs->nodes.count; node++) {
		if (at == builder.level.count) {
			graph_start_vec spare = builder.level;

			builder.level = builder.next;
			builder.next = spare;
			builder.next.count = at = 0;
		}
		for (u32 left = builder.sizes.items[node - root]; left; left--)
			offer_neighbours(&builder, builder.level.items[at++]);
		split(&builder, node);
	}
	vec_release(&builder.members);
	vec_release(&builder.branches);
	vec_release(&builder.places);
	vec_release(&builder.level);
	vec_release(&builder.next);
	vec_release(&builder.sizes);
	return root;
}

u32 graphs_add_tree(struct graphs *graphs, const struct sums *sums,
		    const struct graph_options *options)
{
	const struct sum_node *nodes = sums->nodes.items;
	AUTO_VEC graph_start_vec roots = { 0 };

	for (u32 root = nodes[0].first_child; root; root = nodes[root].next_sibling)
		vec_push(&roots, (struct graph_start){ root, nodes[root].total });
	return graphs_add(graphs, sums, roots.items, roots.count, options);
}

u32 graphs_add_focus(struct graphs *graphs, struct sums *sums, const bool *focus,
		     const struct graph_options *options)
{
	AUTO_VEC graph_start_vec starts = { 0 };
	struct sum_node *nodes = sums->nodes.items;

	vec_for_each(node, &sums->nodes)
		node->total = node->self;
	/* What lies under a focus is its own, and no part of the callers above it. */
	for (u32 at = sums->nodes.count; --at;) {
		if (focus[nodes[at].key]) {
			vec_push(&starts, (struct graph_start){ at, nodes[at].total });
			nodes[at].total = (struct cost){ 0 };
		}
		cost_add(&nodes[nodes[at].parent].total, nodes[at].total);
	}

	struct graph_options around = *options;

	/* A threshold of the whole profile would hide everything about a small function. */
	around.whole = 0;
	vec_for_each(start, &starts)
		around.whole += start->cost.weight;
	return graphs_add(graphs, sums, starts.items, starts.count, &around);
}

void graphs_release(struct graphs *graphs)
{
	vec_release(&graphs->nodes);
	vec_release(&graphs->groups);
}

bool graph_walk_next(struct graph_walk *walk)
{
	const struct branch *node = graph_walk_node(walk, 0);

	if (node->count) {
		vec_push(&walk->path, node->first);
		return true;
	}
	for (; walk->path.count; walk->path.count--) {
		const struct branch *parent = graph_walk_node(walk, 1);

		if (++vec_last(&walk->path) < parent->first + parent->count)
			return true;
	}
	return false;
}

void graph_walk_release(struct graph_walk *walk)
{
	vec_release(&walk->path);
}
