#include "format/report/graphs.h"

#include "format/report/members.h"

enum { PERCENT_WIDTH = 8, SAMPLES_WIDTH = 10, PERIOD_WIDTH = 14, BRANCH_VALUE_WIDTH = 7 };
enum { WIDTH_FOR_MODULES = 120 };

/*
 * Lines are indented only where a tree forks, so that a deep stack stays narrow. An only branch
 * goes on below its parent.
 */
struct drawing {
	struct layout *layout;
	const struct tree_view *tree;
	bool forks_at_top; /* even if there is one branch */
	struct graph_walk walk;
	struct buf rails; /* '|' or ' ' for each fork down to the current node */
	u32_vec rail_counts; /* by depth */
	bool forks; /* the current node starts a branch */
};

static void drawing_release(struct drawing *drawing)
{
	graph_walk_release(&drawing->walk);
	buf_release(&drawing->rails);
	vec_release(&drawing->rail_counts);
}

static struct drawing drawing_of(struct layout *layout, const struct tree_view *tree,
				 bool forks_at_top)
{
	return (struct drawing){ layout, tree, forks_at_top,
				 .walk = { .graphs = tree->graphs, .root = tree->root } };
}

static bool drawing_next(struct drawing *drawing)
{
	if (!graph_walk_next(&drawing->walk))
		return false;

	const struct branch *parent = graph_walk_node(&drawing->walk, 1);
	size_t depth = drawing->walk.path.count;
	bool last = vec_last(&drawing->walk.path) == parent->first + parent->count - 1;

	vec_extend(&drawing->rail_counts, depth + 1);
	drawing->rails.size = drawing->rail_counts.items[depth - 1];
	drawing->forks = parent->count > 1 || (depth == 1 && drawing->forks_at_top);
	if (drawing->forks)
		buf_char(&drawing->rails, last ? ' ' : '|');
	drawing->rail_counts.items[depth] = drawing->rails.size;
	return true;
}

/* A terminal gets a count in place of the outermost rails. */
static void draw_rails(const struct drawing *drawing, size_t step)
{
	enum { KEPT = 2, COUNT_STEPS = 2 };
	struct layout *layout = drawing->layout;
	size_t count = drawing->rails.size, first = 0;
	size_t most = layout->width ? MAX(layout->width / 4 / step, (size_t)6) : count;

	if (count > most) {
		size_t stride = most - COUNT_STEPS - KEPT + 1;

		first = (count - KEPT) / stride * stride;
		layout_number(layout, first, COUNT_STEPS * step - 1);
		layout_text(layout, "+");
	}
	for (size_t i = first; i < count; i++) {
		bool turns = drawing->forks && i == count - 1;
		char rail = drawing->rails.data[i];

		buf_char(&layout->out.buf, turns && rail == ' ' ? '`' : rail);
		buf_fill(&layout->out.buf, turns ? '-' : ' ', step - 1);
		layout->column += step;
	}
}

static void print_function(struct layout *layout, const struct view *view,
			   const struct branch *node, bool with_module, bool whole_name)
{
	const struct function *function = &view->functions.items[node->function];
	const char *after = node->inlined ? " (inlined)" : "";
	size_t room = whole_name ? 0 : layout_room(layout, strlen(after));
	AUTO_RELEASE(buf) struct buf full = { 0 };

	if (function->kind != OBJECT_UNKNOWN && (with_module || function->unknown))
		view_add_full_name(view, node->function, &full);
	layout_name(layout, full.size ? buf_cstr(&full) : view_text(view, function->name), room,
		    NAME_ANY);
	layout_text(layout, after);
}

static void print_value(struct layout *layout, struct cost cost, u64 whole, size_t width)
{
	if (layout->graph_value == VALUE_PERCENT)
		layout_percent(layout, cost.weight, whole, width);
	else
		layout_number(layout,
			      layout->graph_value == VALUE_COUNT ? cost.samples : cost.weight,
			      width);
}

static struct error *print_branches(struct layout *layout, const struct tree_view *tree)
{
	AUTO_RELEASE(drawing) struct drawing drawing = drawing_of(layout, tree, true);
	const char *arrow = tree->direction == GRAPH_CALLEES ? " -> " : " <- ";

	while (drawing_next(&drawing)) {
		const struct branch *node = graph_walk_node(&drawing.walk, 0);
		const struct branch *parent = graph_walk_node(&drawing.walk, 1);
		u64 whole =
			layout->graph_style == STYLE_FRACTAL ? parent->total.weight : tree->whole;

		layout_text(layout, layout->width ? "    " : "            ");
		draw_rails(&drawing, 2);
		if (drawing.forks || node->total.weight != parent->total.weight)
			print_value(layout, node->total, whole, BRANCH_VALUE_WIDTH);
		else
			layout_right(layout, "", BRANCH_VALUE_WIDTH);
		layout_text(layout, arrow);
		print_function(layout, tree->view, node, false, false);
		TRY(layout_end_line(layout));
	}
	return NULL;
}

/* Each stack that ends at a node, or runs on only into branches that are too small to show. */
static struct error *print_chains(struct layout *layout, const struct tree_view *tree, u64 least)
{
	static const char indent[] = "                ";
	AUTO_RELEASE(graph_walk)
	struct graph_walk walk = { .graphs = tree->graphs, .root = tree->root };
	bool folded = layout->graph_style == STYLE_FOLDED;

