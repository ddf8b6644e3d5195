#include "format/perfdata/describe.h"

#include "lib/capture/sample.h"
#include "lib/event/generic.h"
#include "lib/event/tracepoint.h"

void description_release(struct description *description)
{
	vec_for_each(event, &description->events)
		vec_release(&event->ids);
	vec_release(&description->events);
	vec_release(&description->tracepoints);
	vec_release(&description->files);
	arena_release(&description->arena);
}

struct error *describe_event(struct description *description, struct cursor attr, struct cursor ids)
{
	struct described_event event = { 0 };

	if (description->events.count == MAX_EVENTS)
		return error_new("it has more than %d events", MAX_EVENTS);
	if (cursor_left(&attr) < PERF_ATTR_SIZE_VER0 || ids.overrun)
		return error_new("its list of events is damaged");
	cursor_copy(&attr, &event.attr, MIN(cursor_left(&attr), sizeof(event.attr)));
	while (cursor_left(&ids) >= sizeof(u64))
		vec_push(&event.ids, cursor_u64(&ids));
	vec_push(&description->events, event);
	return NULL;
}

static const char *take_text(struct description *description, struct cursor *in, u64 size)
{
	struct cursor text = cursor_slice(in, size);

	return arena_strndup(&description->arena, (const char *)text.at, cursor_left(&text));
}

static const char *take_string(struct description *description, struct cursor *in)
{
	return take_text(description, in, cursor_u32(in));
}

void describe_name(struct description *description, u64 id, const char *name)
{
	vec_for_each(event, &description->events) {
		vec_for_each(known, &event->ids) {
			if (*known == id)
				event->name = arena_strdup(&description->arena, name);
		}
	}
}

static void take_names(struct description *description, struct cursor *in)
{
	u32 count = cursor_u32(in), attr_size = cursor_u32(in);

	for (u32 i = 0; i < count && i < description->events.count; i++) {
		cursor_bytes(in, attr_size);

		u32 id_count = cursor_u32(in);
		const char *name = take_string(description, in);

		cursor_array(in, id_count, sizeof(u64));
		if (!in->overrun && *name)
			description->events.items[i].name = name;
	}
}

static void take_build_ids(struct description *description, struct cursor *in)
{
	while (cursor_left(in)) {
		struct perfdata_build_id entry;
		struct described_file file = { 0 };

		cursor_copy(in, &entry, sizeof(entry));
		file.path = take_text(description, in, (u64)entry.header.size - sizeof(entry));

		size_t size = entry.header.misc & PERFDATA_MISC_BUILD_ID_SIZE ?
				      MIN((size_t)entry.build_id_size, sizeof(entry.build_id)) :
				      sizeof(entry.build_id);
		u16 mode = entry.header.misc & PERF_RECORD_MISC_CPUMODE_MASK;

		memcpy(file.identity.build_id, entry.build_id, size);
		file.identity.build_id_size = size;
		/* perf lists a kernel under the path of its vmlinux, where it found one. */
		if (mode == PERF_RECORD_MISC_KERNEL && strstr(file.path, "vmlinux"))
			file.path = "[kernel.kallsyms]";
		if (!in->overrun && mode != PERF_RECORD_MISC_GUEST_KERNEL &&
		    mode != PERF_RECORD_MISC_GUEST_USER)
			vec_push(&description->files, file);
	}
}

static void take_formats(struct description *description, struct cursor *in, const char *system)
{
	for (u32 left = cursor_u32(in); left && !in->overrun; left--) {
		const char *text = take_text(description, in, cursor_u64(in));
		struct event event = { 0 };
		AUTO(error)
		struct error *error =
			tracepoint_parse_format(system, text, &description->arena, &event);

		if (!error && description->tracepoints.count < MAX_EVENTS)
			vec_push(&description->tracepoints, event);
	}
}

/* The layout is that of trace-cmd's files. Only the events' formats are wanted. */
static void take_tracing_data(struct description *description, struct cursor *in)
{
	cursor_cstr(in); /* the magic and the version */
	cursor_bytes(in, 1 + 1 + sizeof(u32)); /* byte order, size of a long, page size */
	for (int header = 0; header < 2; header++) {
		cursor_cstr(in);
		cursor_bytes(in, cursor_u64(in));
	}
	take_formats(description, in, "ftrace");
	for (u32 left = cursor_u32(in); left && !in->overrun; left--)
		take_formats(description, in, cursor_cstr(in));
}

static void take_command(struct description *description, struct cursor *in)
{
	AUTO_RELEASE(buf) struct buf command = { 0 };

	for (u32 left = cursor_u32(in); left && !in->overrun; left--)
		buf_printf(&command, "%s%s", command.size ? " " : "", take_string(description, in));
	recording_set_info(description->recording, INFO_COMMAND, buf_cstr(&command));
}

