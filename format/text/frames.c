#include "format/text/frames.h"

#include "lib/base/file.h"
#include "lib/base/text.h"

#define UNKNOWN "[unknown]"
#define ADDRESS_WIDTH 16

/* One line's worth: a frame, or a call that was inlined at it. */
struct level {
	struct source_frame source;
	const char *dso;
	u64 symbol_offset, dso_offset;
	bool has_offsets;
	bool in_file; /* so that dso_offset is more than its address */
};

static void put_symbol(struct buf *out, u64 fields, const struct level *level)
{
	if (fields & BIT(SHOW_SYM)) {
		buf_char(out, ' ');
		text_printable(out, level->source.name ?: UNKNOWN);
	}
	if (fields & BIT(SHOW_SYM) && fields & BIT(SHOW_SYMOFF) && level->source.name &&
	    level->has_offsets) {
		buf_str(out, "+0x");
		buf_hex(out, level->symbol_offset, 0);
	}
	if (fields & (BIT(SHOW_DSO) | BIT(SHOW_DSOFF)) && !level->source.inlined) {
		buf_str(out, " (");
		text_printable(out, *level->dso ? level->dso : UNKNOWN);
		if (fields & BIT(SHOW_DSOFF) && level->in_file)
			buf_printf(out, "+0x%llx", level->dso_offset);
		buf_char(out, ')');
	}
}

/* The address is left blank, for put_addresses(). */
static void put_text_level(struct buf *out, const struct frame_printer *printer,
			   const struct level *level)
{
	buf_char(out, printer->form == FORM_CHAIN ? '\t' : ' ');
	if (printer->fields & BIT(SHOW_IP))
		buf_hex(out, 0, ADDRESS_WIDTH);
	put_symbol(out, printer->fields, level);
	if (printer->fields & BIT(SHOW_SRCLINE)) {
		buf_str(out, "\n  ");
		text_printable(out, level->source.file ? path_basename(level->source.file) : "??");
		buf_printf(out, ":%u", level->source.line);
	}
	if (level->source.inlined)
		buf_str(out, " (inlined)");
	if (printer->form == FORM_CHAIN)
		buf_char(out, '\n');
}

static void put_json_level(struct buf *out, const struct level *level)
{
	buf_char(out, '{');
	text_json_name(out, "sym", level->source.name ?: UNKNOWN);
	buf_char(out, ',');
	text_json_name(out, "dso", *level->dso ? level->dso : UNKNOWN);
	buf_char(out, ',');
	if (level->source.file) {
		text_json_name(out, "file", level->source.file);
		buf_str(out, ",\"line\":");
		buf_decimal(out, level->source.line, 0);
	} else {
		buf_str(out, "\"file\":null,\"line\":null");
	}
	buf_str(out, level->source.inlined ? ",\"inlined\":true}," : ",\"inlined\":false},");
}

static void put_level(struct frame_printer *printer, const struct level *level)
{
	if (printer->form == FORM_JSON)
		put_json_level(&printer->pieces.draft, level);
	else
		put_text_level(&printer->pieces.draft, printer, level);
}

static void draft_frame(struct frame_printer *printer, const struct tables *tables, u32 id)
{
	const struct frame *frame = &tables->frames.items[id];
	const struct object *object = tables_frame_object(tables, frame);
	struct level level = { .dso = tables_string(tables, object->path),
			       .dso_offset = frame->offset,
			       .has_offsets = object->kind != OBJECT_MARKER,
			       .in_file =
				       object->kind == OBJECT_FILE || object->kind == OBJECT_VDSO };
	struct source_frames sources = { &level.source, 1 };
	bool lines = printer->form == FORM_JSON || printer->fields & BIT(SHOW_SRCLINE);

	if (lines || printer->fields & BIT(SHOW_SYM)) {
		struct frame_symbol symbol = symbolizer_symbol(printer->symbolizer, tables, id);

		level.source.name = symbol.name;
		level.symbol_offset = symbol.offset;
		if (lines)
			sources = symbolizer_lines(printer->symbolizer, tables, id);
		else if (printer->form == FORM_CHAIN)
			sources = symbolizer_inlines(printer->symbolizer, tables, id);
	}
	if (printer->form == FORM_LEAF) {
		level.source.file = sources.items[0].file;
		level.source.line = sources.items[0].line;
		put_level(printer, &level);
		return;
	}
	for (size_t i = 0; i < sources.count; i++) {
		level.source = sources.items[i];
		put_level(printer, &level);
	}
}

