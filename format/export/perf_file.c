/* The parts of a perf.data that describe the recording: its header, attributes and features. */
#include <unistd.h>

#include "format/export/perf.h"
#include "format/perfdata/layout.h"

struct attr_entry {
	struct perf_event_attr attr;
	struct perfdata_section ids;
};

u64 perf_sample_type(const struct event *event)
{
	static const u64 bits[COLUMNS] = {
		[COL_TIME] = PERF_SAMPLE_TIME,
		[COL_CPU] = PERF_SAMPLE_CPU,
		[COL_ADDR] = PERF_SAMPLE_ADDR,
		[COL_DATA_SRC] = PERF_SAMPLE_DATA_SRC,
		[COL_TRANSACTION] = PERF_SAMPLE_TRANSACTION,
		[COL_PHYS_ADDR] = PERF_SAMPLE_PHYS_ADDR,
		[COL_DATA_PAGE_SIZE] = PERF_SAMPLE_DATA_PAGE_SIZE,
		[COL_CODE_PAGE_SIZE] = PERF_SAMPLE_CODE_PAGE_SIZE,
		[COL_CGROUP] = PERF_SAMPLE_CGROUP,
	};
	u64 type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD;

	for (u64 columns = event->columns & COLUMNS_ALL; columns; columns &= columns - 1)
		type |= bits[__builtin_ctzll(columns)];
	if (event->columns & BIT(COL_WEIGHT))
		type |= event->weight_struct ? PERF_SAMPLE_WEIGHT_STRUCT : PERF_SAMPLE_WEIGHT;
	if (event->stacks)
		type |= PERF_SAMPLE_CALLCHAIN;
	return *event->format ? type | PERF_SAMPLE_RAW : type;
}

/* An event that perf does not have goes as the nearest software event, under its own name. */
static struct perf_event_attr make_attr(const struct event *event)
{
	struct perf_event_attr attr = {
		.size = sizeof(struct perf_event_attr),
		.type = event->type,
		.config = event->config,
		.sample_period = event->rate ?: 1,
		.freq = event->frequency,
		.sample_type = perf_sample_type(event),
		.sample_id_all = true,
		.mmap = true,
		.mmap2 = true,
		.comm = true,
		.build_id = true,
	};

	if (event->kind != EVENT_PERF || (event->type == PERF_TYPE_TRACEPOINT && !*event->format)) {
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = event->kind == EVENT_MEM_FAULTS ? PERF_COUNT_SW_PAGE_FAULTS :
								PERF_COUNT_SW_CONTEXT_SWITCHES;
	}
	return attr;
}

static void add_attr(struct buf *out, const struct event *event)
{
	struct perf_event_attr attr = make_attr(event);

	buf_add(out, &attr, sizeof(attr));
}

static void add_string(struct buf *out, const char *text)
{
	size_t length = strlen(text), size = ALIGN_UP(length + 1, 8);

	buf_u32(out, size);
	buf_add(out, text, length);
	buf_fill(out, 0, size - length);
}

static void add_sized(struct buf *out, const char *text)
{
	buf_u64(out, strlen(text));
	buf_str(out, text);
}

/* The formats of the tracepoints, each as a system of its own. */
static void add_tracing_data(struct buf *out, const struct recording *recording)
{
	static const char magic[] = "\x17\x08\x44tracing0.6";
	/* Samples come in no ftrace pages, but perf learns the size of a long from this. */
	static const char page_format[] =
		"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
		"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
		"\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n";
	u32 count = 0;

	vec_for_each(event, &recording->events)
		count += *event->format != '\0';
	if (!count)
		return;
	buf_add(out, magic, sizeof(magic));
	buf_char(out, 0); /* little-endian */
	buf_char(out, sizeof(u64)); /* the size of a long */
	buf_u32(out, 4096); /* and of a page */
	buf_add(out, "header_page", sizeof("header_page"));
	add_sized(out, page_format);
	buf_add(out, "header_event", sizeof("header_event"));
	add_sized(out, "");
	buf_u32(out, 0); /* ftrace's own events */
	buf_u32(out, count);
	vec_for_each(event, &recording->events) {
		if (!*event->format)
			continue;
		buf_add(out, event->name, strcspn(event->name, ":"));
		buf_char(out, '\0');
		buf_u32(out, 1);
		add_sized(out, event->format);
	}
	buf_u32(out, 0); /* kallsyms */
	buf_u32(out, 0); /* printk formats */
	add_sized(out, ""); /* thread names */
}

