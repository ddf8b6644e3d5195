#include "lib/capture/decoder.h"

#include "lib/capture/order.h"
#include "lib/capture/resolver.h"

/* In place of a source: the entry points to a wire record. */
#define SOURCE_WIRE UINT32_MAX
/* A wire record follows the header and the id of the sample that carries it. */
#define WIRE_OFFSET (sizeof(struct perf_event_header) + sizeof(u64))
#define PREFETCH_DISTANCE 6

struct decoder {
	struct order order;
	struct field_place id_place;
	u64 pushed_ns;
	/* Records made in user space, gathered into one block. */
	struct buf own_records;
	ordered_vec own_entries;
	struct resolver resolver;
};

struct decoder *decoder_new(struct recording *recording, struct sink *sink,
			    const struct decoder_options *options)
{
	struct decoder *decoder = NEW(struct decoder);

	resolver_init(&decoder->resolver, recording, sink, options);
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	order_release(&decoder->order);
	buf_release(&decoder->own_records);
	vec_release(&decoder->own_entries);
	resolver_release(&decoder->resolver);
	free(decoder);
}

u32 decoder_add_stream(struct decoder *decoder, const struct stream *stream)
{
	struct stream_state state = { .stream = *stream,
				      .time_place = sample_time_place(&stream->attr),
				      .sample = { .pid = -1, .tid = -1 } };

	/* All streams keep their ids in one place, but some have only samples. */
	if (!decoder->id_place.from_end &&
	    (!decoder->id_place.in_sample || stream->attr.sample_id_all))
		decoder->id_place = sample_id_place(&stream->attr);
	return vec_push(&decoder->resolver.streams, state);
}

void decoder_add_id_on_cpu(struct decoder *decoder, u32 stream, u64 id, int cpu)
{
	struct resolver *resolver = &decoder->resolver;

	*u32_map_slot(&resolver->source_by_id, id) =
		vec_push(&resolver->sources, (struct source_id){ id, stream, cpu });
}

void decoder_add_identity(struct decoder *decoder, const char *path,
			  const struct identity *identity)
{
	sideband_add_identity(&decoder->resolver.sideband, path, identity);
}

void decoder_add_cgroup(struct decoder *decoder, u64 id, const char *path)
{
	sideband_add_cgroup(&decoder->resolver.sideband, id, path);
}

static void start_own_record(struct decoder *decoder, u64 time_ns, u32 source)
{
	vec_push(&decoder->own_entries,
		 (struct ordered){ time_ns, decoder->own_records.size, source });
}

void decoder_add_thread(struct decoder *decoder, u64 time_ns, s32 pid, s32 tid, const char *comm)
{
	start_own_record(decoder, time_ns, 0);
	sideband_write_comm(&decoder->own_records, pid, tid, comm);
}

void decoder_add_mapping(struct decoder *decoder, const struct mapped_file *mapped)
{
	size_t start = decoder->own_records.size;

	start_own_record(decoder, mapped->time_ns, 0);
	sideband_write_mapping(&decoder->own_records, mapped);
	sideband_prepare(&decoder->resolver.sideband,
			 (const void *)(decoder->own_records.data + start), mapped->time_ns);
}

void decoder_push_wire(struct decoder *decoder, const struct wire_head *record)
{
	size_t size = sizeof(record->size) + record->size;

	if (record->kind == WIRE_STACK) {
		snapshots_add(decoder->resolver.snapshots, record);
		return;
	}
	start_own_record(decoder, record->time_ns, SOURCE_WIRE);
	buf_add(&decoder->own_records, record, size);
	buf_fill(&decoder->own_records, 0, -size & 7);
}

static struct error *index_wire(struct decoder *decoder, const struct perf_event_header *record,
				size_t offset, ordered_vec *entries)
{
	const struct wire_head *wire = (const void *)((const u8 *)record + WIRE_OFFSET);

	if (record->size < WIRE_OFFSET + sizeof(*wire) ||
	    record->size < WIRE_OFFSET + sizeof(wire->size) + wire->size)
		return error_new("a record from one of trc's BPF programs ends early");
	if (wire->kind == WIRE_STACK)
		snapshots_add(decoder->resolver.snapshots, wire);
	else
		vec_push(entries,
			 (struct ordered){ wire->time_ns, offset + WIRE_OFFSET, SOURCE_WIRE });
	return NULL;
}

