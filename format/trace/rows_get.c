#include "format/trace/rows.h"

/* What one load works with. */
struct load {
	struct row_reader *reader;
	struct tables *tables;
	struct coder *coder;
	const struct parts *parts;
	const u64 *fields[5]; /* of the rows in hand */
	size_t count;
};

void row_reader_init(struct row_reader *reader)
{
	*reader = (struct row_reader){ 0 };
	tables_init(&reader->tables);
	vec_extend(&reader->strings, 1);
	vec_extend(&reader->symbol_objects, 1);
	vec_extend(&reader->depths, 1);
}

void row_reader_release(struct row_reader *reader)
{
	tables_release(&reader->tables);
	vec_release(&reader->strings);
	vec_release(&reader->symbol_objects);
	vec_release(&reader->depths);
	buf_release(&reader->bytes);
	for (size_t i = 0; i < ARRAY_SIZE(reader->numbers); i++)
		vec_release(&reader->numbers[i]);
}

static bool get_field(struct load *load, size_t slot, enum row_part part, size_t count)
{
	u64_vec *numbers = &load->reader->numbers[slot];

	vec_reserve(numbers, count + 1);
	load->fields[slot] = numbers->items;
	return part_get_numbers(load->coder, load->parts, part, NULL, numbers->items, count);
}

/* Decodes the parts `first` to `last`, which describe new rows of a table that has `existing`. */
static bool get_fields(struct load *load, enum row_part first, enum row_part last, size_t existing)
{
	u64 count = part_count(load->parts, first);

	if (count > TABLE_MAX_ROWS - existing)
		return false;
	load->count = count;
	for (enum row_part part = first; part <= last; part++) {
		if (!get_field(load, part - first, part, count))
			return false;
	}
	return true;
}

static bool get_bytes(struct load *load, enum row_part part, struct cursor *in)
{
	struct row_reader *reader = load->reader;

	if (!part_get_bytes(load->coder, load->parts, part, &reader->bytes))
		return false;
	*in = cursor_over(reader->bytes.data, reader->bytes.size);
	reader->text_size += reader->bytes.size;
	return reader->text_size <= GIB;
}

static u32 take_text(struct load *load, struct cursor *in)
{
	const char *text = cursor_cstr(in);

	return strings_append(&load->tables->strings, text, strlen(text));
}

/* Symbols' names share the tables' strings, so the file's string ids need translating. */
static bool translate_string(const struct load *load, u64 id, u32 *out)
{
	if (id >= load->reader->strings.count)
		return false;
	*out = load->reader->strings.items[id];
	return true;
}

static bool load_strings(struct load *load)
{
	struct cursor in;

	if (!get_bytes(load, ROW_STRINGS, &in))
		return false;
	while (cursor_left(&in) && load->reader->strings.count < TABLE_MAX_ROWS)
		vec_push(&load->reader->strings, take_text(load, &in));
	return !in.overrun && !cursor_left(&in);
}

static bool load_objects(struct load *load)
{
	struct cursor in;

	if (!get_bytes(load, ROW_OBJECTS, &in))
		return false;
	while (cursor_left(&in)) {
		u64 kind = cursor_varint(&in);
		struct object object = { .kind = kind < OBJECT_KINDS ? kind : OBJECT_UNKNOWN };
		struct identity *identity = &object.identity;

		if (!translate_string(load, cursor_varint(&in), &object.path) ||
		    !translate_string(load, cursor_varint(&in), &object.advice))
			return false;
		identity->size = cursor_varint(&in);
		identity->hash = cursor_varint(&in);
		identity->build_id_size = cursor_varint(&in);
		if (identity->build_id_size > BUILD_ID_MAX ||
		    load->tables->objects.count >= TABLE_MAX_ROWS)
			return false;
		cursor_copy(&in, identity->build_id, identity->build_id_size);
		vec_push(&load->tables->objects, object);
	}
	return !in.overrun;
}

static bool load_symbols(struct load *load)
{
	struct tables *tables = load->tables;
	struct cursor names;

	if (!get_fields(load, ROW_SYMBOL_OBJECT, ROW_SYMBOL_SIZE, tables->symbols.count) ||
	    !get_bytes(load, ROW_SYMBOL_NAMES, &names))
		return false;

	const u64 *objects = load->fields[0], *starts = load->fields[1], *sizes = load->fields[2];

	for (size_t i = 0; i < load->count && !names.overrun; i++) {
		if (objects[i] >= tables->objects.count)
			return false;
		vec_push(&load->reader->symbol_objects, objects[i]);
		vec_push(&tables->symbols,
			 (struct symbol){ starts[i], sizes[i], take_text(load, &names) });
	}
	return !names.overrun;
}

