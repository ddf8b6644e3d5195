#include "lib/clr/nettrace.h"

#include "lib/base/map.h"
#include "lib/clr/layouts.h"

#define PREAMBLE "Nettrace\x14\0\0\0!FastSerialization.1"

enum { TAG_NULL = 1, TAG_BEGIN = 5, TAG_END = 6 };

/* Runtimes write blocks of 100 KiB, and forget their stacks after each 10 MiB of events. */
enum { MAX_TYPE_NAME = 64, MAX_BLOCK = 16 << 20, MAX_STACK_BYTES = 256 << 20 };

/* Which parts of a compressed header differ from those of the event before. */
enum {
	HAS_METADATA_ID = 1 << 0,
	HAS_CAPTURE = 1 << 1,
	HAS_THREAD = 1 << 2,
	HAS_STACK = 1 << 3,
	HAS_ACTIVITY = 1 << 4,
	HAS_RELATED_ACTIVITY = 1 << 5,
	HAS_PAYLOAD_SIZE = 1 << 7,
};

enum { BLOCK_COMPRESSED = 1, GUID_SIZE = 16, FOREIGN_EVENT = UINT32_MAX };

struct nettrace {
	nettrace_visitor *visit;
	void *context;
	struct buf pending; /* an object that has not all arrived */
	u64 position; /* of `pending` in the stream */
	bool ended;
	u64 frequency, start_ns, lost;
	u32 pointer_size; /* 0 before the Trace object */
	struct u32_map event_ids; /* by metadata id */
	struct u32_map sequences; /* each thread's last number */
	struct u64_map stacks; /* by id: offset << 32 | size */
	struct buf stack_bytes;
};

struct blob {
	u32 metadata_id, sequence, stack_id, payload_size;
	u64 thread, capture_thread, ticks;
};

struct nettrace *nettrace_new(nettrace_visitor *visit, void *context)
{
	struct nettrace *stream = NEW(struct nettrace);

	stream->visit = visit;
	stream->context = context;
	return stream;
}

void nettrace_free(struct nettrace *stream)
{
	buf_release(&stream->pending);
	buf_release(&stream->stack_bytes);
	u32_map_release(&stream->event_ids);
	u32_map_release(&stream->sequences);
	u64_map_release(&stream->stacks);
	free(stream);
}

bool nettrace_ended(const struct nettrace *stream)
{
	return stream->ended;
}

u64 nettrace_lost(const struct nettrace *stream)
{
	return stream->lost;
}

static u64 ticks_to_ns(const struct nettrace *stream, u64 ticks)
{
	if (likely(stream->frequency == NS_PER_SEC))
		return ticks;
	return (__uint128_t)ticks * NS_PER_SEC / stream->frequency;
}

static void read_compressed_header(struct cursor *in, struct blob *blob)
{
	u8 has = cursor_u8(in);

	if (has & HAS_METADATA_ID)
		blob->metadata_id = cursor_varint(in);
	if (has & HAS_CAPTURE) {
		blob->sequence += cursor_varint(in);
		blob->capture_thread = cursor_varint(in);
		cursor_varint(in); /* the CPU */
	}
	blob->sequence += blob->metadata_id != 0;
	if (has & HAS_THREAD)
		blob->thread = cursor_varint(in);
	if (has & HAS_STACK)
		blob->stack_id = cursor_varint(in);
	blob->ticks += cursor_varint(in);
	cursor_bytes(in, GUID_SIZE * (!!(has & HAS_ACTIVITY) + !!(has & HAS_RELATED_ACTIVITY)));
	if (has & HAS_PAYLOAD_SIZE)
		blob->payload_size = cursor_varint(in);
}

static void read_plain_header(struct cursor *in, struct blob *blob)
{
	cursor_u32(in); /* the size, which the payload's implies */
	blob->metadata_id = cursor_u32(in) & INT32_MAX;
	blob->sequence = cursor_u32(in);
	blob->thread = cursor_u64(in);
	blob->capture_thread = cursor_u64(in);
	cursor_u32(in); /* the CPU */
	blob->stack_id = cursor_u32(in);
	blob->ticks = cursor_u64(in);
	cursor_bytes(in, 2UL * GUID_SIZE);
	blob->payload_size = cursor_u32(in);
}

