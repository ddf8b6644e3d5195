#include "format/perfdata/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "format/perfdata/describe.h"
#include "format/perfdata/records.h"

#define MAX_SECTION_SIZE (256 * MIB)
#define MAX_DATA_FILES 4096
/* Each file of a directory has one CPU's records or a few CPUs', nearly in order. */
#define DIRECTORY_MARGIN_NS NS_PER_SEC
#define EVENT_UPDATE_NAME 2

/* One file of records. */
struct data_file {
	struct record_stream stream, inflated;
	u64 latest_ns;
	bool ended;
};

struct reader {
	const struct source *source;
	struct recording *recording;
	struct description description;
	struct decoder *decoder;
	struct block *spare;
	VEC(struct data_file) files;
	u64 round_ns; /* the latest time before the last round */
	struct error *sink_error; /* unlike damage, this ends the command */
	struct sink relay;
};

static struct error *pass_on(struct reader *reader, struct error *error)
{
	if (!error)
		return NULL;
	reader->sink_error = error_first(reader->sink_error, error);
	return error_new("stopped");
}

static struct error *relay_batch(struct sink *sink, struct batch *batch)
{
	struct reader *reader = container_of(sink, struct reader, relay);

	return pass_on(reader, reader->source->sink->batch(reader->source->sink, batch));
}

static struct error *relay_end_segment(struct sink *sink, struct tables *tables)
{
	struct reader *reader = container_of(sink, struct reader, relay);

	return pass_on(reader, sink_end_segment(reader->source->sink, tables));
}

/* What has no build-id can be trusted only on the machine, and the boot, that recorded it. */
static struct search_options search_options(const struct source *source)
{
	struct search_options search = source->options->search;
	struct utsname here;
	struct stat status;

	search.recorded_here =
		uname(&here) == 0 &&
		strcmp(here.nodename, recording_info(source->recording, INFO_HOST)) == 0 &&
		strcmp(here.release, recording_info(source->recording, INFO_KERNEL)) == 0;
	if (fstat(source->fd, &status) == 0 && S_ISREG(status.st_mode))
		search.recorded_unix_ns =
			status.st_mtim.tv_sec * NS_PER_SEC + status.st_mtim.tv_nsec;
	return search;
}

/* A pipe describes its events in records, so this waits for the first of the kernel's. */
static struct error *start_decoding(struct reader *reader)
{
	const struct source *source = reader->source;
	bool first = !reader->decoder;

	if (first) {
		reader->relay =
			(struct sink){ .batch = relay_batch, .end_segment = relay_end_segment };
		reader->decoder =
			decoder_new(reader->recording, &reader->relay,
				    &(struct decoder_options){ .search = search_options(source) });
	}
	description_apply(&reader->description, reader->decoder);
	if (!reader->recording->events.count)
		return pass_on(reader, error_new("%s describes no events", source->name));
	if (first)
		TRY(pass_on(reader, sink_begin(source->sink, reader->recording)));
	reader->relay.columns = source->sink->columns;
	return NULL;
}

static struct error *push_run(struct reader *reader, struct data_file *file,
			      const struct records *run)
{
	struct error *error = start_decoding(reader);

	if (error) {
		run->release(run->owner);
		return error;
	}
	TRY(decoder_push(reader->decoder, run));
	file->latest_ns = MAX(file->latest_ns, decoder_pushed_ns(reader->decoder));
	return NULL;
}

/* Whatever a later round holds is newer than all that came before the last one. */
static struct error *finish_round(struct reader *reader, const struct data_file *file)
{
	u64 safe_ns = reader->round_ns;

	reader->round_ns = file->latest_ns;
	return reader->decoder && reader->files.count == 1 ?
		       decoder_advance(reader->decoder, safe_ns) :
		       NULL;
}

static struct error *take_trailer(struct reader *reader, struct record_stream *stream, u32 type,
				  struct cursor *body)
{
	AUTO_RELEASE(buf) struct buf data = { 0 };
	bool tracing = type == PERFDATA_TRACING_DATA, cut;
	u64 size = tracing ? cursor_u32(body) : cursor_u64(body);

	if (tracing && size > MAX_SECTION_SIZE)
		return error_new("its tracepoint formats claim %llu bytes", size);
	TRY(record_stream_skip(stream, size, tracing ? &data : NULL, &cut));
	if (cut)
		return error_new("it is cut short");
	if (tracing)
		describe_feature(&reader->description, FEATURE_TRACING_DATA,
				 cursor_over(data.data, data.size));
	else
		recording_note(
			reader->recording,
			"trc does not use AUX data, such as an instruction trace; it was skipped");
	return NULL;
}

static struct error *take_attr(struct reader *reader, struct cursor *body)
{
	struct cursor peek = *body;

	cursor_u32(&peek); /* the type */

	struct cursor attr = cursor_slice(body, cursor_u32(&peek) ?: PERF_ATTR_SIZE_VER0);

	return describe_event(&reader->description, attr, *body);
}

static struct error *take_records(struct reader *reader, struct data_file *file,
				  struct record_stream *stream);

