#include "format/trace/reader.h"

#include "format/trace/chunk.h"
#include "format/trace/samples.h"
#include "format/trace/summary.h"

/* From a file, chunks are listed ahead as far as the end of the segment, or this many. */
#define MAX_LOOKAHEAD (256 * KIB)

struct reader {
	const struct source *source;
	struct recording *recording;
	struct chunk_reader chunks;
	struct coder coder;
	struct buf summary;
	struct row_reader rows;
	struct batch batch;
	struct tally seen;
	u64_vec given; /* samples, by event */
	VEC(struct chunk) ahead;
	u32 segment, next_sequence;
	bool begun, ended, skipped_by_time;
	bool tables_used; /* the sink has seen this segment */
	u64 broken_at; /* where this segment's tables stop being known; UINT64_MAX if nowhere */
	u64 damaged_chunks, missing_samples, first_damage;
};

static void note_damage(struct reader *reader, const struct chunk *chunk)
{
	if (!reader->damaged_chunks++ || chunk->offset < reader->first_damage)
		reader->first_damage = chunk->offset;
}

static void break_tables(struct reader *reader, u64 offset)
{
	reader->broken_at = MIN(reader->broken_at, offset);
}

/* *sound is false if the chunk is damaged. */
static struct error *open_parts(struct reader *reader, const struct chunk *chunk, u32 known,
				struct parts *parts, bool *sound)
{
	struct cursor payload;

	TRY(chunk_load(&reader->chunks, chunk, &payload));
	TRY(error_wrap(parts_index(&payload, known, parts), "%s", reader->source->name));
	*sound = !payload.overrun;
	return NULL;
}

static struct error *read_summary(struct reader *reader, const struct chunk *chunk)
{
	struct parts parts;
	bool sound;

	TRY(open_parts(reader, chunk, SUMMARY_PARTS, &parts, &sound));
	if (sound && part_get_bytes(&reader->coder, &parts, 0, &reader->summary)) {
		struct cursor in = cursor_over(reader->summary.data, reader->summary.size);

		if (chunk->header.kind == CHUNK_HEADER ?
			    header_decode(in, reader->recording) :
			    counts_decode(in, &reader->seen, reader->recording))
			return NULL;
	}
	note_damage(reader, chunk);
	return NULL;
}

static struct error *read_tables(struct reader *reader, const struct chunk *chunk)
{
	struct parts parts;
	bool sound;

	if (chunk->offset >= reader->broken_at)
		return NULL;
	TRY(open_parts(reader, chunk, ROW_PARTS, &parts, &sound));
	if (!sound || (reader->source->sink->columns &&
		       !row_reader_load(&reader->rows, &reader->coder, &parts))) {
		note_damage(reader, chunk);
		break_tables(reader, chunk->offset);
	}
	return NULL;
}

static void count_samples(struct reader *reader, const struct batch *batch)
{
	const u64 *events = batch->columns[COL_EVENT];

	vec_extend(&reader->given, reader->recording->events.count);
	for (size_t start = 0, end; start < batch->count; start = end) {
		end = reader->recording->events.count == 1 ? batch->count : start + 1;
		while (end < batch->count && events[end] == events[start])
			end++;
		reader->recording->events.items[events[start]].counts.samples += end - start;
		reader->given.items[events[start]] += end - start;
	}
}

static struct error *read_samples(struct reader *reader, const struct chunk *chunk)
{
	struct sink *sink = reader->source->sink;
	struct batch *batch = &reader->batch;
	struct parts parts;
	bool sound;

	if (chunk->offset >= reader->broken_at || !reader->begun) {
		reader->missing_samples += chunk->header.samples;
		return NULL;
	}
	TRY(open_parts(reader, chunk, SAMPLE_PARTS, &parts, &sound));
	batch->count = chunk->header.samples;
	if (!sound || batch->count > BATCH_MAX_SAMPLES ||
	    !samples_decode(&parts, &reader->rows, &reader->coder, sink->columns | BIT(COL_EVENT),
			    batch)) {
		note_damage(reader, chunk);
		reader->missing_samples += chunk->header.samples;
		return NULL;
	}
	count_samples(reader, batch);
	recording_cover(reader->recording, chunk->header.first_ns, chunk->header.last_ns);
	if (!sink->columns || !batch->count)
		return NULL;
	reader->tables_used = true;
	return sink->batch(sink, batch);
}

static bool is_wanted(const struct reader *reader, const struct chunk *chunk)
{
	const struct read_options *options = reader->source->options;

	return chunk->header.kind == CHUNK_SAMPLES && chunk->header.last_ns >= options->from_ns &&
	       (!options->to_ns || chunk->header.first_ns <= options->to_ns);
}

/* The tables matter up to the last samples that are wanted, or the last names for them. */
static u64 tables_needed_until(const struct reader *reader)
{
	u64 until = 0;

	if (!reader->chunks.seekable || reader->ahead.count == MAX_LOOKAHEAD)
		return UINT64_MAX;
	vec_for_each(chunk, &reader->ahead) {
		if (is_wanted(reader, chunk) ||
		    ((until || reader->tables_used) && chunk->header.flags & CHUNK_LATE_NAMES))
			until = chunk->offset;
	}
	/* With no range, every chunk is checked. */
	return reader->source->options->from_ns || reader->source->options->to_ns ? until :
										    UINT64_MAX;
}

