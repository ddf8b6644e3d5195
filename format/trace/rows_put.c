#include "format/trace/rows.h"

static const enum shape shapes[ROW_PARTS] = {
	[ROW_FRAME_SYMBOL] = SHAPE_IDS,	  [ROW_NODE_PARENT] = SHAPE_IDS,
	[ROW_NODE_FRAME] = SHAPE_IDS,	  [ROW_THREAD_PID] = SHAPE_STEPS,
	[ROW_THREAD_SPACE] = SHAPE_STEPS, [ROW_MAPPING_SPACE] = SHAPE_STEPS,
};

static void put(struct row_writer *writer, enum row_part part, u64 value)
{
	vec_push(&writer->numbers[part], value);
}

static void put_text(struct row_writer *writer, enum row_part part, u32 string)
{
	const char *text = tables_string(writer->tables, string);

	buf_add(&writer->bytes[part], text, strlen(text) + 1);
}

/* Gives the row its id in the file if it has none, and says whether it did. */
static bool number_row(struct id_map *map, u32 row)
{
	if (!row || map->ids.items[row])
		return false;
	map->ids.items[row] = ++map->count;
	return true;
}

void row_writer_sync(struct row_writer *writer, const struct tables *tables)
{
	writer->tables = tables;
	vec_extend(&writer->strings.ids, strings_count(&tables->strings));
	vec_extend(&writer->objects.ids, tables->objects.count);
	vec_extend(&writer->symbols.ids, tables->symbols.count);
	vec_extend(&writer->frames.ids, tables->frames.count);
	vec_extend(&writer->nodes.ids, tables->nodes.count);
	vec_extend(&writer->threads.ids, tables->threads.count);
	while (writer->mappings_seen + 1 < tables->mappings.count)
		vec_push(&writer->unplaced, ++writer->mappings_seen);
}

u32 row_writer_string(struct row_writer *writer, u32 string)
{
	if (number_row(&writer->strings, string))
		put_text(writer, ROW_STRINGS, string);
	return writer->strings.ids.items[string];
}

static u32 define_object(struct row_writer *writer, u32 id)
{
	const struct object *object = &writer->tables->objects.items[id];
	struct buf *out = &writer->bytes[ROW_OBJECTS];

	if (number_row(&writer->objects, id)) {
		buf_varint(out, object->kind);
		buf_varint(out, row_writer_string(writer, object->path));
		buf_varint(out, row_writer_string(writer, object->advice));
		buf_varint(out, object->identity.size);
		buf_varint(out, object->identity.hash);
		buf_varint(out, object->identity.build_id_size);
		buf_add(out, object->identity.build_id, object->identity.build_id_size);
	}
	return writer->objects.ids.items[id];
}

static u32 define_symbol(struct row_writer *writer, const struct frame *frame)
{
	const struct symbol *symbol = &writer->tables->symbols.items[frame->symbol];

	if (number_row(&writer->symbols, frame->symbol)) {
		put(writer, ROW_SYMBOL_OBJECT, define_object(writer, frame->object));
		put(writer, ROW_SYMBOL_START, symbol->start);
		put(writer, ROW_SYMBOL_SIZE, symbol->size);
		put_text(writer, ROW_SYMBOL_NAMES, symbol->name);
	}
	return writer->symbols.ids.items[frame->symbol];
}

u32 row_writer_frame(struct row_writer *writer, u32 id)
{
	const struct tables *tables = writer->tables;
	const struct frame *frame = &tables->frames.items[id];

	if (!number_row(&writer->frames, id))
		return writer->frames.ids.items[id];
	put(writer, ROW_FRAME_SYMBOL, define_symbol(writer, frame));
	put(writer, ROW_FRAME_KIND, frame->kind);
	if (frame->symbol) {
		put(writer, ROW_FRAME_OFFSET,
		    frame->offset - tables->symbols.items[frame->symbol].start);
	} else {
		put(writer, ROW_UNNAMED_OBJECT, define_object(writer, frame->object));
		put(writer, ROW_UNNAMED_OFFSET, frame->offset);
		if (tables_frame_object(tables, frame)->kind == OBJECT_JIT)
			vec_push(&writer->unnamed, id);
	}
	return writer->frames.count;
}

