/* The SAMPLES chunk: one batch, a part for each column. */
#pragma once

#include "format/trace/rows.h"
#include "lib/base/spread.h"
#include "lib/model/batch.h"

/* A column's part has the column's number. */
enum { SAMPLE_PAYLOAD_BYTES = COLUMNS, SAMPLE_PARTS };

/* Compresses a batch's columns, several at a time on a large machine. A zeroed one is ready. */
struct sample_encoder {
	struct coder coders[SPREAD_MAX_THREADS];
	u64_vec translated[COLUMNS];
	struct buf payloads, parts[SAMPLE_PARTS];
};

void sample_encoder_release(struct sample_encoder *encoder);
/* Fills `parts`. The rows that they use gather in `rows`, to be written before them. */
void samples_encode(struct sample_encoder *encoder, const struct batch *batch,
		    struct row_writer *rows, int level);
/* Decodes and checks these columns of `batch->count` samples. False if they are malformed. */
bool samples_decode(const struct parts *parts, const struct row_reader *rows, struct coder *coder,
		    u64 columns, struct batch *batch);
