#include "format/trace/samples.h"

static u64 recorded_columns(const struct recording *recording)
{
	u64 columns = 0;

	vec_for_each(event, &recording->events)
		columns |= event->columns;
	return columns;
}

/* Samples of one CPU come at a steady pace even when several CPUs interleave. */
static enum column lane_column(u64 columns)
{
	return columns & BIT(COL_CPU) ? COL_CPU : COL_THREAD;
}

static void translate_ids(struct row_writer *rows, const struct id_map *map,
			  u32 (*define)(struct row_writer *, u32), const u64 *ids, u64 *out,
			  size_t count)
{
	const u32 *known = map->ids.items;

	for (size_t i = 0; i < count; i++)
		out[i] = likely(known[ids[i]]) ? known[ids[i]] : define(rows, ids[i]);
}

static void put_payloads(const struct batch *batch, struct coder *coder, u64 *sizes,
			 struct buf *out)
{
	AUTO_RELEASE(buf) struct buf bytes = { 0 };

	for (size_t i = 0; i < batch->count; i++) {
		struct cursor payload = batch_payload(batch, i);

		sizes[i] = cursor_left(&payload);
		buf_add(&bytes, payload.at, sizes[i]);
	}
	if (bytes.size)
		part_put_bytes(coder, out, SAMPLE_PAYLOAD_BYTES, bytes.data, bytes.size);
}

void samples_encode(const struct batch *batch, struct row_writer *rows, struct coder *coder,
		    u64_vec *scratch, struct buf *out)
{
	u64 columns = recorded_columns(batch->recording);
	size_t count = batch->count;

	vec_reserve(scratch, 2 * count);

	u64 *threads = scratch->items, *stored = threads + count;
	const u64 *lanes = lane_column(columns) == COL_CPU ? batch->columns[COL_CPU] : threads;

	row_writer_sync(rows, batch->tables);
	translate_ids(rows, &rows->threads, row_writer_thread, batch->columns[COL_THREAD], threads,
		      count);
	for (enum column column = 0; column < COLUMNS; column++) {
		const u64 *given = batch->columns[column], *values = stored;
		enum shape shape = SHAPE_PLAIN;

		if (!(columns & BIT(column)))
			continue;
		if (column == COL_THREAD) {
			values = threads;
		} else if (column == COL_STACK) {
			translate_ids(rows, &rows->nodes, row_writer_node, given, stored, count);
			shape = SHAPE_IDS;
		} else if (column == COL_DATA) {
			translate_ids(rows, &rows->frames, row_writer_frame, given, stored, count);
		} else if (column == COL_CGROUP) {
			translate_ids(rows, &rows->strings, row_writer_string, given, stored,
				      count);
		} else if (column == COL_PAYLOAD) {
			put_payloads(batch, coder, stored, out);
		} else {
			values = given;
			if (BIT(column) &
			    (BIT(COL_TIME) | BIT(COL_PERIOD) | BIT(COL_ADDR) | BIT(COL_PHYS_ADDR)))
				shape = part_choose_shape(values, lanes, count);
		}
		part_put_numbers(coder, out, column, shape, values, lanes, count);
	}
}

static bool all_below(const u64 *values, size_t count, u64 limit)
{
	u64 too_high = 0;

	/* The top bit shows a borrow, or a value that is itself huge; this form vectorizes. */
	for (size_t i = 0; i < count; i++)
		too_high |= (limit - 1 - values[i]) | values[i];
	return !(too_high >> 63);
}

static bool place_payloads(const struct parts *parts, struct coder *coder, struct batch *batch)
{
	u64 *places = batch->columns[COL_PAYLOAD], offset = 0;

	if (!all_below(places, batch->count, PART_MAX_BYTES) ||
	    !part_get_bytes(coder, parts, SAMPLE_PAYLOAD_BYTES, &batch->payloads))
		return false;
	for (size_t i = 0; i < batch->count; i++) {
		u64 size = places[i];

		places[i] |= offset << 32;
		offset += size;
	}
	return offset == batch->payloads.size;
}

static bool decode_column(const struct parts *parts, const struct row_reader *rows,
			  struct coder *coder, enum column column, struct batch *batch)
{
	const struct tables *tables = &rows->tables;
	enum column lane = lane_column(parts->present);
	u64 *values = batch->columns[column];
	size_t count = batch->count;

	if (!part_get_numbers(coder, parts, column,
			      BIT(column) & (BIT(COL_CPU) | BIT(COL_THREAD)) ? NULL :
									       batch->columns[lane],
			      values, count))
		return false;
	switch (column) {
	case COL_EVENT:
		return all_below(values, count, batch->recording->events.count);
	case COL_THREAD:
		return all_below(values, count, tables->threads.count);
	case COL_STACK:
		return all_below(values, count, tables->nodes.count);
	case COL_DATA:
		return all_below(values, count, tables->frames.count);
	case COL_CGROUP:
		if (!all_below(values, count, rows->strings.count))
			return false;
		for (size_t i = 0; i < count; i++)
			values[i] = rows->strings.items[values[i]];
		return true;
	case COL_PAYLOAD:
		return place_payloads(parts, coder, batch);
	default:
		return true;
	}
}

bool samples_decode(const struct parts *parts, const struct row_reader *rows, struct coder *coder,
		    u64 columns, struct batch *batch)
{
	enum column lane = lane_column(parts->present);

	for (enum column column = 0; column < COLUMNS; column++) {
		if (columns & BIT(column) && part_has_lanes(parts, column))
			columns |= BIT(lane);
	}
	batch_add_columns(batch, columns);
	/* A column that no chunk has had yet is still all zeros. */
	batch->blank &= ~(parts->present | COLUMNS_ALWAYS);
	columns &= ~batch->blank;
	if (columns & BIT(lane) && !decode_column(parts, rows, coder, lane, batch))
		return false;
	for (enum column column = 0; column < COLUMNS; column++) {
		if (column != lane && columns & BIT(column) &&
		    !decode_column(parts, rows, coder, column, batch))
			return false;
	}
	return true;
}