u32 row_writer_node(struct row_writer *writer, u32 leaf)
{
	const struct node *nodes = writer->tables->nodes.items;
	const u32 *ids = writer->nodes.ids.items;

	for (u32 node = leaf; node && !ids[node]; node = nodes[node].parent)
		vec_push(&writer->path, node);
	while (writer->path.count) {
		u32 node = writer->path.items[--writer->path.count];

		number_row(&writer->nodes, node);
		put(writer, ROW_NODE_PARENT, ids[nodes[node].parent]);
		put(writer, ROW_NODE_FRAME, row_writer_frame(writer, nodes[node].frame));
	}
	return ids[leaf];
}

u32 row_writer_thread(struct row_writer *writer, u32 id)
{
	const struct thread *thread = &writer->tables->threads.items[id];

	if (number_row(&writer->threads, id)) {
		u32 *space = thread->space ? u32_map_slot(&writer->spaces, thread->space) : NULL;

		if (space && !*space)
			*space = writer->spaces.count;
		put(writer, ROW_THREAD_PID, (u32)thread->pid);
		put(writer, ROW_THREAD_TID, (u32)thread->tid - (u32)thread->pid);
		put(writer, ROW_THREAD_COMM, row_writer_string(writer, thread->comm));
		put(writer, ROW_THREAD_SPACE, space ? *space : 0);
	}
	return writer->threads.ids.items[id];
}

static void define_mappings(struct row_writer *writer)
{
	size_t kept = 0;

	vec_for_each(id, &writer->unplaced) {
		const struct mapping *mapping = &writer->tables->mappings.items[*id];
		const u32 *space = u32_map_find(&writer->spaces, mapping->space);
		u32 object = writer->objects.ids.items[mapping->object];

		if (!space || !object) {
			writer->unplaced.items[kept++] = *id;
			continue;
		}
		put(writer, ROW_MAPPING_SPACE, *space);
		put(writer, ROW_MAPPING_OBJECT, object);
		put(writer, ROW_MAPPING_START, mapping->start);
		put(writer, ROW_MAPPING_SIZE, mapping->size);
		put(writer, ROW_MAPPING_OFFSET, mapping->file_offset);
	}
	writer->unplaced.count = kept;
}

static void define_late_names(struct row_writer *writer)
{
	size_t kept = 0;

	vec_for_each(id, &writer->unnamed) {
		const struct frame *frame = &writer->tables->frames.items[*id];

		if (!frame->symbol) {
			writer->unnamed.items[kept++] = *id;
			continue;
		}
		put(writer, ROW_LATE_FRAME, writer->frames.ids.items[*id]);
		put(writer, ROW_LATE_SYMBOL, define_symbol(writer, frame));
	}
	writer->unnamed.count = kept;
}

bool row_writer_flush(struct row_writer *writer, struct coder *coder, struct buf *out)
{
	define_mappings(writer);
	define_late_names(writer);

	bool late_names = writer->numbers[ROW_LATE_FRAME].count;

	for (enum row_part part = 0; part < ROW_PARTS; part++) {
		struct buf *bytes = &writer->bytes[part];
		u64_vec *numbers = &writer->numbers[part];

		if (bytes->size)
			part_put_bytes(coder, out, part, bytes->data, bytes->size);
		part_put_numbers(coder, out, part, shapes[part], numbers->items, NULL,
				 numbers->count);
		bytes->size = numbers->count = 0;
	}
	return late_names;
}

void row_writer_release(struct row_writer *writer)
{
	struct id_map *maps[] = { &writer->strings, &writer->objects, &writer->symbols,
				  &writer->frames,  &writer->nodes,   &writer->threads };

	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		vec_release(&maps[i]->ids);
	for (enum row_part part = 0; part < ROW_PARTS; part++) {
		buf_release(&writer->bytes[part]);
		vec_release(&writer->numbers[part]);
	}
	u32_map_release(&writer->spaces);
	vec_release(&writer->unplaced);
	vec_release(&writer->unnamed);
	vec_release(&writer->path);
	*writer = (struct row_writer){ 0 };
}