static bool define_event(struct nettrace *stream, UNUSED const struct blob *blob,
			 struct cursor payload)
{
	AUTO_RELEASE(buf) struct buf provider = { 0 };
	u32 metadata_id = cursor_u32(&payload);

	clr_take_text(&payload, CLR_MAX_TEXT, &provider);

	u32 id = cursor_u32(&payload);

	*u32_map_slot(&stream->event_ids, metadata_id) =
		strcmp(buf_cstr(&provider), CLR_PROVIDER) == 0 ? id : FOREIGN_EVENT;
	return !payload.overrun;
}

static bool take_event(struct nettrace *stream, const struct blob *blob, struct cursor payload)
{
	const u32 *id = u32_map_find(&stream->event_ids, blob->metadata_id);
	const u64 *stack = u64_map_find(&stream->stacks, blob->stack_id);
	u32 *last = u32_map_slot(&stream->sequences, blob->capture_thread);
	s32 gap = (s32)(blob->sequence - *last - 1);

	if (!id)
		return false;
	/* Numbers that go back are those of a new thread with an old one's id. */
	stream->lost += gap >= 0 ? gap : MAX((s32)(blob->sequence - 1), 0);
	*last = blob->sequence;
	if (*id == FOREIGN_EVENT)
		return true;

	struct nettrace_event event = {
		.id = *id,
		.thread = blob->thread,
		.time_ns = ticks_to_ns(stream, blob->ticks),
		.session_start_ns = stream->start_ns,
		.pointer_size = stream->pointer_size,
		.payload = payload,
		.stack = stack ? cursor_over(stream->stack_bytes.data + (*stack >> 32),
					     (u32)*stack) :
				 cursor_over(NULL, 0),
	};

	stream->visit(stream->context, &event);
	return true;
}

static bool read_blobs(struct nettrace *stream, struct cursor in,
		       bool (*take)(struct nettrace *, const struct blob *, struct cursor))
{
	const u8 *start = in.at;
	u16 header_size = cursor_u16(&in);
	bool compressed = cursor_u16(&in) & BLOCK_COMPRESSED;
	struct blob blob = { 0 };

	cursor_bytes(&in, header_size - 2 * sizeof(u16));
	while (cursor_left(&in)) {
		(compressed ? read_compressed_header : read_plain_header)(&in, &blob);

		struct cursor payload = cursor_slice(&in, blob.payload_size);

		if (in.overrun || !take(stream, &blob, payload))
			return false;
		if (!compressed)
			cursor_bytes(&in, (start - in.at) & 3);
	}
	return !in.overrun;
}

static bool read_events(struct nettrace *stream, struct cursor in)
{
	return read_blobs(stream, in, take_event);
}

static bool read_metadata(struct nettrace *stream, struct cursor in)
{
	return read_blobs(stream, in, define_event);
}

static bool read_stacks(struct nettrace *stream, struct cursor in)
{
	u32 id = cursor_u32(&in);

	for (u32 count = cursor_u32(&in); count; count--, id++) {
		u32 size = cursor_u32(&in);
		const void *stack = cursor_bytes(&in, size);

		if (in.overrun || stream->stack_bytes.size > MAX_STACK_BYTES)
			return false;
		if (size)
			*u64_map_slot(&stream->stacks, id) = stream->stack_bytes.size << 32 | size;
		buf_add(&stream->stack_bytes, stack, size);
	}
	return !in.overrun;
}

/* It has each thread's last number, which shows the events that were dropped at the end. */
static bool read_sequence_point(struct nettrace *stream, struct cursor in)
{
	cursor_u64(&in); /* the time */
	for (u32 count = cursor_u32(&in); count && !in.overrun; count--) {
		u32 *last = u32_map_slot(&stream->sequences, cursor_u64(&in));
		s32 gap = (s32)(cursor_u32(&in) - *last);

		if (gap > 0) {
			stream->lost += gap;
			*last += gap;
		}
	}
	u64_map_release(&stream->stacks);
	stream->stack_bytes.size = 0;
	return !in.overrun;
}

