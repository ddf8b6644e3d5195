#include "format/trace/chunk.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define SYNC 0x6b4335d7 /* d7 35 43 6b */
#define SCAN_STEP (64 * KIB)
/* A size is a claim: memory is taken only as the bytes arrive. */
#define READ_STEP (4 * MIB)

struct file_header {
	char magic[SOURCE_MAGIC_SIZE];
	u32 version, check;
};

_Static_assert(sizeof(struct chunk_header) == 48, "the header has no padding");

static u32 check(const void *data, size_t size)
{
	return XXH3_64bits(data, size);
}

void chunk_put_file_header(struct buf *out)
{
	struct file_header header = { .version = TRACE_VERSION };

	memcpy(header.magic, TRACE_MAGIC, sizeof(header.magic));
	header.check = check(&header, offsetof(struct file_header, check));
	buf_add(out, &header, sizeof(header));
}

size_t chunk_start(struct buf *out)
{
	buf_fill(out, 0, sizeof(struct chunk_header));
	return out->size - sizeof(struct chunk_header);
}

void chunk_finish(struct buf *out, size_t start, struct chunk_header header)
{
	header.sync = SYNC;
	header.size = out->size - start - sizeof(header);
	header.payload_check = check(out->data + start + sizeof(header), header.size);
	header.header_check = check(&header, offsetof(struct chunk_header, header_check));
	memcpy(out->data + start, &header, sizeof(header));
}

/* Makes the window start at `offset`, keeping what it already holds from there on. */
static void move_window(struct chunk_reader *reader, u64 offset)
{
	struct buf *window = &reader->window;
	u64 dropped = offset - reader->window_offset;

	window->size = dropped < window->size ? window->size - dropped : 0;
	if (window->size)
		memmove(window->data, window->data + dropped, window->size);
	reader->window_offset = offset;
}

/*
 * Up to `size` bytes at `offset`; fewer at the end of the input. A pipe is never read further than
 * that, and never from beyond what has been read.
 */
static struct error *fetch(struct chunk_reader *reader, u64 offset, size_t size, struct cursor *out)
{
	struct buf *window = &reader->window;

	move_window(reader, offset);
	while (window->size < size) {
		size_t step = MIN(size - window->size, READ_STEP);
		char *room = buf_reserve(window, step);
		ssize_t got = TEMP_FAILURE_RETRY(
			reader->seekable ? pread(reader->fd, room, step,
						 reader->origin + offset + window->size) :
					   read(reader->fd, room, step));

		if (got < 0)
			return error_errno("cannot read %s", reader->name);
		if (!got)
			break;
		window->size += got;
	}
	*out = cursor_over(window->data, MIN(window->size, size));
	return NULL;
}

static bool take_header(struct cursor in, struct chunk_header *header)
{
	cursor_copy(&in, header, sizeof(*header));
	return header->sync == SYNC && header->kind &&
	       header->header_check == check(header, offsetof(struct chunk_header, header_check));
}

struct error *chunk_reader_open(struct chunk_reader *reader, const struct source *source)
{
	struct file_header header;
	struct chunk_header first;
	struct stat status;
	struct cursor in;

	*reader = (struct chunk_reader){ .name = source->name, .fd = source->fd };
	reader->seekable = fstat(source->fd, &status) == 0 && S_ISREG(status.st_mode);
	if (reader->seekable)
		reader->origin = lseek(source->fd, 0, SEEK_CUR) - SOURCE_MAGIC_SIZE;
	buf_add(&reader->window, source->magic, SOURCE_MAGIC_SIZE);
	TRY(fetch(reader, 0, sizeof(header) + sizeof(first), &in));
	cursor_copy(&in, &header, sizeof(header));
	reader->offset = sizeof(header);

	bool has_magic = memcmp(source->magic, TRACE_MAGIC, SOURCE_MAGIC_SIZE) == 0;

	if (has_magic && in.overrun)
		return error_new("%s is cut short inside its header", source->name);
	if (!has_magic && !take_header(in, &first))
		return error_new("%s is neither a trace nor a perf.data", source->name);
	if (header.check != check(&header, offsetof(struct file_header, check))) {
		reader->skipped = sizeof(header);
		if (take_header(in, &first))
			return NULL;
	}
	if (header.version > TRACE_VERSION)
		return error_hint(error_new("%s has trace format %u, and this trc reads up to %d",
					    source->name, header.version, TRACE_VERSION),
				  "open it with a newer version of trc");
	return NULL;
}

void chunk_reader_release(struct chunk_reader *reader)
{
	buf_release(&reader->window);
}

/* Steps to the next place that looks like the start of a chunk, or near the end of a stretch. */
static struct error *skip_damage(struct chunk_reader *reader)
{
	const u32 sync = SYNC;
	struct cursor in;

	TRY(fetch(reader, reader->offset, SCAN_STEP, &in));

	size_t distance = 1;
	struct chunk_header header;

	for (; distance + sizeof(header) <= cursor_left(&in); distance++) {
		if (memcmp(in.at + distance, &sync, sizeof(sync)) == 0 &&
		    take_header(cursor_over(in.at + distance, sizeof(header)), &header))
			break;
	}
	reader->offset += distance;
	reader->skipped += distance;
	return NULL;
}

struct error *chunk_next(struct chunk_reader *reader, struct chunk *chunk)
{
	struct cursor in;

	for (;;) {
		TRY(fetch(reader, reader->offset, sizeof(chunk->header), &in));
		if (take_header(in, &chunk->header))
			break;
		if (cursor_left(&in) < sizeof(chunk->header)) {
			reader->offset += cursor_left(&in);
			reader->skipped += cursor_left(&in);
			chunk->header = (struct chunk_header){ 0 };
			return NULL;
		}
		TRY(skip_damage(reader));
	}
	if (chunk->header.size > CHUNK_MAX_SIZE)
		return error_new("%s: the chunk at byte %llu claims %u bytes; the limit is %d MiB",
				 reader->name, reader->offset, chunk->header.size,
				 (int)(CHUNK_MAX_SIZE / MIB));
	chunk->offset = reader->offset;
	reader->offset += sizeof(chunk->header) + chunk->header.size;
	if (reader->seekable)
		return NULL;
	return fetch(reader, chunk->offset + sizeof(chunk->header), chunk->header.size, &in);
}

struct error *chunk_load(struct chunk_reader *reader, const struct chunk *chunk,
			 struct cursor *payload)
{
	const struct chunk_header *header = &chunk->header;

	TRY(fetch(reader, chunk->offset + sizeof(*header), header->size, payload));
	if (cursor_left(payload) != header->size ||
	    check(payload->at, header->size) != header->payload_check)
		cursor_fail(payload);
	return NULL;
}
