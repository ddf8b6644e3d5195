#include "lib/capture/resolver.h"

#include "lib/base/spread.h"

#define MAX_BATCH_PAYLOAD (8 * MIB)
/* So that damage costs a bounded part even of a recording whose tables stay small. */
#define MAX_SEGMENT_SAMPLES (16 * MIB)
/* perf's mark on the LOST_SAMPLES record that counts what its filter dropped. */
#define MISC_LOST_SAMPLES_BPF BIT(15)

void resolver_init(struct resolver *resolver, struct recording *recording, struct sink *sink,
		   const struct decoder_options *options)
{
	resolver->recording = recording;
	resolver->sink = sink;
	resolver->deduplicate = options->deduplicate;
	vec_push(&resolver->sources, (struct source_id){ .cpu = -1 });
	interner_init(&resolver->interner);
	sideband_init(&resolver->sideband, &resolver->interner, options->live, &options->search);
	resolver->stacks.interner = &resolver->interner;
	resolver->stacks.unwinder = unwinder_new(recording_info(recording, INFO_ARCH));
	resolver->snapshots = snapshots_new();
	resolver->backlog.threads = spread_threads();
	resolver->batch.recording = recording;
	resolver->batch.tables = &resolver->interner.tables;
}

void resolver_release(struct resolver *resolver)
{
	batch_release(&resolver->batch);
	backlog_release(&resolver->backlog);
	snapshots_free(resolver->snapshots);
	unwinder_free(resolver->stacks.unwinder);
	sideband_release(&resolver->sideband);
	interner_release(&resolver->interner);
	vec_release(&resolver->streams);
	vec_release(&resolver->sources);
	u32_map_release(&resolver->source_by_id);
	u64_map_release(&resolver->creds);
	u64_map_release(&resolver->throttled_since);
	u64_map_release(&resolver->last_values);
}

struct error *resolver_flush(struct resolver *resolver)
{
	struct batch *batch = &resolver->batch;

	interner_name_late(&resolver->interner, 0);
	if (!batch->count)
		return NULL;
	resolver->segment_samples += batch->count;
	batch_add_columns(batch, resolver->sink->columns);

	struct error *error = resolver->sink->batch(resolver->sink, batch);

	batch->count = 0;
	batch->payloads.size = 0;
	return error;
}

struct error *resolver_end_segment(struct resolver *resolver)
{
	TRY(resolver_flush(resolver));
	TRY(sink_end_segment(resolver->sink, &resolver->interner.tables));
	interner_restart(&resolver->interner);
	resolver->segment_samples = 0;
	return NULL;
}

static void choose_columns(struct resolver *resolver)
{
	u64 columns = 0;

	vec_for_each(event, &resolver->recording->events)
		columns |= event->columns;
	resolver->known_events = resolver->recording->events.count;
	resolver->batch.blank = ~columns;
	columns &= resolver->sink->columns;
	batch_add_columns(&resolver->batch, columns);
	resolver->column_count = 0;
	for (int column = 0; column < COLUMNS; column++) {
		if (columns & BIT(column))
			resolver->columns[resolver->column_count++] = column;
	}
}

static void resolve(struct resolver *resolver, struct task *task, struct raw_sample *sample,
		    u64 columns, struct stack_style style)
{
	struct interner *interner = &resolver->interner;
	u64 *values = sample->values;

	interner->time_ns = values[COL_TIME];
	interner->epoch =
		jits_advance(interner->jits, interner->time_ns) + resolver->sideband.kernel_epoch;
	values[COL_THREAD] = intern_thread(interner, task);
	if (columns & BIT(COL_STACK))
		values[COL_STACK] = stack_build(&resolver->stacks, task, sample, style);
	if (columns & BIT(COL_DATA))
		values[COL_DATA] = intern_data(interner, task->process, values[COL_ADDR]);
	if (columns & BIT(COL_CGROUP))
		values[COL_CGROUP] =
			strings_intern(&interner->tables.strings,
				       sideband_cgroup(&resolver->sideband, sample->cgroup_id));
	if (columns & BIT(COL_PAYLOAD))
		values[COL_PAYLOAD] = batch_add_payload(&resolver->batch, sample->payload.at,
							cursor_left(&sample->payload));
}

