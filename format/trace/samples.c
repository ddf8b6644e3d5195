#include "format/trace/samples.h"

#include <stdatomic.h>

/* A smaller batch is compressed sooner than threads start. */
#define MIN_SHARED_SAMPLES 8192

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

void sample_encoder_release(struct sample_encoder *encoder)
{
	for (size_t i = 0; i < SPREAD_MAX_THREADS; i++)
		coder_release(&encoder->coders[i]);
	for (size_t i = 0; i < COLUMNS; i++)
		vec_release(&encoder->translated[i]);
	for (size_t i = 0; i < SAMPLE_PARTS; i++)
		buf_release(&encoder->parts[i]);
	buf_release(&encoder->payloads);
}

/* One batch on its way into parts. */
struct encoding {
	struct sample_encoder *encoder;
	const u64 *values[COLUMNS], *lanes; /* as they are stored; NULL for a column that is not */
	size_t count;
	int level;
	atomic_int next_part;
};

static u64 *translation(struct encoding *encoding, enum column column)
{
	u64_vec *translated = &encoding->encoder->translated[column];

	vec_reserve(translated, encoding->count);
	encoding->values[column] = translated->items;
	return translated->items;
}

static void translate_ids(struct encoding *encoding, enum column column, struct row_writer *rows,
			  const struct id_map *map, u32 (*define)(struct row_writer *, u32))
{
	const u64 *ids = encoding->values[column];
	const u32 *known = map->ids.items;
	u64 *out = ids ? translation(encoding, column) : NULL;

	for (size_t i = 0, count = ids ? encoding->count : 0; i < count; i++)
		out[i] = likely(known[ids[i]]) ? known[ids[i]] : define(rows, ids[i]);
}

static void gather_payloads(struct encoding *encoding, const struct batch *batch)
{
	u64 *sizes = translation(encoding, COL_PAYLOAD);

	for (size_t i = 0; i < batch->count; i++) {
		struct cursor payload = batch_payload(batch, i);

		sizes[i] = cursor_left(&payload);
		buf_add(&encoding->encoder->payloads, payload.at, sizes[i]);
	}
}

static enum shape column_shape(const struct encoding *encoding, enum column column)
{
	if (BIT(column) & (BIT(COL_TIME) | BIT(COL_PERIOD) | BIT(COL_ADDR) | BIT(COL_PHYS_ADDR)))
		return part_choose_shape(encoding->values[column], encoding->lanes,
					 encoding->count);
	return column == COL_STACK ? SHAPE_IDS : SHAPE_PLAIN;
}

static void encode_parts(void *context, size_t thread)
{
	struct encoding *encoding = context;
	struct sample_encoder *encoder = encoding->encoder;
	struct coder *coder = &encoder->coders[thread];

	for (int part; (part = encoding->next_part++) < SAMPLE_PARTS;) {
		struct buf *out = &encoder->parts[part];

		out->size = 0;
		/* These numbers are mostly noise, in which a search for matches only does harm. */
		coder->level = part < COLUMNS ? MAX(encoding->level - 2, 1) : encoding->level;
		if (part < COLUMNS && encoding->values[part])
			part_put_numbers(coder, out, part, column_shape(encoding, part),
					 encoding->values[part], encoding->lanes, encoding->count);
		else if (part == SAMPLE_PAYLOAD_BYTES && encoder->payloads.size)
			part_put_bytes(coder, out, part, encoder->payloads.data,
				       encoder->payloads.size);
	}
}

void samples_encode(struct sample_encoder *encoder, const struct batch *batch,
		    struct row_writer *rows, int level)
{
	struct encoding encoding = { .encoder = encoder, .count = batch->count, .level = level };
	u64 columns = recorded_columns(batch->recording);
	size_t threads = batch->count >= MIN_SHARED_SAMPLES ? spread_threads() : 1;

	for (enum column column = 0; column < COLUMNS; column++)
		encoding.values[column] = columns & BIT(column) ? batch->columns[column] : NULL;
	row_writer_sync(rows, batch->tables);
	translate_ids(&encoding, COL_THREAD, rows, &rows->threads, row_writer_thread);
	translate_ids(&encoding, COL_STACK, rows, &rows->nodes, row_writer_node);
	translate_ids(&encoding, COL_DATA, rows, &rows->frames, row_writer_frame);
	translate_ids(&encoding, COL_CGROUP, rows, &rows->strings, row_writer_string);
	encoder->payloads.size = 0;
	if (columns & BIT(COL_PAYLOAD))
		gather_payloads(&encoding, batch);
	encoding.lanes = encoding.values[lane_column(columns)];
	spread(encode_parts, &encoding, threads);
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