static void add_command(struct buf *out, const struct recording *recording)
{
	buf_u32(out, 1);
	add_string(out, recording_info(recording, INFO_COMMAND));
}

static void add_event_names(struct buf *out, const struct recording *recording)
{
	buf_u32(out, recording->events.count);
	buf_u32(out, sizeof(struct perf_event_attr));
	for (u32 i = 0; i < recording->events.count; i++) {
		add_attr(out, &recording->events.items[i]);
		buf_u32(out, 1);
		add_string(out, recording->events.items[i].name);
		buf_u64(out, perf_event_id(i));
	}
}

static void add_sample_times(struct buf *out, const struct recording *recording)
{
	buf_u64(out, recording->first_sample_ns);
	buf_u64(out, recording->last_sample_ns);
}

/* In the order of their numbers. Each is a text of the recording, or what `add` appends. */
static const struct feature {
	enum perfdata_feature number;
	enum info info;
	void (*add)(struct buf *out, const struct recording *recording);
} features[] = {
	{ FEATURE_TRACING_DATA, .add = add_tracing_data },
	{ FEATURE_HOSTNAME, .info = INFO_HOST },
	{ FEATURE_OSRELEASE, .info = INFO_KERNEL },
	{ FEATURE_ARCH, .info = INFO_ARCH },
	{ FEATURE_CPUDESC, .info = INFO_CPU },
	{ FEATURE_CMDLINE, .add = add_command },
	{ FEATURE_EVENT_DESC, .add = add_event_names },
	{ FEATURE_SAMPLE_TIME, .add = add_sample_times },
};

static void add_info(struct buf *out, const struct recording *recording, enum info info)
{
	if (*recording_info(recording, info))
		add_string(out, recording_info(recording, info));
}

static void pipe_event(struct buf *out, const struct event *event, u64 id)
{
	enum { UPDATE_NAME = 2 };
	size_t start = perf_begin_record(out, PERFDATA_ATTR, 0);

	add_attr(out, event);
	buf_u64(out, id);
	perf_end_record(out, start);

	start = perf_begin_record(out, PERFDATA_EVENT_UPDATE, 0);
	buf_u64(out, UPDATE_NAME);
	buf_u64(out, id);
	buf_add(out, event->name, strlen(event->name) + 1);
	perf_end_record(out, start);
}

static void pipe_tracing_data(struct buf *out, const struct recording *recording)
{
	AUTO_RELEASE(buf) struct buf data = { 0 };

	add_tracing_data(&data, recording);
	if (!data.size)
		return;
	perf_align(&data, 0);

	size_t start = perf_begin_record(out, PERFDATA_TRACING_DATA, 0);

	buf_u32(out, data.size);
	perf_end_record(out, start);
	buf_add(out, data.data, data.size);
}

static void pipe_header(struct buf *out, const struct recording *recording)
{
	buf_str(out, PERFDATA_MAGIC);
	buf_u64(out, PERFDATA_PIPE_HEADER_SIZE);
	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		if (features[i].add || !*recording_info(recording, features[i].info))
			continue;

		size_t start = perf_begin_record(out, PERFDATA_FEATURE, 0);

		buf_u64(out, features[i].number);
		add_info(out, recording, features[i].info);
		perf_end_record(out, start);
	}
}

static size_t attrs_size(size_t events)
{
	return events * (sizeof(u64) + sizeof(struct attr_entry));
}