static struct error *add_to_batch(struct resolver *resolver, u32 event_index, struct task *task,
				  struct raw_sample *sample, struct stack_style style)
{
	struct event *event = &resolver->recording->events.items[event_index];
	struct batch *batch = &resolver->batch;
	u64 columns = event->columns & resolver->sink->columns;

	event->counts.samples++;
	recording_cover(resolver->recording, sample->values[COL_TIME], sample->values[COL_TIME]);
	if (!columns)
		return NULL;
	if (unlikely(resolver->known_events != resolver->recording->events.count))
		choose_columns(resolver);
	sample->values[COL_EVENT] = event_index;
	resolve(resolver, task, sample, columns, style);
	for (size_t i = 0, at = batch->count++; i < resolver->column_count; i++) {
		int column = resolver->columns[i];

		batch->columns[column][at] = columns & BIT(column) ? sample->values[column] : 0;
	}
	if (unlikely(interner_is_full(&resolver->interner) ||
		     resolver->segment_samples >= MAX_SEGMENT_SAMPLES))
		return resolver_end_segment(resolver);
	if (unlikely(batch->count == BATCH_MAX_SAMPLES || batch->payloads.size > MAX_BATCH_PAYLOAD))
		return resolver_flush(resolver);
	return NULL;
}

struct error *resolver_catch_up(struct resolver *resolver)
{
	struct backlog *backlog = &resolver->backlog;
	struct error *error = NULL;

	backlog_unwind(backlog, resolver->stacks.unwinder);
	for (size_t i = 0; i < backlog->samples.count && !error; i++) {
		struct waiting_sample *waiting = &backlog->samples.items[i];

		error = add_to_batch(resolver, waiting->event, waiting->task, &waiting->sample,
				     waiting->style);
	}
	backlog->samples.count = 0;
	return error;
}

static inline struct error *add_sample(struct resolver *resolver, u32 event, struct task *task,
				       struct raw_sample *sample, struct stack_style style)
{
	struct backlog *backlog = &resolver->backlog;
	bool worth_waiting =
		style.unwind && backlog->threads > 1 && resolver->sink->columns & BIT(COL_STACK);

	sample->user.in_kernel = sample->values[COL_MODE] == PERF_RECORD_MISC_KERNEL;
	if (likely(!worth_waiting && !backlog->samples.count))
		return add_to_batch(resolver, event, task, sample, style);
	vec_push(&backlog->samples,
		 (struct waiting_sample){
			 .event = event, .task = task, .sample = *sample, .style = style });
	return backlog->samples.count == BACKLOG_SIZE ? resolver_catch_up(resolver) : NULL;
}

static struct stream_state *stream_of_id(struct resolver *resolver, u64 id)
{
	const u32 *source = u32_map_find(&resolver->source_by_id, id);

	return &resolver->streams.items[resolver->sources.items[source ? *source : 0].stream];
}

/* A leader's sample carries the counts of its group: each that has grown becomes a sample. */
static struct error *add_group_samples(struct resolver *resolver, struct stream_state *leader,
				       struct task *task, struct stack_style style)
{
	const struct perf_event_attr *attr = &leader->stream.attr;
	const u64 times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	size_t time_words = __builtin_popcountll(attr->read_format & times);
	bool group = attr->read_format & PERF_FORMAT_GROUP;
	struct raw_sample *sample = &leader->sample;
	struct cursor in = sample->read_values;