/* Lists each record's time and source. */
static struct error *index_records(struct decoder *decoder, const struct records *records,
				   ordered_vec *entries)
{
	struct resolver *resolver = &decoder->resolver;
	struct cursor in = cursor_over(records->data, records->size);
	u64 time_ns = decoder->pushed_ns, known_id = 0;
	u32 source = 0;

	decoder->pushed_ns = 0;
	if (!resolver->streams.count && records->size)
		return error_new("there are records, but no events");
	while (cursor_left(&in)) {
		const struct perf_event_header *record = (const void *)in.at;
		size_t offset = in.at - (const u8 *)records->data;

		if (cursor_left(&in) < sizeof(*record) || record->size < sizeof(*record) ||
		    record->size % 8 || !cursor_bytes(&in, record->size))
			return error_new("a record has an impossible size");

		u64 id = record_field(record, decoder->id_place, 0);

		if (id != known_id) {
			const u32 *found = u32_map_find(&resolver->source_by_id, id);

			source = found ? *found : 0;
			known_id = id;
		}

		const struct stream_state *state =
			&resolver->streams.items[resolver->sources.items[source].stream];

		if (record->type == PERF_RECORD_SAMPLE && state->stream.event == STREAM_WIRE) {
			TRY(index_wire(decoder, record, offset, entries));
			continue;
		}
		if (record->type == PERF_RECORD_SAMPLE && !source && resolver->streams.count > 1) {
			recording_note(resolver->recording,
				       "samples of an unknown event were skipped");
			continue;
		}
		time_ns = record_field(record, state->time_place, time_ns);
		if (time_ns == UINT64_MAX)
			time_ns = 0;
		decoder->pushed_ns = MAX(decoder->pushed_ns, time_ns);
		vec_push(entries, (struct ordered){ time_ns, offset, source });
		if (record->type != PERF_RECORD_SAMPLE && record->type < RECORD_TYPES) {
			resolver->recording->records[record->type]++;
			sideband_prepare(&resolver->sideband, record, time_ns);
		}
	}
	return NULL;
}

static void queue_own_records(struct decoder *decoder)
{
	if (!decoder->own_entries.count)
		return;

	char *data = buf_take(&decoder->own_records);

	order_add(&decoder->order,
		  &(struct order_block){ (const u8 *)data, decoder->own_entries, free, data, 0 });
	decoder->own_entries = (ordered_vec){ 0 };
}

struct error *decoder_push(struct decoder *decoder, const struct records *records)
{
	struct order_block block = { .data = records->data,
				     .release = records->release,
				     .owner = records->owner };
	struct error *error = index_records(decoder, records, &block.entries);

	order_add(&decoder->order, &block);
	return error;
}

u64 decoder_pushed_ns(const struct decoder *decoder)
{
	return decoder->pushed_ns;
}

static struct error *take_stretch(struct resolver *resolver, struct order_run *stretch)
{
	for (const struct ordered *entry = stretch->at; entry < stretch->end; entry++) {
		const void *record = stretch->block->data + entry->offset;

		if (stretch->end - entry > PREFETCH_DISTANCE &&
		    entry[PREFETCH_DISTANCE].source != SOURCE_WIRE)
			resolver_prefetch(resolver,
					  (const void *)(stretch->block->data +
							 entry[PREFETCH_DISTANCE].offset),
					  entry[PREFETCH_DISTANCE].source);

		struct error *error =
			entry->source == SOURCE_WIRE ?
				resolver_take_wire(resolver, record) :
				resolver_take(resolver, record, entry->source, entry->time_ns);

		if (unlikely(error)) {
			stretch->end = entry + 1;
			return error;
		}
	}
	return NULL;
}

struct error *decoder_advance(struct decoder *decoder, u64 time_ns)
{
	struct order_run stretch;

	queue_own_records(decoder);
	jits_poll(decoder->resolver.interner.jits);
	while (order_peek(&decoder->order, time_ns, &stretch)) {
		struct error *error = take_stretch(&decoder->resolver, &stretch);

		order_pop(&decoder->order, &stretch);
		TRY(error);
		if (!decoder->resolver.backlog.samples.count)
			order_reclaim(&decoder->order);
	}
	TRY(resolver_catch_up(&decoder->resolver));
	order_reclaim(&decoder->order);
	snapshots_expire(decoder->resolver.snapshots, time_ns);
	return NULL;
}

struct error *decoder_flush(struct decoder *decoder)
{
	return resolver_flush(&decoder->resolver);
}

struct error *decoder_finish(struct decoder *decoder)
{
	TRY(decoder_advance(decoder, UINT64_MAX));
	return resolver_end_segment(&decoder->resolver);
}

u64 decoder_duplicates(const struct decoder *decoder, u32 event)
{
	u64 sum = 0;

	vec_for_each(state, &decoder->resolver.streams) {
		if (state->stream.event == (int)event)
			sum += state->duplicates;
	}
	return sum;
}
