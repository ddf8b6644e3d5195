#include "format/trace/writer.h"

#include "format/trace/samples.h"
#include "format/trace/summary.h"
#include "lib/base/file.h"

struct trace_writer {
	struct sink sink;
	struct recording *recording;
	struct out out;
	u64 size, start_ns, last_ns;
	u32 segment, sequence;
	size_t described_events; /* by the segment's header; SIZE_MAX before that */
	struct tally before, totals;
	struct row_writer rows;
	struct coder coder;
	struct buf counts, summary; /* `counts` are those written last */
	struct sample_encoder samples;
};

static void finish_chunk(struct trace_writer *writer, size_t start, struct chunk_header header)
{
	header.segment = writer->segment;
	header.sequence = writer->sequence++;
	chunk_finish(&writer->out.buf, start, header);
}

static void put_summary(struct trace_writer *writer, enum chunk_kind kind, const struct buf *bytes)
{
	size_t start = chunk_start(&writer->out.buf);

	part_put_bytes(&writer->coder, &writer->out.buf, 0, bytes->data, bytes->size);
	finish_chunk(writer, start, (struct chunk_header){ .kind = kind });
}

/* Every segment repeats the header, so that it stands alone. */
static void put_header(struct trace_writer *writer)
{
	const struct recording *recording = writer->recording;

	if (writer->described_events == recording->events.count)
		return;
	if (!writer->sequence)
		chunk_put_file_header(&writer->out.buf);
	header_encode(recording, MAX(writer->start_ns, recording->start_ns), &writer->summary);
	put_summary(writer, CHUNK_HEADER, &writer->summary);
	writer->described_events = recording->events.count;
}

static void put_rows(struct trace_writer *writer)
{
	struct buf *out = &writer->out.buf;

	if (!writer->rows.tables)
		return;
	row_writer_sync(&writer->rows, writer->rows.tables);

	size_t start = chunk_start(out);
	bool late = row_writer_flush(&writer->rows, &writer->coder, out);

	if (out->size == start + sizeof(struct chunk_header))
		out->size = start;
	else
		finish_chunk(writer, start,
			     (struct chunk_header){ .kind = CHUNK_TABLES,
						    .flags = late ? CHUNK_LATE_NAMES : 0 });
}

static void put_counts(struct trace_writer *writer)
{
	struct buf now = writer->summary, last = writer->counts;

	counts_encode(writer->recording, &writer->before, &now);
	if (now.size != last.size || memcmp(now.data, last.data, now.size) != 0)
		put_summary(writer, CHUNK_COUNTS, &now);
	writer->counts = now;
	writer->summary = last;
}

static struct error *write_out(struct trace_writer *writer)
{
	writer->size += writer->out.buf.size;
	return out_flush(&writer->out);
}

static struct error *begin(struct sink *sink, struct recording *recording)
{
	struct trace_writer *writer = container_of(sink, struct trace_writer, sink);

	writer->recording = recording;
	put_header(writer);
	return write_out(writer);
}

static struct error *write_batch(struct sink *sink, struct batch *batch)
{
	struct trace_writer *writer = container_of(sink, struct trace_writer, sink);
	struct chunk_header header = { .kind = CHUNK_SAMPLES,
				       .samples = batch->count,
				       .first_ns = UINT64_MAX };

	writer->recording = batch->recording;
	if (!batch->count)
		return NULL;
	for (size_t i = 0; i < batch->count; i++) {
		header.first_ns = MIN(header.first_ns, batch->columns[COL_TIME][i]);
		header.last_ns = MAX(header.last_ns, batch->columns[COL_TIME][i]);
	}
	writer->last_ns = MAX(writer->last_ns, header.last_ns);
	samples_encode(&writer->samples, batch, &writer->rows, writer->coder.level);
	put_header(writer);
	put_rows(writer);

	size_t start = chunk_start(&writer->out.buf);

	for (const struct buf *part = writer->samples.parts;
	     part < writer->samples.parts + SAMPLE_PARTS; part++)
		buf_add(&writer->out.buf, part->data, part->size);
	finish_chunk(writer, start, header);
	put_counts(writer);
	return write_out(writer);
}

static struct error *end_segment(struct sink *sink, UNUSED struct tables *tables)
{
	struct trace_writer *writer = container_of(sink, struct trace_writer, sink);

	if (!writer->rows.tables)
		return NULL;
	put_rows(writer);
	row_writer_release(&writer->rows);
	writer->segment++;
	writer->described_events = SIZE_MAX;
	return write_out(writer);
}

struct trace_writer *trace_writer_new(int fd, const char *name, int level,
				      const struct trace_writer *before)
{
	struct trace_writer *writer = NEW(struct trace_writer);

	writer->sink = (struct sink){ COLUMNS_ALL, begin, write_batch, end_segment };
	writer->out = (struct out){ .fd = fd, .name = xstrdup(name) };
	writer->coder.level = level;
	writer->described_events = SIZE_MAX;
	if (before) {
		writer->recording = before->recording;
		writer->start_ns = MAX(before->last_ns, before->start_ns);
		writer->before = before->totals;
		writer->before.events.items =
			xmemdup(before->totals.events.items,
				before->totals.events.count * sizeof(struct event_counts));
	}
	return writer;
}

void trace_writer_free(struct trace_writer *writer)
{
	free((char *)writer->out.name);
	out_release(&writer->out);
	tally_release(&writer->before);
	tally_release(&writer->totals);
	row_writer_release(&writer->rows);
	coder_release(&writer->coder);
	buf_release(&writer->counts);
	buf_release(&writer->summary);
	sample_encoder_release(&writer->samples);
	free(writer);
}

struct sink *trace_writer_sink(struct trace_writer *writer)
{
	return &writer->sink;
}

struct error *trace_writer_update(struct trace_writer *writer)
{
	put_header(writer);
	put_rows(writer);
	put_counts(writer);
	return write_out(writer);
}

struct error *trace_writer_finish(struct trace_writer *writer)
{
	TRY(trace_writer_update(writer));
	tally_take(&writer->totals, writer->recording);
	finish_chunk(writer, chunk_start(&writer->out.buf),
		     (struct chunk_header){ .kind = CHUNK_END });
	return write_out(writer);
}

u64 trace_writer_size(const struct trace_writer *writer)
{
	return writer->size;
}