	while (graph_walk_next(&walk)) {
		const struct branch *node = graph_walk_node(&walk, 0);
		struct cost rest = node->total;

		for (u32 i = 0; i < node->count; i++) {
			rest.samples -= tree->graphs->nodes.items[node->first + i].total.samples;
			rest.weight -= tree->graphs->nodes.items[node->first + i].total.weight;
		}
		if (!rest.samples || rest.weight < least)
			continue;
		print_value(layout, rest, tree->whole, folded ? 0 : strlen(indent));
		for (size_t up = walk.path.count; up--;) {
			if (!folded)
				TRY(layout_end_line(layout));
			layout_text(layout, !folded		      ? indent :
					    up == walk.path.count - 1 ? " " :
									";");
			print_function(layout, tree->view, graph_walk_node(&walk, up), false,
				       folded);
		}
		TRY(layout_end_line(layout));
	}
	return NULL;
}

/* Flat, with depths, because JSON readers limit nesting and stacks are deep. */
static struct error *print_json_nodes(struct layout *layout, const struct tree_view *tree,
				      const char *key)
{
	AUTO_RELEASE(graph_walk)
	struct graph_walk walk = { .graphs = tree->graphs, .root = tree->root };
	struct buf *out = &layout->out.buf;

	member_open(out, key, '[');
	while (graph_walk_next(&walk)) {
		const struct branch *node = graph_walk_node(&walk, 0);
		const struct function *function = &tree->view->functions.items[node->function];

		TRY(member_line(&layout->out));
		member_number(out, "depth", walk.path.count - 1);
		member_text(out, "dso", view_text(tree->view, function->module));
		member_text(out, "sym", view_text(tree->view, function->name));
		if (node->inlined)
			member_bool(out, "inlined", true);
		member_cost(out, true, node->total, tree->whole);
		if (tree->direction == GRAPH_CALLEES)
			member_cost(out, false, node->self, tree->whole);
		buf_char(out, '}');
	}
	buf_char(out, ']');
	return NULL;
}

struct error *print_row_graph(struct layout *layout, const struct table *table, u32 root,
			      enum graph_direction direction)
{
	struct tree_view tree = {
		table->profile->view, table->metric, &table->graphs, root, direction,
		table->whole,	      NULL
	};

	if (!root)
		return NULL;
	if (layout->json)
		return print_json_nodes(layout, &tree,
					direction == GRAPH_CALLEES ? "callees" : "callers");
	if (layout->graph_style >= STYLE_FLAT)
		return print_chains(
			layout, &tree,
			(u64)(table->options.least_branch_percent / 100 * (double)table->whole));

	const struct branch *top = &table->graphs.nodes.items[root];

	/* The row has named the function that its graph starts from. */
	if (table->grouping->keys->flags & KEY_FUNCTION && top->count == 1 &&
	    (direction == GRAPH_CALLERS || table->options.children))
		tree.root = top->first;
	return print_branches(layout, &tree);
}

static void print_tree_numbers(const struct drawing *drawing, bool titles)
{
	struct layout *layout = drawing->layout;
	const struct branch *node = graph_walk_node(&drawing->walk, 0);
	const struct {
		const char *title;
		bool shown, percent;
		u64 value;
		size_t width;
	} cells[] = {
		{ "Children", true, true, node->total.weight, PERCENT_WIDTH },
		{ "Self", drawing->tree->direction == GRAPH_CALLEES, true, node->self.weight,
		  PERCENT_WIDTH - 1 },
		{ "Samples", layout->samples, false, node->total.samples, SAMPLES_WIDTH },
		{ "Period", layout->periods, false, node->total.weight, PERIOD_WIDTH },
		{ "Depth", layout->separator, false, drawing->walk.path.count - 1, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cells); i++) {
		if (!cells[i].shown)
			continue;
		if (i || !titles)
			layout_gap(layout);
		if (titles)
			layout_right(layout, cells[i].title, cells[i].width);
		else if (cells[i].percent)
			layout_percent(layout, cells[i].value, drawing->tree->whole,
				       cells[i].width);
		else
			layout_number(layout, cells[i].value, cells[i].width);
	}
	layout_gap(layout);
}

static struct error *print_tree_titles(const struct drawing *drawing)
{
	struct layout *layout = drawing->layout;

	layout_comment(layout, "%s", drawing->tree->caption);
	layout_comment(layout, "%s", "");
	buf_str(&layout->out.buf, layout->width ? "" : "# ");
	layout_colour(layout, COLOUR_BOLD);
	print_tree_numbers(drawing, true);
	layout_text(layout, "Name");
	layout_colour(layout, COLOUR_NONE);
	return layout_end_line(layout);
}

struct error *report_tree(struct layout *layout, const struct tree_view *tree)
{
	AUTO_RELEASE(drawing) struct drawing drawing = drawing_of(layout, tree, false);
	bool with_modules = !layout->width || layout->width >= WIDTH_FOR_MODULES;

	TRY(begin_metric(layout, tree->metric));
	if (layout->json) {
		TRY(print_json_nodes(layout, tree, "rows"));
		buf_char(&layout->out.buf, '}');
		return NULL;
	}
	if (!layout->quiet)
		TRY(print_tree_titles(&drawing));
	while (drawing_next(&drawing)) {
		print_tree_numbers(&drawing, false);
		if (!layout->separator)
			draw_rails(&drawing, 2);
		print_function(layout, tree->view, graph_walk_node(&drawing.walk, 0), with_modules,
			       false);
		TRY(layout_end_line(layout));
	}
	return NULL;
}
