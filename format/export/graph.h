/* A view's call tree under thread names, with the calls that have the same label merged. */
#pragma once

#include "lib/profile/view.h"

/* Node 0 is the root, and a parent has a lower id than its children. */
struct graph_node {
	u32 parent, label;
};

struct graph {
	const struct view *view;
	u32 *labels; /* by function; the caller fills them in */
	VEC(struct graph_node) nodes;
	struct u32_map children; /* by parent and label */
	struct graph_memo *memos; /* by call */
	u32_vec pending;
};

/* The view must not grow from now on. */
void graph_init(struct graph *graph, const struct view *view);
void graph_release(struct graph *graph);
/* The node of a path under a top node with this label; with label 0, directly under the root. */
u32 graph_add(struct graph *graph, u32 top_label, u32 path);