void describe_feature(struct description *description, u64 feature, struct cursor in)
{
	static const enum info infos[] = { [FEATURE_HOSTNAME] = INFO_HOST,
					   [FEATURE_OSRELEASE] = INFO_KERNEL,
					   [FEATURE_ARCH] = INFO_ARCH,
					   [FEATURE_CPUDESC] = INFO_CPU };
	struct recording *recording = description->recording;
	AUTO_FREE char *text = NULL;

	switch (feature) {
	case FEATURE_HOSTNAME:
	case FEATURE_OSRELEASE:
	case FEATURE_ARCH:
	case FEATURE_CPUDESC:
		recording_set_info(recording, infos[feature], take_string(description, &in));
		break;
	case FEATURE_VERSION:
		text = xasprintf("perf %s", take_string(description, &in));
		recording_set_info(recording, INFO_RECORDER, text);
		break;
	case FEATURE_NRCPUS:
		cursor_u32(&in); /* those that are present */
		text = xasprintf("%u", cursor_u32(&in));
		recording_set_info(recording, INFO_CPUS, text);
		break;
	case FEATURE_CMDLINE:
		take_command(description, &in);
		break;
	case FEATURE_EVENT_DESC:
		take_names(description, &in);
		break;
	case FEATURE_BUILD_ID:
		take_build_ids(description, &in);
		break;
	case FEATURE_TRACING_DATA:
		take_tracing_data(description, &in);
		break;
	case FEATURE_SAMPLE_TIME:
		recording->start_ns = cursor_u64(&in);
		recording->end_ns = cursor_u64(&in);
		break;
	case FEATURE_CLOCK_DATA:
		cursor_u64(&in); /* version and clock id */
		description->clock_unix_ns = cursor_u64(&in);
		description->clock_ns = cursor_u64(&in);
		break;
	default:
		break;
	}
}

static bool is_dummy(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
}

/* Spelt as perf would: H and G appear only where they differ from what the others imply. */
static void put_modifiers(struct buf *name, const struct perf_event_attr *attr)
{
	bool some_modes = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	size_t start = name->size;

	buf_char(name, ':');
	buf_fill(name, 'k', some_modes && !attr->exclude_kernel);
	buf_fill(name, 'u', some_modes && !attr->exclude_user);
	buf_fill(name, 'h', some_modes && !attr->exclude_hv);
	buf_fill(name, 'p', attr->precise_ip);
	if (attr->exclude_host || attr->exclude_guest == (some_modes || attr->precise_ip)) {
		buf_fill(name, 'H', !attr->exclude_host);
		buf_fill(name, 'G', !attr->exclude_guest);
	}
	name->size -= name->size == start + 1;
}

/* For a file that has lost its names, or is older than they are. */
static char *name_of(const struct perf_event_attr *attr)
{
	AUTO_VEC generic_event_vec known = { 0 };
	struct buf name = { 0 };

	generic_events(&known);
	vec_for_each(event, &known) {
		if (!name.size && event->kind == EVENT_PERF && event->type == attr->type &&
		    event->config == attr->config)
			buf_str(&name, event->name);
	}
	if (!name.size && attr->type == PERF_TYPE_RAW)
		buf_printf(&name, "r%llx", attr->config);
	else if (!name.size)
		buf_printf(&name, "type%u/config=%#llx/", attr->type, attr->config);
	put_modifiers(&name, attr);
	return buf_take(&name);
}

static int add_event(struct description *description, const struct described_event *described)
{
	const struct perf_event_attr *attr = &described->attr;
	AUTO_FREE char *made_up = name_of(attr);
	struct event event = { .name = made_up };

	vec_for_each(tracepoint, &description->tracepoints) {
		if (attr->type == PERF_TYPE_TRACEPOINT && tracepoint->config == attr->config)
			event = *tracepoint;
	}
	event.name = described->name ? described->name : event.name;
	event.type = attr->type;
	event.config = attr->config;
	event.rate = attr->sample_period;
	event.frequency = attr->freq;
	event.stacks = attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
	event.weight_struct = attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT;
	event.columns = sample_columns(attr);
	if (attr->type != PERF_TYPE_TRACEPOINT)
		event.columns &= ~BIT(COL_PAYLOAD);
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		recording_note(description->recording,
			       "trc does not use branch stacks; they were skipped");
	return recording_add_event(description->recording, &event);
}

void description_apply(struct description *description, struct decoder *decoder)
{
	struct recording *recording = description->recording;

	for (; description->events_given < description->events.count; description->events_given++) {
		const struct described_event *event =
			&description->events.items[description->events_given];
		bool sideband = is_dummy(&event->attr) && description->events.count > 1;
		struct stream stream = { .attr = event->attr,
					 .event = sideband ? STREAM_SIDEBAND :
							     add_event(description, event) };
		u32 index = decoder_add_stream(decoder, &stream);

		vec_for_each(id, &event->ids)
			decoder_add_id(decoder, index, *id);
	}
	for (; description->files_given < description->files.count; description->files_given++) {
		const struct described_file *file =
			&description->files.items[description->files_given];

		decoder_add_identity(decoder, file->path, &file->identity);
	}
	if (description->clock_unix_ns && recording->start_ns)
		recording->start_unix_ns =
			description->clock_unix_ns + (recording->start_ns - description->clock_ns);
}
