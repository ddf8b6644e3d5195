/* Samples in columns, and the interface that carries them from any source to any command. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/error.h"
#include "lib/model/recording.h"
#include "lib/model/tables.h"

/* These numbers are stored in traces. */
enum column {
	COL_TIME, /* ns */
	COL_EVENT, /* index into the recording's events */
	COL_THREAD,
	COL_CPU,
	COL_PERIOD,
	COL_STACK, /* its leaf is the sampled instruction; without call chains it has one frame */
	COL_MODE, /* PERF_RECORD_MISC_KERNEL, _USER and so on */
	COL_ADDR,
	COL_DATA, /* the FRAME_DATA frame that COL_ADDR lies in, or 0 */
	COL_DATA_SRC,
	COL_WEIGHT, /* the kernel's word: see `weight_struct` in struct event */
	COL_TRANSACTION,
	COL_PHYS_ADDR,
	COL_DATA_PAGE_SIZE,
	COL_CODE_PAGE_SIZE,
	COL_ID, /* the kernel's id of the event */
	COL_CGROUP, /* the path, as a string id */
	COL_UID,
	COL_GID,
	COL_PAYLOAD, /* see batch_payload() */
	COLUMNS
};

/* Sets of columns are masks of BIT(column). Every event has these. */
#define COLUMNS_ALWAYS \
	(BIT(COL_EVENT) | BIT(COL_THREAD) | BIT(COL_PERIOD) | BIT(COL_STACK) | BIT(COL_MODE))
/* Every event that trc records has these; one from a perf.data may lack time or cpu. */
#define COLUMNS_BASIC (COLUMNS_ALWAYS | BIT(COL_TIME) | BIT(COL_CPU))
#define COLUMNS_ALL (BIT(COLUMNS) - 1)

enum { BATCH_MAX_SAMPLES = 65536 };

/*
 * A run of samples, in time order but for the rare one that reached the recorder late. Ids are
 * valid in `tables`. A value is 0 where the sample's event does not have the column.
 */
struct batch {
	struct recording *recording;
	struct tables *tables;
	size_t count;
	u64 *columns[COLUMNS]; /* never NULL for one that the sink asked for */
	u64 blank; /* columns that no event has: all zeros, and best left untouched */
	struct buf payloads;
};

/* Gives the batch these columns, zeroed, where it lacks them. */
void batch_add_columns(struct batch *batch, u64 columns);
void batch_release(struct batch *batch);
/* Keeps the samples whose byte in `keep` is not 0. */
void batch_keep(struct batch *batch, const u8 *keep);

/* Copies a payload into the batch and returns the value for COL_PAYLOAD. */
static inline u64 batch_add_payload(struct batch *batch, const void *data, u32 size)
{
	buf_add(&batch->payloads, data, size);
	return (batch->payloads.size - size) << 32 | size;
}

static inline struct cursor batch_payload(const struct batch *batch, size_t sample)
{
	u64 place = batch->columns[COL_PAYLOAD][sample];

	return (u32)place ? cursor_over(batch->payloads.data + (place >> 32), (u32)place) :
			    cursor_over(NULL, 0);
}

/* Receives a source's samples. Embed it in the receiver. One thread calls it at a time. */
struct sink {
	u64 columns; /* those that it reads: a source need not decode the others */
	/* Optional. The events are known, but for those that a runtime announces later. */
	struct error *(*begin)(struct sink *sink, struct recording *recording);
	/* May drop samples from the batch. Keeps no pointer into it. */
	struct error *(*batch)(struct sink *sink, struct batch *batch);
	/* Optional. The last use of these tables and their ids; follows the last batch too. */
	struct error *(*end_segment)(struct sink *sink, struct tables *tables);
};

static inline MUST_USE struct error *sink_begin(struct sink *sink, struct recording *recording)
{
	return sink->begin ? sink->begin(sink, recording) : NULL;
}

static inline MUST_USE struct error *sink_end_segment(struct sink *sink, struct tables *tables)
{
	return sink->end_segment ? sink->end_segment(sink, tables) : NULL;
}
