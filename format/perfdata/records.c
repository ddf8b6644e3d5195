#include "format/perfdata/records.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/mapped.h"

/* Small enough to stay in the cache between the read and the decoding. */
#define BLOCK_CAPACITY (256 * KIB)
#define WINDOW_SIZE (2 * MIB)
#define MAX_RECORD_SIZE (64 * KIB)

static void drop_block(void *owner)
{
	struct block *block = owner;

	if (--block->references)
		return;
	if (block->mapped) {
		mapped_close(block->data, block->size);
		free(block);
		return;
	}
	block->next_spare = *block->spare;
	*block->spare = block;
}

void spare_blocks_release(struct block **spare)
{
	while (*spare) {
		struct block *block = *spare;

		*spare = block->next_spare;
		free(block);
	}
}

void record_stream_release(struct record_stream *stream)
{
	if (stream->block)
		drop_block(stream->block);
	ZSTD_freeDStream(stream->inflater);
}

/* Moves the bytes that have not been taken to the start of another block. */
static void renew_block(struct record_stream *stream)
{
	struct block *block = *stream->spare;
	size_t left = record_stream_left(stream);

	if (block)
		*stream->spare = block->next_spare;
	else
		block = xmalloc(sizeof(*block) + BLOCK_CAPACITY);
	*block = (struct block){
		.spare = stream->spare, .references = 1, .size = left, .data = (u8 *)(block + 1)
	};
	if (stream->block) {
		memcpy(block->data, stream->block->data + stream->at, left);
		drop_block(stream->block);
	}
	stream->block = block;
	stream->at = 0;
}

static size_t make_room(struct record_stream *stream)
{
	if (!stream->block || stream->block->mapped ||
	    stream->block->size > BLOCK_CAPACITY - MAX_RECORD_SIZE / 4)
		renew_block(stream);
	return BLOCK_CAPACITY - stream->block->size;
}

/* Most of a file with stack dumps is never looked at, so a window costs far less than a copy. */
static bool map_window(struct record_stream *stream)
{
	u64 position = lseek(stream->fd, 0, SEEK_CUR),
	    start = position - record_stream_left(stream);
	size_t size = position - start + WINDOW_SIZE;

	if (stream->unread < WINDOW_SIZE || position + WINDOW_SIZE > stream->mappable_end)
		return false;

	u8 *data = mapped_open(stream->fd, start, size, MAP_POPULATE);

	if (!data)
		return false;
	if (stream->block)
		drop_block(stream->block);
	stream->block = NEW(struct block);
	*stream->block =
		(struct block){ .references = 1, .size = size, .data = data, .mapped = true };
	stream->at = 0;
	stream->unread -= WINDOW_SIZE;
	lseek(stream->fd, WINDOW_SIZE, SEEK_CUR);
	return true;
}

struct error *record_stream_fill(struct record_stream *stream, bool *ended)
{
	*ended = false;
	if (stream->mappable_end && map_window(stream))
		return NULL;

	size_t room = MIN((u64)make_room(stream), stream->unread);
	ssize_t got = TEMP_FAILURE_RETRY(
		read(stream->fd, stream->block->data + stream->block->size, room));

	if (got < 0)
		return error_errno("cannot read");
	stream->block->size += got;
	stream->unread -= got;
	*ended = !got;
	return NULL;
}

struct error *record_stream_inflate(struct record_stream *stream, ZSTD_inBuffer *in, bool *ended)
{
	size_t room = make_room(stream);
	ZSTD_outBuffer out = { stream->block->data + stream->block->size, room, 0 };

	if (!stream->inflater)
		stream->inflater = ZSTD_createDStream();

	size_t result = ZSTD_decompressStream(stream->inflater, &out, in);

	if (ZSTD_isError(result))
		return error_new("its compressed data is damaged (%s)", ZSTD_getErrorName(result));
	stream->block->size += out.pos;
	*ended = in->pos == in->size && out.pos < out.size;
	return NULL;
}

/* The header at `at`, with a size of 0 unless the whole record is there. */
static struct perf_event_header header_at(const struct block *block, size_t at, bool *impossible)
{
	struct perf_event_header header = { 0 };

	if (block->size - at < sizeof(header))
		return header;
	memcpy(&header, block->data + at, sizeof(header));
	*impossible =
		header.size < sizeof(header) || (header.type < PERFDATA_ATTR && header.size % 8);
	if (*impossible || header.size > block->size - at)
		header.size = 0;
	return header;
}

struct error *record_stream_take(struct record_stream *stream, struct records *run,
				 struct cursor *own)
{
	bool impossible = false;

	*run = (struct records){ 0 };
	*own = cursor_over(NULL, 0);
	if (!stream->block)
		return NULL;

	struct perf_event_header header = header_at(stream->block, stream->at, &impossible);

	if (!header.size)
		return impossible ? error_new("a record has an impossible size") : NULL;
	if (header.type >= PERFDATA_ATTR) {
		*own = cursor_over(stream->block->data + stream->at, header.size);
		stream->at += header.size;
		return NULL;
	}
	struct block *block = stream->block;
	size_t start = stream->at, at = start;

	while (header.size && header.type < PERFDATA_ATTR) {
		at += header.size;
		header = header_at(block, at, &impossible);
	}
	stream->at = at;
	/* perf does not pad all of its own records, and the decoder reads the kernel's in place. */
	if (start % 8) {
		void *copy = xmemdup(block->data + start, at - start);

		*run = (struct records){ copy, at - start, free, copy };
		return NULL;
	}
	block->references++;
	*run = (struct records){ block->data + start, at - start, drop_block, block };
	return NULL;
}

struct error *record_stream_skip(struct record_stream *stream, u64 size, struct buf *out, bool *cut)
{
	for (*cut = false; !*cut;) {
		size_t step = MIN(size, (u64)record_stream_left(stream));

		if (out)
			buf_add(out, stream->block->data + stream->at, step);
		stream->at += step;
		size -= step;
		if (!size)
			break;
		*cut = stream->fd < 0;
		if (!*cut)
			TRY(record_stream_fill(stream, cut));
	}
	return NULL;
}
