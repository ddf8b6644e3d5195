/* The TABLES chunk: new rows of a segment's tables, a part for each of their fields. */
#pragma once

#include "format/trace/parts.h"
#include "lib/model/tables.h"

enum { TABLE_MAX_ROWS = 4 * MIB };

enum row_part {
	ROW_STRINGS, /* bytes */
	ROW_OBJECTS, /* bytes */
	ROW_SYMBOL_OBJECT,
	ROW_SYMBOL_START,
	ROW_SYMBOL_SIZE,
	ROW_SYMBOL_NAMES, /* bytes */
	ROW_FRAME_SYMBOL,
	ROW_FRAME_KIND,
	ROW_FRAME_OFFSET, /* of the frames with a symbol: from its start */
	ROW_UNNAMED_OBJECT, /* of the others */
	ROW_UNNAMED_OFFSET,
	ROW_NODE_PARENT,
	ROW_NODE_FRAME,
	ROW_THREAD_PID,
	ROW_THREAD_TID, /* less the pid */
	ROW_THREAD_COMM,
	ROW_THREAD_SPACE,
	ROW_MAPPING_SPACE,
	ROW_MAPPING_OBJECT,
	ROW_MAPPING_START,
	ROW_MAPPING_SIZE,
	ROW_MAPPING_OFFSET,
	ROW_LATE_FRAME,
	ROW_LATE_SYMBOL,
	ROW_PARTS
};

/* A row's id in the file, by its id in the source's tables; 0 while it is not in the file. */
struct id_map {
	u32_vec ids;
	u32 count;
};

/* Numbers the rows in the order of their first use, and gathers those that are new. */
struct row_writer {
	const struct tables *tables;
	struct id_map strings, objects, symbols, frames, nodes, threads;
	struct u32_map spaces;
	u32_vec unplaced; /* mappings that no written sample has needed yet */
	size_t mappings_seen;
	u32_vec unnamed; /* JIT frames that were written without a symbol */
	u32_vec path; /* scratch */
	struct buf bytes[ROW_PARTS];
	u64_vec numbers[ROW_PARTS];
};

/* Follows the tables as they grow. Call it before each run of the calls below. */
void row_writer_sync(struct row_writer *writer, const struct tables *tables);
u32 row_writer_string(struct row_writer *writer, u32 string);
u32 row_writer_frame(struct row_writer *writer, u32 id);
u32 row_writer_node(struct row_writer *writer, u32 leaf);
u32 row_writer_thread(struct row_writer *writer, u32 id);
/* Appends the parts for the new rows, if any. Returns whether some name frames written earlier. */
bool row_writer_flush(struct row_writer *writer, struct coder *coder, struct buf *out);
/* Leaves it empty, as for a new segment. */
void row_writer_release(struct row_writer *writer);

struct row_reader {
	struct tables tables;
	u32_vec strings; /* the tables' id for each of the file's */
	u32_vec symbol_objects;
	VEC(u16) depths; /* by node */
	size_t text_size;
	struct buf bytes;
	u64_vec numbers[5];
};

void row_reader_init(struct row_reader *reader);
void row_reader_release(struct row_reader *reader);
/* False if the parts are malformed. The tables then hold only sound rows, but not all of them. */
bool row_reader_load(struct row_reader *reader, struct coder *coder, const struct parts *parts);