	cursor_array(&in, group ? 1 + time_words : 0, sizeof(u64));
	while (cursor_left(&in)) {
		u64 value = cursor_u64(&in);

		cursor_array(&in, group ? 0 : time_words, sizeof(u64));

		u64 id = cursor_u64(&in);
		u64 *last = u64_map_slot(&resolver->last_values,
					 attr->inherit ? id ^ (u64)(u32)sample->tid << 32 : id);
		int event = stream_of_id(resolver, id)->stream.event;

		cursor_array(&in, !!(attr->read_format & PERF_FORMAT_LOST), sizeof(u64));
		sample->values[COL_PERIOD] = value - *last;
		sample->values[COL_ID] = id;
		*last = value;
		if (sample->values[COL_PERIOD] && event >= 0)
			TRY(add_sample(resolver, event, task, sample, style));
	}
	return NULL;
}

static void find_creds(struct resolver *resolver, const struct stream *stream, struct task *task,
		       u64 *values)
{
	const u64 *creds =
		stream->wire_creds ? u64_map_find(&resolver->creds, values[COL_CPU]) : NULL;

	if (!creds)
		task_read_creds(task, values[COL_TIME]);
	values[COL_UID] = creds ? (u32)*creds : task->uid;
	values[COL_GID] = creds ? *creds >> 32 : task->gid;
}

/* The kernel may give the second copy of a software event's sample the first one's id and time. */
static bool is_duplicate(struct task *task, const struct source_id *source, const u64 *values)
{
	u64 *first = u64_map_slot(&task->first_ids, (u64)source->stream << 32 | values[COL_CPU]);
	bool repeated = task->last_id == source->id && task->last_sample_ns == values[COL_TIME];

	if (!*first)
		*first = source->id;
	task->last_id = source->id;
	task->last_sample_ns = values[COL_TIME];
	return repeated || *first != source->id;
}

static struct error *take_sample(struct resolver *resolver, const struct perf_event_header *record,
				 const struct source_id *source)
{
	struct stream_state *state = &resolver->streams.items[source->stream];
	const struct stream *stream = &state->stream;
	const struct perf_event_attr *attr = &stream->attr;
	struct raw_sample *sample = &state->sample;

	if (stream->event < 0)
		return NULL;
	if (!sample_parse(attr, record, sample))
		return error_new("a sample is shorter than its event's fields");
	if (source->cpu >= 0)
		sample->values[COL_CPU] = source->cpu;

	struct task *task = tasks_get(&resolver->sideband.tasks, sample->pid, sample->tid);
	struct stack_style style = {
		.unwind = stream->snapshots || attr->sample_type & PERF_SAMPLE_STACK_USER,
		.check = resolver->sideband.live,
		.max_depth = attr->sample_max_stack,
	};

	if (unlikely(resolver->deduplicate) && is_duplicate(task, source, sample->values)) {
		state->duplicates += sample->values[COL_PERIOD];
		return NULL;
	}
	if (stream->snapshots) {
		if (!(attr->sample_type & PERF_SAMPLE_REGS_USER))
			sample->user = (struct user_stack){ 0 };
		snapshots_take(resolver->snapshots, sample, &sample->user);
	}
	if (resolver->recording->events.items[stream->event].columns &
	    (BIT(COL_UID) | BIT(COL_GID)))
		find_creds(resolver, stream, task, sample->values);
	if (attr->sample_type & PERF_SAMPLE_READ && attr->read_format & PERF_FORMAT_ID)
		return add_group_samples(resolver, state, task, style);
	return add_sample(resolver, stream->event, task, sample, style);
}

static struct event_counts *stream_counts(struct resolver *resolver,
					  const struct stream_state *state)
{
	int event = state->stream.event;

	return event < 0 ? NULL : &resolver->recording->events.items[event].counts;
}

static void take_throttle(struct resolver *resolver, const struct perf_event_header *record)
{
	struct cursor in = record_body(record);
	u64 time_ns = cursor_u64(&in);
	struct event_counts *counts =
		stream_counts(resolver, stream_of_id(resolver, cursor_u64(&in)));
	u64 instance = cursor_u64(&in);
	const u64 *since = u64_map_find(&resolver->throttled_since, instance);

	if (!counts)
		return;
	if (record->type == PERF_RECORD_THROTTLE) {
		counts->throttles++;
		*u64_map_slot(&resolver->throttled_since, instance) = time_ns;
	} else if (since) {
		counts->throttled_ns += time_ns > *since ? time_ns - *since : 0;
		u64_map_remove(&resolver->throttled_since, instance);
	}
}