enum { TRACE_SIZE = 48, TRACE_DATE_SIZE = 16 };

static bool read_trace(struct nettrace *stream, struct cursor in)
{
	cursor_bytes(&in, TRACE_DATE_SIZE);

	u64 start = cursor_u64(&in);

	stream->frequency = cursor_u64(&in);
	stream->pointer_size = cursor_u32(&in);
	if (!stream->frequency || (stream->pointer_size != 4 && stream->pointer_size != 8))
		return false;
	stream->start_ns = ticks_to_ns(stream, start);
	return true;
}

static const struct object_type {
	const char *name;
	u32 version; /* the newest that is understood */
	bool (*read)(struct nettrace *stream, struct cursor body);
} object_types[] = {
	{ "Trace", 5, read_trace },
	{ "EventBlock", 2, read_events },
	{ "MetadataBlock", 2, read_metadata },
	{ "StackBlock", 2, read_stacks },
	{ "SPBlock", 2, read_sequence_point },
};

static const struct object_type *find_type(struct cursor name)
{
	for (size_t i = 0; i < ARRAY_SIZE(object_types); i++)
		if (strlen(object_types[i].name) == cursor_left(&name) &&
		    memcmp(object_types[i].name, name.at, cursor_left(&name)) == 0)
			return &object_types[i];
	return NULL;
}

static struct error *malformed(const struct nettrace *stream, const char *what)
{
	return error_new("its event stream has a malformed %s at byte %llu", what,
			 stream->position);
}

/* Reads the object at the cursor. If it has not all arrived, only leaves the cursor overrun. */
static struct error *read_object(struct nettrace *stream, struct cursor *in)
{
	const u8 *start = in->at;
	u8 first = cursor_u8(in);

	if (first == TAG_NULL) {
		stream->ended = true;
		return NULL;
	}

	bool valid = first == TAG_BEGIN && cursor_u8(in) == TAG_BEGIN && cursor_u8(in) == TAG_NULL;

	if (!valid)
		return in->overrun ? NULL : malformed(stream, "object");
	cursor_u32(in); /* the writer's version */

	u32 oldest_reader = cursor_u32(in), name_size = cursor_u32(in);

	if (name_size > MAX_TYPE_NAME)
		return malformed(stream, "object");

	const struct object_type *type = find_type(cursor_slice(in, name_size));

	valid = cursor_u8(in) == TAG_END;
	if (in->overrun)
		return NULL;

	bool is_trace = type && type->read == read_trace;
	u32 size = is_trace ? TRACE_SIZE : cursor_u32(in);

	if (!valid || size > MAX_BLOCK || is_trace == !!stream->pointer_size)
		return malformed(stream, "object");
	if (type && oldest_reader > type->version)
		return error_new("its event stream is of a newer version than trc reads");
	if (!is_trace)
		cursor_bytes(in, -(stream->position + (in->at - start)) & 3);

	struct cursor body = cursor_slice(in, size);

	valid = cursor_u8(in) == TAG_END;
	if (in->overrun || (valid && (!type || type->read(stream, body))))
		return NULL;
	return malformed(stream, type ? type->name : "object");
}

static struct error *read_preamble(struct cursor *in)
{
	size_t size = sizeof(PREAMBLE) - 1;

	if (memcmp(in->at, PREAMBLE, MIN(size, cursor_left(in))) != 0)
		return error_new("its event stream is not in the nettrace format");
	cursor_bytes(in, size);
	return NULL;
}

struct error *nettrace_feed(struct nettrace *stream, const void *data, size_t size)
{
	struct buf *pending = &stream->pending;
	size_t done = 0;

	buf_add(pending, data, size);
	while (done < pending->size && !stream->ended) {
		struct cursor in = cursor_over(pending->data + done, pending->size - done);

		TRY(stream->position ? read_object(stream, &in) : read_preamble(&in));
		if (in.overrun)
			break;

		size_t used = pending->size - done - cursor_left(&in);

		done += used;
		stream->position += used;
	}
	if (stream->ended)
		done = pending->size;
	if (done)
		memmove(pending->data, pending->data + done, pending->size - done);
	pending->size -= done;
	return NULL;
}