/* Processes share a frame's text but for its address, which is written again when that differs. */
static void put_addresses(struct frame_printer *printer, struct piece *piece, u64 addr)
{
	struct buf *digits = &printer->pieces.draft;
	char *line = piece->text, *end = line + piece->size;

	buf_hex(digits, addr, ADDRESS_WIDTH);
	do
		memcpy(line + 1, digits->data, ADDRESS_WIDTH);
	while (printer->form == FORM_CHAIN && (line = memchr(line + 1, '\t', end - line - 1)));
	digits->size = 0;
}

static void prepare_frame(struct frame_printer *printer, const struct tables *tables, u32 space,
			  u32 id, struct piece *piece)
{
	const struct frame *frame = &tables->frames.items[id];

	if (!piece->text) {
		draft_frame(printer, tables, id);
		pieces_set(&printer->pieces, piece);
	}
	piece->stamp = space;
	if (printer->form != FORM_JSON && printer->fields & BIT(SHOW_IP) &&
	    tables_frame_object(tables, frame)->kind != OBJECT_MARKER)
		put_addresses(printer, piece, tables_runtime_addr(tables, space, frame));
}

static inline bool is_ready(const struct piece *piece, u32 space)
{
	return likely(piece->text && piece->stamp == space);
}

static void put_path(struct frame_printer *printer, struct buf *out, u32 call, size_t depth)
{
	const struct view *view = printer->patterns;

	for (; call && depth; call = view->calls.items[call].parent, depth--) {
		struct piece *piece = pieces_get(&printer->pieces, view->calls.items[call].site);
		const struct function *function = view_call_function(view, call);
		const struct site *site = view_call_site(view, call);

		if (!piece->text) {
			struct level level = {
				.source = { .name = view_text(view, function->name),
					    .file = site->file ? view_text(view, site->file) : NULL,
					    .line = site->line },
				.dso = view_text(view, function->path)
			};

			put_level(printer, &level);
			pieces_set(&printer->pieces, piece);
		}
		piece_put(out, piece);
	}
}

void frames_put_stack(struct frame_printer *printer, struct buf *out, struct tables *tables,
		      u32 space, u32 stack)
{
	const struct node *nodes = tables->nodes.items;
	size_t depth = printer->form == FORM_LEAF ? 1 : printer->max_depth;

	if (unlikely(printer->patterns)) {
		put_path(printer, out, view_path(printer->patterns, tables, stack), depth);
		return;
	}
	if (printer->form == FORM_LEAF && nodes[stack].parent &&
	    tables_ip_frame(tables, stack) != tables_node_frame(tables, stack))
		stack = nodes[stack].parent;
	vec_extend(&printer->pieces.by_id, tables->frames.count);
	do {
		struct piece *piece = &printer->pieces.by_id.items[nodes[stack].frame];

		if (!is_ready(piece, space))
			prepare_frame(printer, tables, space, nodes[stack].frame, piece);
		piece_put(out, piece);
		stack = nodes[stack].parent;
	} while (stack && --depth);
}

void frames_put_data(struct frame_printer *printer, struct buf *out, const struct tables *tables,
		     u32 id, u64 addr)
{
	const struct frame *frame = &tables->frames.items[id];
	struct level level = { .dso = tables_string(tables,
						    tables_frame_object(tables, frame)->path),
			       .symbol_offset = addr - frame->offset,
			       .has_offsets = true };

	if (frame->symbol)
		level.source.name = symbolizer_symbol(printer->symbolizer, tables, id).name;
	put_symbol(out, printer->fields & ~BIT(SHOW_DSOFF), &level);
}
