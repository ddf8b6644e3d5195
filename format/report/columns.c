#include "format/report/columns.h"

#include "format/report/members.h"

/* Even in a file, one endless name must not push every other row's columns out of sight. */
enum { MOST_PADDING = 60, LEAST_WIDTH = 7, GAP = 2 };

/* What stands around a symbol's name. */
struct decoration {
	const char *before, *after;
	const char *module; /* of an unknown symbol, where no column has it */
};

static struct decoration decorate(const struct grouping *grouping, struct row_key row, size_t key)
{
	unsigned int flags = grouping->keys->items[key]->flags;
	struct decoration decoration = { "", "", NULL };

	if (!(flags & KEY_FUNCTION))
		return decoration;

	const struct function *function = grouping_function(grouping, row);

	if (!(flags & KEY_MODULE))
		decoration.before =
			function->kind == OBJECT_KERNEL || function->kind == OBJECT_MODULE ?
				"[k] " :
				"[.] ";
	if (grouping->sites.list.items[row.site_group].inlined)
		decoration.after = " (inlined)";
	if (function->unknown && function->kind != OBJECT_UNKNOWN &&
	    !(grouping->keys->flags & KEY_MODULE))
		decoration.module = view_text(grouping->view, function->module);
	return decoration;
}

static bool is_last(const struct key_columns *columns, size_t key)
{
	return key == columns->grouping->keys->count - 1;
}

void columns_measure(struct key_columns *columns, struct row_key row, bool prominent)
{
	for (size_t key = 0; key < columns->grouping->keys->count; key++) {
		const char *text = grouping_text(columns->grouping, row, key);

		columns->constants[key] =
			!columns->rows || columns->constants[key] == text ? text : NULL;
		if (columns->layout->width ? !prominent && columns->rows : is_last(columns, key))
			continue;

		struct decoration decoration = decorate(columns->grouping, row, key);
		size_t width =
			strlen(decoration.before) + name_width(text) + strlen(decoration.after);

		if (decoration.module)
			width += strlen(" in ") + name_width(decoration.module);
		columns->widths[key] = MAX(columns->widths[key], MIN(width, (size_t)MOST_PADDING));
	}
	columns->rows++;
}

static size_t needed_width(const struct key_columns *columns)
{
	size_t needed = 0;

	for (size_t key = 0; key < columns->grouping->keys->count; key++)
		needed += columns->widths[key] ? GAP + columns->widths[key] : 0;
	return needed;
}

/* A crowded terminal has no room for a column that says the same on every line. */
static void leave_out_constants(struct key_columns *columns, size_t room)
{
	const struct sort_keys *keys = columns->grouping->keys;

	for (size_t key = 0; key < keys->count; key++) {
		if (!room || needed_width(columns) <= room || is_last(columns, key) ||
		    keys->items[key]->flags & KEY_FUNCTION)
			columns->constants[key] = NULL;
		if (!columns->constants[key])
			continue;
		columns->widths[key] = 0;
		layout_comment(columns->layout, "%s: %s", keys->items[key]->title,
			       columns->constants[key]);
	}
}

/* Narrows the widest column, again and again. A function's name counts for less than its width. */
static void narrow(struct key_columns *columns, size_t room)
{
	const struct sort_keys *keys = columns->grouping->keys;

	while (needed_width(columns) > room) {
		size_t widest = 0, most = 0;

		for (size_t key = 0; key < keys->count; key++) {
			size_t width = columns->widths[key];
			size_t counted =
				keys->items[key]->flags & KEY_FUNCTION ? width * 2 / 7 : width;

			if (counted > most) {
				most = counted;
				widest = key;
			}
		}
		if (most <= LEAST_WIDTH)
			return;
		columns->widths[widest]--;
	}
}

static void pad_to(const struct key_columns *columns, size_t key, size_t start)
{
	struct layout *layout = columns->layout;
	size_t end = start + columns->widths[key];

	if (!is_last(columns, key) && layout->column < end)
		layout_right(layout, "", end - layout->column);
}

