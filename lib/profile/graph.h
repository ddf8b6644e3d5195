/*
 * Trees of callers or callees, merged by function. Only branches that reach a threshold are ever
 * followed, so a tree costs little more than it shows.
 */
#pragma once

#include "lib/profile/sums.h"

enum graph_direction { GRAPH_CALLEES, GRAPH_CALLERS };

struct branch {
	u32 function;
	bool inlined; /* wherever it occurs here */
	u32 first, count; /* its branches, the heaviest first */
	struct cost total;
	struct cost self; /* of stacks that end here, or for callers begin here */
};

/* A node of the sums, with the part of its cost that a tree is about. */
struct graph_start {
	u32 node;
	struct cost cost;
};

typedef VEC(struct graph_start) graph_start_vec;

struct graph_options {
	enum graph_direction direction;
	double least_percent; /* of `whole`, or with `relative` of the branch's parent */
	bool relative;
	u64 whole;
};

/* Holds any number of trees. Node 0 is blank. A zeroed one is empty. */
struct graphs {
	VEC(struct branch) nodes;
	u32_vec groups; /* by function: its node while a branch is being split, and otherwise 0 */
};

/*
 * Adds a tree and returns its root, which has no function. The root's branches are the functions
 * of the starts. A tree of callees takes the totals of the nodes under them.
 */
u32 graphs_add(struct graphs *graphs, const struct sums *sums, const struct graph_start *starts,
	       size_t count, const struct graph_options *options);
/* The whole tree of the sums, from its roots down. */
u32 graphs_add_tree(struct graphs *graphs, const struct sums *sums,
		    const struct graph_options *options);
/*
 * The tree around the functions that `focus` marks. Where a stack has several such frames, the
 * deepest counts. The sums' keys must be functions, and their totals are spoilt.
 */
u32 graphs_add_focus(struct graphs *graphs, struct sums *sums, const bool *focus,
		     const struct graph_options *options);
void graphs_release(struct graphs *graphs);

/* Visits a tree depth first without recursion: `while (graph_walk_next(&walk))`. */
struct graph_walk {
	const struct graphs *graphs;
	u32 root;
	u32_vec path; /* the nodes from under the root to the current one */
};

bool graph_walk_next(struct graph_walk *walk);
void graph_walk_release(struct graph_walk *walk);

/* `up` is 0 for the current node, 1 for its parent, and so on up to the root. */
static inline const struct branch *graph_walk_node(const struct graph_walk *walk, size_t up)
{
	size_t depth = walk->path.count;

	return &walk->graphs->nodes
			.items[up < depth ? walk->path.items[depth - 1 - up] : walk->root];
}