void perf_file_update(struct perf_file *file, const struct recording *recording)
{
	struct buf *out = &file->to->out.buf;
	bool tracepoints = false;

	if (destination_can_seek(file->to)) {
		if (!file->data_offset) {
			file->events = recording->events.count;
			file->data_offset =
				sizeof(struct perfdata_header) + attrs_size(file->events);
			buf_fill(out, 0, file->data_offset);
		}
		return;
	}
	if (!file->data_offset)
		pipe_header(out, recording);
	file->data_offset = PERFDATA_PIPE_HEADER_SIZE;
	for (; file->events < recording->events.count; file->events++) {
		pipe_event(out, &recording->events.items[file->events],
			   perf_event_id(file->events));
		tracepoints |= *recording->events.items[file->events].format != '\0';
	}
	if (tracepoints)
		pipe_tracing_data(out, recording);
}

/* Appends the table of features and then their contents, for the end of the data. */
static void add_features(struct buf *out, const struct recording *recording,
			 struct perfdata_header *header)
{
	AUTO_RELEASE(buf) struct buf contents = { 0 };
	struct perfdata_section sections[ARRAY_SIZE(features)];
	size_t count = 0;

	for (const struct feature *feature = features; feature < features + ARRAY_SIZE(features);
	     feature++) {
		size_t start = contents.size;

		if (feature->add)
			feature->add(&contents, recording);
		else
			add_info(&contents, recording, feature->info);
		if (contents.size == start)
			continue;
		header->features[0] |= BIT(feature->number);
		sections[count++] = (struct perfdata_section){ start, contents.size - start };
	}
	for (size_t i = 0; i < count; i++)
		sections[i].offset +=
			header->data.offset + header->data.size + count * sizeof(*sections);
	buf_add(out, sections, count * sizeof(*sections));
	buf_add(out, contents.data, contents.size);
}

/* Appends the events' ids and then their attributes, for this place in the file. */
static void add_attrs(struct buf *out, const struct recording *recording, u64 offset,
		      struct perfdata_header *header)
{
	size_t count = recording->events.count;

	for (u32 i = 0; i < count; i++)
		buf_u64(out, perf_event_id(i));
	for (u32 i = 0; i < count; i++) {
		add_attr(out, &recording->events.items[i]);
		buf_u64(out, offset + i * sizeof(u64));
		buf_u64(out, sizeof(u64));
	}
	header->attr_size = sizeof(struct attr_entry);
	header->attrs.offset = offset + count * sizeof(u64);
	header->attrs.size = count * sizeof(struct attr_entry);
}

struct error *perf_file_finish(struct perf_file *file, const struct recording *recording)
{
	struct out *out = &file->to->out;
	struct perfdata_header header = { .size = sizeof(header) };
	AUTO_RELEASE(buf) struct buf front = { 0 };

	/* perf takes a file without data for one whose recorder was killed. */
	perf_end_record(&out->buf, perf_begin_record(&out->buf, PERFDATA_FINISHED_ROUND, 0));
	if (!destination_can_seek(file->to))
		return NULL;
	TRY(out_flush(out));

	u64 end = lseek(out->fd, 0, SEEK_CUR);

	memcpy(header.magic, PERFDATA_MAGIC, sizeof(header.magic));
	header.data = (struct perfdata_section){ file->data_offset, end - file->data_offset };
	add_features(&out->buf, recording, &header);
	buf_fill(&front, 0, sizeof(header));
	/* Events that were announced late find no room at the front. */
	if (recording->events.count > file->events)
		add_attrs(&out->buf, recording, end + out->buf.size, &header);
	else
		add_attrs(&front, recording, sizeof(header), &header);
	memcpy(front.data, &header, sizeof(header));
	TRY(out_flush(out));
	if (lseek(out->fd, 0, SEEK_SET) < 0 || !fd_write_all(out->fd, front.data, front.size))
		return error_errno("cannot write %s", out->name);
	return NULL;
}