static struct error *take_compressed(struct reader *reader, struct data_file *file,
				     struct cursor data)
{
	ZSTD_inBuffer in = { data.at, cursor_left(&data), 0 };

	for (bool ended = false; !ended;) {
		TRY(record_stream_inflate(&file->inflated, &in, &ended));
		TRY(take_records(reader, file, &file->inflated));
	}
	return NULL;
}

static struct error *take_own(struct reader *reader, struct data_file *file,
			      struct record_stream *stream, struct cursor record)
{
	struct perf_event_header header;
	struct cursor body = record;

	cursor_copy(&body, &header, sizeof(header));
	if (header.type < RECORD_TYPES)
		reader->recording->records[header.type]++;
	switch (header.type) {
	case PERFDATA_ATTR:
		return take_attr(reader, &body);
	case PERFDATA_FEATURE: {
		u64 feature = cursor_u64(&body);

		describe_feature(&reader->description, feature, body);
		return NULL;
	}
	case PERFDATA_BUILD_ID:
		describe_feature(&reader->description, FEATURE_BUILD_ID, record);
		return NULL;
	case PERFDATA_EVENT_UPDATE:
		if (cursor_u64(&body) == EVENT_UPDATE_NAME) {
			u64 id = cursor_u64(&body);

			describe_name(&reader->description, id, cursor_cstr(&body));
		}
		return NULL;
	case PERFDATA_TRACING_DATA:
	case PERFDATA_AUXTRACE:
		return take_trailer(reader, stream, header.type, &body);
	case PERFDATA_FINISHED_ROUND:
		return finish_round(reader, file);
	case PERFDATA_COMPRESSED2:
	case PERFDATA_COMPRESSED:
		if (stream == &file->inflated)
			return error_new("its compressed data is compressed again");
		return take_compressed(reader, file,
				       header.type == PERFDATA_COMPRESSED ?
					       body :
					       cursor_slice(&body, cursor_u64(&body)));
	default:
		return NULL;
	}
}

/* Takes every whole record at hand. */
static struct error *take_records(struct reader *reader, struct data_file *file,
				  struct record_stream *stream)
{
	for (;;) {
		struct records run;
		struct cursor own;

		TRY(record_stream_take(stream, &run, &own));
		if (run.size)
			TRY(push_run(reader, file, &run));
		else if (cursor_left(&own))
			TRY(take_own(reader, file, stream, own));
		else
			return NULL;
	}
}

/* The file whose records lag furthest behind, or NULL when all have ended. */
static struct data_file *next_file(struct reader *reader)
{
	struct data_file *next = NULL;

	vec_for_each(file, &reader->files) {
		if (!file->ended && (!next || file->latest_ns < next->latest_ns))
			next = file;
	}
	return next;
}

static struct error *read_records(struct reader *reader)
{
	for (struct data_file *file; (file = next_file(reader));) {
		if (reader->files.count > 1 && file->latest_ns > DIRECTORY_MARGIN_NS)
			TRY(decoder_advance(reader->decoder,
					    file->latest_ns - DIRECTORY_MARGIN_NS));
		TRY(record_stream_fill(&file->stream, &file->ended));
		TRY(take_records(reader, file, &file->stream));
	}
	vec_for_each(file, &reader->files) {
		if (record_stream_left(&file->stream) || record_stream_left(&file->inflated) ||
		    (file->stream.unread && file->stream.unread < INT64_MAX))
			return error_new("it is cut short");
	}
	return NULL;
}

static void add_file(struct reader *reader, int fd, u64 size)
{
	struct data_file file = { .stream = { .fd = fd, .unread = size, .spare = &reader->spare },
				  .inflated = { .fd = -1, .spare = &reader->spare } };
	struct stat status;

	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
		file.stream.mappable_end = status.st_size;
	vec_push(&reader->files, file);
}

/* Overrun if the section is not all there. */
static struct cursor read_section(int fd, struct perfdata_section section, struct buf *storage)
{
	struct cursor in = cursor_over(NULL, 0);
	struct stat status;

	if (fstat(fd, &status) != 0 || section.size > MIN((u64)status.st_size, MAX_SECTION_SIZE) ||
	    pread(fd, buf_reserve(storage, section.size), section.size, section.offset) !=
		    (ssize_t)section.size)
		cursor_fail(&in);
	else
		in = cursor_over(storage->data, section.size);
	return in;
}

static struct error *read_attrs(struct reader *reader, const struct perfdata_header *header)
{
	AUTO_RELEASE(buf) struct buf attr_bytes = { 0 }, id_bytes = { 0 };
	struct cursor in = read_section(reader->source->fd, header->attrs, &attr_bytes);
	struct perfdata_section ids;

	do {
		struct cursor attr = cursor_slice(&in, header->attr_size - sizeof(ids));

		cursor_copy(&in, &ids, sizeof(ids));
		TRY(describe_event(&reader->description, attr,
				   read_section(reader->source->fd, ids, &id_bytes)));
	} while (cursor_left(&in));
	return NULL;
}