static bool load_frames(struct load *load)
{
	struct tables *tables = load->tables;
	size_t unnamed = 0;

	if (!get_fields(load, ROW_FRAME_SYMBOL, ROW_FRAME_KIND, tables->frames.count))
		return false;

	const u64 *symbols = load->fields[0], *kinds = load->fields[1];

	for (size_t i = 0; i < load->count; i++)
		unnamed += !symbols[i];
	if (!get_field(load, 2, ROW_FRAME_OFFSET, load->count - unnamed) ||
	    !get_field(load, 3, ROW_UNNAMED_OBJECT, unnamed) ||
	    !get_field(load, 4, ROW_UNNAMED_OFFSET, unnamed))
		return false;

	const u64 *in_symbol = load->fields[2], *objects = load->fields[3],
		  *offsets = load->fields[4];

	for (size_t i = 0; i < load->count; i++) {
		u64 symbol = symbols[i];

		if (symbol >= tables->symbols.count || kinds[i] >= FRAME_KINDS)
			return false;

		u64 object = symbol ? load->reader->symbol_objects.items[symbol] : *objects++;
		u64 offset =
			symbol ? tables->symbols.items[symbol].start + *in_symbol++ : *offsets++;

		if (object >= tables->objects.count ||
		    (tables->objects.items[object].kind == OBJECT_MARKER && offset >= MARKERS))
			return false;
		vec_push(&tables->frames, (struct frame){ offset, object, symbol, kinds[i] });
	}
	return true;
}

static bool load_nodes(struct load *load)
{
	struct tables *tables = load->tables;

	if (!get_fields(load, ROW_NODE_PARENT, ROW_NODE_FRAME, tables->nodes.count))
		return false;
	vec_reserve(&tables->nodes, load->count);
	vec_reserve(&load->reader->depths, load->count);

	const u64 *parents = load->fields[0], *frames = load->fields[1];
	size_t id = tables->nodes.count, frame_count = tables->frames.count, i = 0;
	struct node *nodes = tables->nodes.items;
	u16 *depths = load->reader->depths.items;

	for (; i < load->count; i++, id++) {
		if (parents[i] >= id || frames[i] >= frame_count ||
		    depths[parents[i]] == MAX_STACK_DEPTH)
			break;
		depths[id] = depths[parents[i]] + 1;
		nodes[id] = (struct node){ parents[i], frames[i] };
	}
	tables->nodes.count = load->reader->depths.count = id;
	return i == load->count;
}

static bool load_threads(struct load *load)
{
	if (!get_fields(load, ROW_THREAD_PID, ROW_THREAD_SPACE, load->tables->threads.count))
		return false;
	for (size_t i = 0; i < load->count; i++) {
		struct thread thread = { .pid = (s32)load->fields[0][i],
					 .tid = (s32)(load->fields[0][i] + load->fields[1][i]),
					 .space = load->fields[3][i] };

		if (!translate_string(load, load->fields[2][i], &thread.comm))
			return false;
		vec_push(&load->tables->threads, thread);
	}
	return true;
}

static bool load_mappings(struct load *load)
{
	const u64 *const *fields = load->fields;

	if (!get_fields(load, ROW_MAPPING_SPACE, ROW_MAPPING_OFFSET, load->tables->mappings.count))
		return false;
	for (size_t i = 0; i < load->count; i++) {
		if (fields[1][i] >= load->tables->objects.count)
			return false;
		tables_add_mapping(load->tables,
				   &(struct mapping){ fields[0][i], fields[1][i], fields[2][i],
						      fields[3][i], fields[4][i] });
	}
	return true;
}

static bool load_late_names(struct load *load)
{
	struct tables *tables = load->tables;

	if (!get_fields(load, ROW_LATE_FRAME, ROW_LATE_SYMBOL, 0))
		return false;
	for (size_t i = 0; i < load->count; i++) {
		u64 frame = load->fields[0][i], symbol = load->fields[1][i];

		if (!frame || frame >= tables->frames.count || symbol >= tables->symbols.count ||
		    tables->frames.items[frame].object !=
			    load->reader->symbol_objects.items[symbol])
			return false;
		tables->frames.items[frame].symbol = symbol;
	}
	return true;
}

bool row_reader_load(struct row_reader *reader, struct coder *coder, const struct parts *parts)
{
	struct load load = {
		.reader = reader, .tables = &reader->tables, .coder = coder, .parts = parts
	};

	return load_strings(&load) && load_objects(&load) && load_symbols(&load) &&
	       load_frames(&load) && load_nodes(&load) && load_threads(&load) &&
	       load_mappings(&load) && load_late_names(&load);
}