static struct error *print_title_line(const struct key_columns *columns,
				      const struct number_column *numbers, size_t number_count,
				      bool dots)
{
	const struct sort_keys *keys = columns->grouping->keys;
	struct layout *layout = columns->layout;
	char dotted[MOST_PADDING + 1] = { [0 ... MOST_PADDING - 1] = '.' };

	if (!layout->width)
		buf_str(&layout->out.buf, "# ");
	layout_colour(layout, COLOUR_BOLD);
	for (size_t i = 0; i < number_count; i++) {
		if (i)
			layout_gap(layout);
		layout_right(layout,
			     dots ? dotted + MOST_PADDING - numbers[i].width : numbers[i].title,
			     numbers[i].width);
	}
	for (size_t key = 0; key < keys->count; key++) {
		const char *title = keys->items[key]->title;
		size_t width = columns->widths[key];

		if (columns->constants[key])
			continue;
		layout_gap(layout);

		size_t start = layout->column;

		if (strlen(title) > width)
			title = keys->items[key]->name;
		layout_name(layout,
			    dots ? dotted + MOST_PADDING - MIN(width, (size_t)MOST_PADDING) : title,
			    width, NAME_FILE);
		pad_to(columns, key, start);
	}
	layout_colour(layout, COLOUR_NONE);
	return layout_end_line(layout);
}

struct error *columns_print_titles(struct key_columns *columns, const struct number_column *numbers,
				   size_t number_count)
{
	const struct sort_keys *keys = columns->grouping->keys;
	struct layout *layout = columns->layout;
	size_t used = 0;

	for (size_t i = 0; i < number_count; i++)
		used += numbers[i].width + (i ? GAP : 0);
	for (size_t key = 0; key < keys->count; key++)
		columns->widths[key] = MAX(columns->widths[key], strlen(keys->items[key]->title));
	leave_out_constants(columns, layout->quiet ? 0 : layout_room(layout, used));
	if (layout->width)
		narrow(columns, layout_room(layout, used));
	if (layout->quiet)
		return NULL;
	layout_comment(layout, "%s", "");
	TRY(print_title_line(columns, numbers, number_count, false));
	if (layout->width || layout->separator)
		return NULL;
	TRY(print_title_line(columns, numbers, number_count, true));
	layout_comment(layout, "%s", "");
	return NULL;
}

static void print_cell(const struct key_columns *columns, struct row_key row, size_t key)
{
	struct layout *layout = columns->layout;
	struct decoration decoration = decorate(columns->grouping, row, key);
	const char *text = grouping_text(columns->grouping, row, key);
	AUTO_FREE char *placed =
		decoration.module ? xasprintf("%s in %s", text, decoration.module) : NULL;
	size_t start = layout->column, room = 0;
	bool is_file = columns->grouping->keys->items[key]->flags & KEY_FILE;
	size_t around = strlen(decoration.before) + strlen(decoration.after);

	if (is_last(columns, key))
		room = layout_room(layout, around);
	else if (layout->width)
		room = around ? MAX(columns->widths[key], LEAST_WIDTH + around) - around :
				columns->widths[key];
	layout_text(layout, decoration.before);
	layout_name(layout, placed ? placed : text, room, is_file ? NAME_FILE : NAME_ANY);
	layout_text(layout, decoration.after);
	pad_to(columns, key, start);
}

struct error *columns_print_row(const struct key_columns *columns, struct row_key row)
{
	for (size_t key = 0; key < columns->grouping->keys->count; key++) {
		if (!columns->constants[key]) {
			layout_gap(columns->layout);
			print_cell(columns, row, key);
		}
	}
	return layout_end_line(columns->layout);
}

void columns_print_json(struct buf *out, const struct grouping *grouping, struct row_key row)
{
	const struct sort_keys *keys = grouping->keys;

	for (size_t key = 0; key < keys->count; key++) {
		if (keys->items[key]->flags & KEY_NUMBER) {
			member_key(out, keys->items[key]->name);
			buf_str(out, grouping_text(grouping, row, key));
		} else {
			member_text(out, keys->items[key]->name, grouping_text(grouping, row, key));
		}
	}
	if (!(keys->flags & KEY_FUNCTION))
		return;
	if (!(keys->flags & KEY_MODULE))
		member_text(out, "dso",
			    view_text(grouping->view, grouping_function(grouping, row)->module));
	if (grouping->sites.list.items[row.site_group].inlined)
		member_bool(out, "inlined", true);
}