static void read_features(struct reader *reader, const struct perfdata_header *header)
{
	AUTO_RELEASE(buf) struct buf place_bytes = { 0 }, bytes = { 0 };
	struct perfdata_section place = { header->data.offset + header->data.size, sizeof(place) };

	for (u64 feature = 0; feature < FEATURE_BITS; feature++) {
		if (!(header->features[feature / 64] & BIT(feature % 64)))
			continue;

		struct cursor listed = read_section(reader->source->fd, place, &place_bytes);
		struct perfdata_section section;

		cursor_copy(&listed, &section, sizeof(section));

		struct cursor in = read_section(reader->source->fd, section, &bytes);

		if (listed.overrun || in.overrun) {
			reader->recording->incomplete = true;
			recording_note(reader->recording, "%s has lost the descriptions at its end",
				       reader->source->name);
			return;
		}
		describe_feature(&reader->description, feature, in);
		place.offset += sizeof(place);
	}
}

static struct error *open_directory(struct reader *reader)
{
	if (!reader->source->directory)
		return error_new(
			"it is part of a recording in directory format; give the directory");
	for (int index = 0; index < MAX_DATA_FILES; index++) {
		AUTO_FREE char *path = xasprintf("%s/data.%d", reader->source->directory, index);
		int fd = open(path, O_RDONLY | O_CLOEXEC);

		if (fd < 0)
			return errno == ENOENT ? NULL : error_errno("cannot open %s", path);
		add_file(reader, fd, UINT64_MAX);
	}
	return error_new("it has more than %d data files", MAX_DATA_FILES);
}

static struct error *open_file(struct reader *reader)
{
	const struct source *source = reader->source;
	AUTO_RELEASE(buf) struct buf bytes = { 0 };
	struct perfdata_header header;
	struct cursor in =
		read_section(source->fd, (struct perfdata_section){ 0, sizeof(header) }, &bytes);

	if (lseek(source->fd, 0, SEEK_CUR) < 0)
		return error_hint(
			error_new("it was recorded into a file, and cannot be read from a pipe"),
			"give its path, or record with 'perf record -o -'");
	cursor_copy(&in, &header, sizeof(header));
	if (in.overrun || lseek(source->fd, header.data.offset, SEEK_SET) < 0)
		return error_new("its header is damaged");
	TRY(read_attrs(reader, &header));
	/* perf fills in the size and adds the features when it ends. */
	add_file(reader, source->fd, header.data.size ?: UINT64_MAX);
	if (header.data.size) {
		read_features(reader, &header);
	} else {
		reader->recording->incomplete = true;
		recording_note(reader->recording, "perf did not finish writing %s", source->name);
	}
	if (header.features[0] & BIT(FEATURE_DIR_FORMAT))
		TRY(open_directory(reader));
	return NULL;
}

static struct error *open_input(struct reader *reader)
{
	AUTO_RELEASE(buf) struct buf size = { 0 };
	bool cut;

	add_file(reader, reader->source->fd, sizeof(u64));

	struct record_stream *stream = &reader->files.items[0].stream;

	TRY(record_stream_fill(stream, &cut));
	TRY(record_stream_skip(stream, sizeof(u64), &size, &cut));

	struct cursor in = cursor_over(size.data, size.size);

	if (cursor_u64(&in) == PERFDATA_PIPE_HEADER_SIZE) {
		stream->unread = UINT64_MAX;
		return NULL;
	}
	record_stream_release(stream);
	reader->files.count = 0;
	return open_file(reader);
}

/* What was read before damage still counts, and so does what is queued behind a bad record. */
static struct error *read_all(struct reader *reader)
{
	struct recording *recording = reader->recording;
	const char *name = reader->source->name;

	TRY(error_wrap(open_input(reader), "%s", name));

	AUTO(error) struct error *damage = read_records(reader);

	if (damage && !reader->sink_error && !reader->description.events.count)
		return error_wrap(MOVE(damage), "%s", name);
	if (!reader->sink_error)
		error_free(start_decoding(reader));
	for (struct error *error; !reader->sink_error && (error = decoder_finish(reader->decoder));)
		damage = error_first(damage, error);
	if (reader->sink_error)
		return MOVE(reader->sink_error);
	if (damage) {
		recording->incomplete = true;
		recording_note(recording, "%s: %s; whatever followed is missing", name,
			       damage->message);
	}
	recording->start_ns = recording->start_ns ?: recording->first_sample_ns;
	recording->end_ns = MAX(recording->end_ns, recording->last_sample_ns);
	return NULL;
}

struct error *perfdata_read(const struct source *source)
{
	struct reader reader = { .source = source,
				 .recording = source->recording,
				 .description.recording = source->recording };
	struct error *error = read_all(&reader);

	if (reader.decoder)
		decoder_free(reader.decoder);
	vec_for_each(file, &reader.files) {
		if (file->stream.fd != source->fd)
			close(file->stream.fd);
		record_stream_release(&file->stream);
		record_stream_release(&file->inflated);
	}
	vec_release(&reader.files);
	spare_blocks_release(&reader.spare);
	description_release(&reader.description);
	return error;
}
