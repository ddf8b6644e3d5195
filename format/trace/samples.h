/* The SAMPLES chunk: one batch, a part for each column. */
#pragma once

#include "format/trace/rows.h"
#include "lib/model/batch.h"

/* A column's part has the column's number. */
enum { SAMPLE_PAYLOAD_BYTES = COLUMNS, SAMPLE_PARTS };

/* Appends the parts. The rows that they use gather in `rows`, to be written before them. */
void samples_encode(const struct batch *batch, struct row_writer *rows, struct coder *coder,
		    u64_vec *scratch, struct buf *out);
/* Decodes and checks these columns of `batch->count` samples. False if they are malformed. */
bool samples_decode(const struct parts *parts, const struct row_reader *rows, struct coder *coder,
		    u64 columns, struct batch *batch);