static struct error *read_definition(struct reader *reader, const struct chunk *chunk, u64 until)
{
	switch (chunk->header.kind) {
	case CHUNK_HEADER:
	case CHUNK_COUNTS:
		return read_summary(reader, chunk);
	case CHUNK_TABLES:
		return chunk->offset <= until ? read_tables(reader, chunk) : NULL;
	case CHUNK_SAMPLES:
	case CHUNK_END:
		return NULL;
	default:
		if (!(chunk->header.flags & CHUNK_REQUIRED))
			return NULL;
		return error_new(
			"%s has a kind of chunk (%u) that only a newer version of trc reads",
			reader->source->name, chunk->header.kind);
	}
}

/* All definitions go first, so that samples see the names that came after them. */
static struct error *read_ahead(struct reader *reader)
{
	u64 until = tables_needed_until(reader);

	vec_for_each(chunk, &reader->ahead)
		TRY(read_definition(reader, chunk, until));
	if (!reader->begun && reader->recording->events.count) {
		reader->begun = true;
		TRY(sink_begin(reader->source->sink, reader->recording));
	}
	vec_for_each(chunk, &reader->ahead) {
		if (is_wanted(reader, chunk)) {
			TRY(read_samples(reader, chunk));
		} else if (chunk->header.kind == CHUNK_SAMPLES) {
			reader->skipped_by_time = true;
			recording_cover(reader->recording, chunk->header.first_ns,
					chunk->header.last_ns);
		}
	}
	reader->ahead.count = 0;
	return NULL;
}

static struct error *end_segment(struct reader *reader)
{
	TRY(read_ahead(reader));
	if (reader->tables_used)
		TRY(sink_end_segment(reader->source->sink, &reader->rows.tables));
	row_reader_release(&reader->rows);
	row_reader_init(&reader->rows);
	reader->tables_used = false;
	reader->broken_at = UINT64_MAX;
	return NULL;
}

static struct error *take_chunk(struct reader *reader, const struct chunk *chunk)
{
	const struct chunk_header *header = &chunk->header;
	bool new_segment = header->segment != reader->segment;

	if (reader->ended)
		return error_hint(
			error_new("%s goes on after the end of its trace", reader->source->name),
			"to read several traces, give each with its own -i");
	if (new_segment)
		TRY(end_segment(reader));
	if (header->sequence != reader->next_sequence) {
		note_damage(reader, chunk);
		/* What is missing may have defined rows, unless the segment's header follows it. */
		if (!(new_segment && header->kind == CHUNK_HEADER))
			break_tables(reader, chunk->offset);
	}
	reader->segment = header->segment;
	reader->next_sequence = header->sequence + 1;
	reader->ended = header->kind == CHUNK_END;
	vec_push(&reader->ahead, *chunk);
	if (!reader->chunks.seekable || reader->ahead.count == MAX_LOOKAHEAD)
		TRY(read_ahead(reader));
	return NULL;
}

/* Says what is missing, and counts the samples that were skipped for their time. */
static void settle(struct reader *reader)
{
	struct recording *recording = reader->recording;
	u64 written = 0, given = 0;

	vec_extend(&reader->given, recording->events.count);
	vec_extend(&reader->seen.events, recording->events.count);
	for (size_t i = 0; i < recording->events.count; i++) {
		u64 total = MAX(reader->seen.events.items[i].samples, reader->given.items[i]);

		written += total;
		given += reader->given.items[i];
		if (reader->skipped_by_time)
			recording->events.items[i].counts.samples += total - reader->given.items[i];
	}

	u64 missing = MAX(reader->missing_samples, reader->skipped_by_time ? 0 : written - given);
	/* A cut leaves one broken chunk at the end, which is no damage of its own. */
	bool damaged = reader->ended ? reader->damaged_chunks || reader->chunks.skipped :
				       reader->damaged_chunks > 1 ||
					       written > given + reader->missing_samples;

	if (damaged)
		recording_note(recording, "%s is damaged near byte %llu; %llu samples are missing",
			       reader->source->name, reader->first_damage, missing);
	if (!reader->ended)
		recording_note(recording,
			       "%s is cut short: whatever followed its last whole chunk is missing",
			       reader->source->name);
	recording->incomplete |= damaged || !reader->ended;
	recording->end_ns = MAX(recording->end_ns, recording->last_sample_ns);
}

static struct error *read_all(struct reader *reader)
{
	struct chunk chunk;

	TRY(chunk_reader_open(&reader->chunks, reader->source));
	for (;;) {
		TRY(chunk_next(&reader->chunks, &chunk));
		if (!chunk.header.kind)
			break;
		TRY(take_chunk(reader, &chunk));
	}
	TRY(end_segment(reader));
	if (!reader->begun)
		return error_new("%s is %s before its list of events, so nothing can be read",
				 reader->source->name, reader->ended ? "damaged" : "cut short");
	settle(reader);
	return NULL;
}

struct error *trace_read(const struct source *source)
{
	struct reader reader = { .source = source,
				 .recording = source->recording,
				 .broken_at = UINT64_MAX };

	row_reader_init(&reader.rows);
	reader.batch = (struct batch){ .recording = source->recording,
				       .tables = &reader.rows.tables,
				       .blank = COLUMNS_ALL };

	struct error *error = read_all(&reader);

	chunk_reader_release(&reader.chunks);
	coder_release(&reader.coder);
	buf_release(&reader.summary);
	row_reader_release(&reader.rows);
	batch_release(&reader.batch);
	tally_release(&reader.seen);
	vec_release(&reader.given);
	vec_release(&reader.ahead);
	return error;
}