static void take_loss(struct resolver *resolver, const struct perf_event_header *record,
		      struct stream_state *state)
{
	struct cursor in = record_body(record);

	if (record->type == PERF_RECORD_LOST)
		state = stream_of_id(resolver, cursor_u64(&in));

	struct event_counts *counts = stream_counts(resolver, state);
	u64 lost = cursor_u64(&in), before = MAX(state->lost_records, state->lost_samples);

	if (record->type == PERF_RECORD_LOST)
		state->lost_records += lost;
	else if (!(record->misc & MISC_LOST_SAMPLES_BPF))
		state->lost_samples += lost;
	else if (counts)
		counts->filtered_kernel += lost;
	*(counts ? &counts->lost : &resolver->recording->lost_sideband) +=
		MAX(state->lost_records, state->lost_samples) - before;
}

void resolver_prefetch(struct resolver *resolver, const struct perf_event_header *record,
		       u32 source)
{
	const struct stream *stream =
		&resolver->streams.items[resolver->sources.items[source].stream].stream;
	struct field_place ip = { 1 + !!(stream->attr.sample_type & PERF_SAMPLE_IDENTIFIER), 0 };
	const struct task *likely_task = resolver->sideband.tasks.recent;

	if (likely_task)
		intern_prefetch(&resolver->interner, likely_task->process,
				record_field(record, ip, 0));
}

struct error *resolver_take(struct resolver *resolver, const struct perf_event_header *record,
			    u32 source_index, u64 time_ns)
{
	const struct source_id *source = &resolver->sources.items[source_index];

	if (likely(record->type == PERF_RECORD_SAMPLE))
		return take_sample(resolver, record, source);
	TRY(resolver_catch_up(resolver));
	switch (record->type) {
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		take_throttle(resolver, record);
		return NULL;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		if (!resolver->sideband.live)
			take_loss(resolver, record, &resolver->streams.items[source->stream]);
		return NULL;
	default:
		resolver->interner.time_ns = time_ns;
		if (!sideband_apply(&resolver->sideband, record, time_ns))
			return error_new("a record of type %u ends early", record->type);
		return NULL;
	}
}

struct error *resolver_take_wire(struct resolver *resolver, const struct wire_head *record)
{
	const struct wire_creds *creds = (const void *)record;
	const struct wire_sample *wire = (const void *)record;
	struct raw_sample sample;

	if (record->kind == WIRE_CREDS) {
		*u64_map_slot(&resolver->creds, creds->cpu) = (u64)creds->gid << 32 | creds->uid;
		return NULL;
	}
	if (!sample_parse_wire(wire, &sample) || wire->event >= resolver->recording->events.count)
		return error_new("a sample from one of trc's own sources is malformed");

	struct task *task = tasks_get(&resolver->sideband.tasks, sample.pid, sample.tid);
	/* A runtime walks its own stacks, which end at its entry instead of the thread's. */
	struct stack_style style = { .unwind = wire->flags & WIRE_SNAPSHOT,
				     .check = resolver->recording->events.items[wire->event].kind !=
					      EVENT_CLR,
				     .max_depth = PERF_MAX_STACK_DEPTH,
				     .wire_flags = wire->flags };

	if (!task->comm && wire->comm[0]) {
		AUTO_FREE char *comm = xstrndup(wire->comm, sizeof(wire->comm));

		task_rename(task, comm);
	}
	if (style.unwind)
		snapshots_take_wire(resolver->snapshots, sample.tid, record->time_ns, &sample.user);
	return add_sample(resolver, wire->event, task, &sample, style);
}
