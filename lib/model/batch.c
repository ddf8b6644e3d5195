#include "lib/model/batch.h"

void batch_add_columns(struct batch *batch, u64 columns)
{
	for (int column = 0; column < COLUMNS; column++) {
		if (columns & BIT(column) && !batch->columns[column])
			batch->columns[column] = xcalloc(BATCH_MAX_SAMPLES, sizeof(u64));
	}
}

void batch_release(struct batch *batch)
{
	for (int column = 0; column < COLUMNS; column++)
		free(MOVE(batch->columns[column]));
	buf_release(&batch->payloads);
	batch->count = 0;
}

void batch_keep(struct batch *batch, const u8 *keep)
{
	const u8 *dropped = memchr(keep, 0, batch->count);

	if (!dropped)
		return;

	size_t first = dropped - keep, count = batch->count, kept = first;
	AUTO_FREE u32 *from = xmalloc(count * sizeof(*from));

	for (size_t i = first; i < count; i++) {
		from[kept] = i;
		kept += keep[i] != 0;
	}
	for (int column = 0; column < COLUMNS; column++) {
		u64 *values = batch->blank & BIT(column) ? NULL : batch->columns[column];

		for (size_t i = first; values && i < kept; i++)
			values[i] = values[from[i]];
	}
	batch->count = kept;
}
