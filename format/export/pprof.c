/*
 * pprof's protobuf. Messages that follow each other add up to one, so each item is packed as a
 * profile of its own and nothing but ids is kept.
 */
#include <format/pprof.pb-c.h>

#include "format/export/export.h"
#include "format/export/labels.h"
#include "lib/base/text.h"

/* One address: a site, and the place of the function that it is inlined into. */
struct place {
	u32 outer, site;
	bool written;
};

/* What a call is to pprof. */
struct step {
	u32 place;
	u32 caller; /* the call above the functions that share its address */
};

struct writer {
	const struct export_job *job;
	const struct view *view;
	struct strings strings;
	VEC(struct place) places; /* the index is the location's id */
	struct step *steps; /* by call */
	struct u32_map functions; /* ids, by the view's function and file */
	u32 *columns; /* by metric, the index of its first value */
	size_t value_count;
	u32_vec locations;
	VEC(Pprof__Line) lines;
	VEC(Pprof__Line *) line_pointers;
	struct buf label;
};

static void writer_release(struct writer *writer)
{
	strings_release(&writer->strings);
	vec_release(&writer->places);
	free(writer->steps);
	u32_map_release(&writer->functions);
	free(writer->columns);
	vec_release(&writer->locations);
	vec_release(&writer->lines);
	vec_release(&writer->line_pointers);
	buf_release(&writer->label);
}

static void add_part(const struct writer *writer, const Pprof__Profile *part)
{
	struct buf *out = &writer->job->to->out.buf;
	u8 *room = (u8 *)buf_reserve(out, pprof__profile__get_packed_size(part));

	out->size += pprof__profile__pack(part, room);
}

/* Appends one item to a repeated field of the profile. */
#define ADD_ITEM(writer, field, item)                       \
	do {                                                \
		Pprof__Profile part = PPROF__PROFILE__INIT; \
		__auto_type only = (item);                  \
		part.n_##field = 1;                         \
		part.field = &only;                         \
		add_part(writer, &part);                    \
	} while (0)

static u32 text_id(struct writer *writer, const char *text)
{
	if (text_is_utf8(text))
		return strings_intern(&writer->strings, text);

	AUTO_RELEASE(buf) struct buf valid = { 0 };

	text_utf8(&valid, text);
	return strings_intern(&writer->strings, buf_cstr(&valid));
}

/* "cpu" and "wall" are the names that continuous profilers know. */
static const char *metric_type(const struct profile *profile, u32 metric)
{
	const struct metric *about = &profile->metrics.items[metric];
	bool runs = false, waits = false;

	for (size_t i = 0; i < profile->event_metrics.count; i++) {
		bool running = event_state(&profile->recording->events.items[i]) == STATE_RUNNING;

		runs |= profile->event_metrics.items[i] == metric && running;
		waits |= profile->event_metrics.items[i] == metric && !running;
	}
	if (!about->time || !runs)
		return about->name;
	return waits ? "wall" : metric == 0 ? "cpu" : about->name;
}

static Pprof__ValueType value_type(struct writer *writer, const char *name, bool time)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;

	type.type = text_id(writer, name);
	type.unit = text_id(writer, time ? "nanoseconds" : "count");
	return type;
}

/* Each metric has two values: its samples and its weight. */
static void add_types(struct writer *writer)
{
	const struct profile *profile = writer->job->profile;

	writer->columns = xcalloc(profile->metrics.count, sizeof(*writer->columns));
	for (u32 metric = writer->job->metric; metric < profile->metrics.count; metric++) {
		const struct metric *about = &profile->metrics.items[metric];
		AUTO_FREE char *counted = xasprintf("%s-samples", about->name);
		bool first = metric == writer->job->metric;

		if (!first && !about->total.samples)
			continue;

		Pprof__ValueType samples = value_type(writer, first ? "samples" : counted, false);
		Pprof__ValueType weight =
			value_type(writer, metric_type(profile, metric), about->time);

		ADD_ITEM(writer, sample_types, &samples);
		ADD_ITEM(writer, sample_types, &weight);
		writer->columns[metric] = writer->value_count;
		writer->value_count += 2;
	}
}

static void add_header(struct writer *writer)
{
	const struct export_job *job = writer->job;
	const struct recording *recording = job->profile->recording;
	const struct metric *metric = &job->profile->metrics.items[job->metric];
	Pprof__ValueType type =
		value_type(writer, metric_type(job->profile, job->metric), metric->time);
	Pprof__Profile header = PPROF__PROFILE__INIT;
	AUTO_RELEASE(buf) struct buf comments = { 0 };

	header.time_ns = recording->start_unix_ns;
	header.duration_ns = recording->end_ns > recording->start_ns ?
				     recording->end_ns - recording->start_ns :
				     recording->last_sample_ns - recording->first_sample_ns;
	header.period_type = &type;
	header.period = metric->total.weight / MAX(metric->total.samples, 1ULL);
	header.default_sample_type = type.type;
	add_part(writer, &header);

	trust_describe(&job->profile->trust, job->view, recording, &comments);
	for (char *rest = buf_cstr(&comments); rest && *rest;)
		ADD_ITEM(writer, comments, (int64_t)text_id(writer, strsep(&rest, "\n")));
}

static void add_mapping(struct writer *writer, u32 id)
{
	const struct image *image = &writer->view->images.items[id];
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	char build_id[2 * BUILD_ID_MAX + 1];

	mapping.id = id;
	mapping.start = image->size ? image->start : 0;
	mapping.limit = image->size ? image->start + image->size : UINT64_MAX;
	mapping.file_offset = image->size ? image->file_offset : 0;
	mapping.path = text_id(writer, view_text(writer->view, image->path));
	mapping.build_id = text_id(writer, identity_build_id(&image->identity, build_id));
	/* Otherwise pprof names the frames again, from whatever files it finds. */
	mapping.has_functions = mapping.has_files = mapping.has_lines = mapping.has_inlines = true;
	ADD_ITEM(writer, mappings, &mapping);
}

/* pprof takes the first for the program: here, the file with most sites that is no library. */
static void add_mappings(struct writer *writer)
{
	const struct view *view = writer->view;
	AUTO_FREE u32 *sites = xcalloc(view->images.count, sizeof(*sites));
	u32 program = 0;

	vec_for_each(site, &view->sites) {
		const struct image *image = &view->images.items[site->image];

		if (image->kind == OBJECT_FILE &&
		    !strstr(path_basename(view_text(view, image->path)), ".so") &&
		    ++sites[site->image] > sites[program])
			program = site->image;
	}
	if (program)
		add_mapping(writer, program);
	for (u32 id = 1; id < view->images.count; id++) {
		if (id != program)
			add_mapping(writer, id);
	}
}

static void find_places(struct writer *writer)
{
	const struct view *view = writer->view;
	AUTO_RELEASE(u32_map) struct u32_map ids = { 0 };

	writer->steps = xcalloc(view->calls.count, sizeof(*writer->steps));
	vec_extend(&writer->places, 1);
	for (u32 id = 1; id < view->calls.count; id++) {
		const struct call *call = &view->calls.items[id];
		const struct site *site = view_call_site(view, id);
		const struct site *above = view_call_site(view, call->parent);
		/* A pattern may have taken away the function that a site is inlined into. */
		bool inside = site->inlined && above->image == site->image &&
			      above->offset == site->offset;
		struct place place = { .outer = inside ? writer->steps[call->parent].place : 0,
				       .site = call->site };
		u32 *known = u32_map_slot(&ids, (u64)place.outer << 32 | place.site);

		if (!*known)
			*known = vec_push(&writer->places, place);
		writer->steps[id].place = *known;
		writer->steps[id].caller =
			inside ? writer->steps[call->parent].caller : call->parent;
	}
}

static u32 function_id(struct writer *writer, const struct site *site)
{
	const struct view *view = writer->view;
	const struct function *named = &view->functions.items[site->function];
	u32 *id = u32_map_slot(&writer->functions, (u64)site->function << 32 | site->file);
	Pprof__Function function = PPROF__FUNCTION__INIT;

	if (*id)
		return *id;
	function.id = *id = writer->functions.count;
	function.name = text_id(writer, function_label(&writer->label, view, named));
	/* Where the two names are the same, pprof demangles, and cuts at any bracket. */
	function.system_name = text_id(writer, view_text(view, named->raw_name));
	if (function.system_name == function.name)
		function.system_name = 0;
	function.file = text_id(writer, view_text(view, site->file));
	ADD_ITEM(writer, functions, &function);
	return *id;
}

static void add_location(struct writer *writer, u32 id)
{
	const struct view *view = writer->view;
	const struct site *site = &view->sites.items[writer->places.items[id].site];
	const struct image *image = &view->images.items[site->image];
	Pprof__Location location = PPROF__LOCATION__INIT;

	location.id = id;
	location.mapping = site->image;
	location.address = site->offset + (image->size ? image->start - image->file_offset : 0);
	writer->lines.count = writer->line_pointers.count = 0;
	for (u32 place = id; place; place = writer->places.items[place].outer) {
		Pprof__Line line = PPROF__LINE__INIT;

		site = &view->sites.items[writer->places.items[place].site];
		line.function = function_id(writer, site);
		line.line = site->line;
		vec_push(&writer->lines, line);
	}
	vec_for_each(line, &writer->lines)
		vec_push(&writer->line_pointers, line);
	location.n_lines = writer->line_pointers.count;
	location.lines = writer->line_pointers.items;
	ADD_ITEM(writer, locations, &location);
	writer->places.items[id].written = true;
}

static Pprof__Label make_label(struct writer *writer, const char *key, const char *text, s64 number)
{
	Pprof__Label label = PPROF__LABEL__INIT;

	label.key = text_id(writer, key);
	label.text = text_id(writer, text);
	label.number = number;
	return label;
}

static void add_sample(struct writer *writer, const struct profile_row *row, int64_t *values)
{
	static const char *const states[] = { "running", "runnable", "blocked" };
	const struct profile *profile = writer->job->profile;
	const struct context *context = &profile->contexts.items[row->context];
	const char *comm = comm_label(&writer->label, view_text(writer->view, context->comm));
	enum thread_state state = event_state(&profile->recording->events.items[context->event]);
	int64_t *own = values + writer->columns[profile_row_metric(profile, row)];
	Pprof__Label labels[] = {
		make_label(writer, "thread", comm, 0),
		make_label(writer, "pid", "", context->pid),
		make_label(writer, "tid", "", context->tid),
		make_label(writer, "state", states[state], 0),
	};
	Pprof__Sample sample = PPROF__SAMPLE__INIT;

	writer->locations.count = 0;
	for (u32 call = row->path; call; call = writer->steps[call].caller) {
		if (!writer->places.items[writer->steps[call].place].written)
			add_location(writer, writer->steps[call].place);
		vec_push(&writer->locations, writer->steps[call].place);
	}
	own[0] = row->cost.samples;
	own[1] = row->cost.weight;
	sample.n_locations = writer->locations.count;
	sample.locations = writer->locations.items;
	sample.n_values = writer->value_count;
	sample.values = values;
	sample.n_labels = ARRAY_SIZE(labels);
	sample.labels = (Pprof__Label *[]){ &labels[0], &labels[1], &labels[2], &labels[3] };
	ADD_ITEM(writer, samples, &sample);
	own[0] = own[1] = 0;
}

struct error *export_pprof(const struct export_job *job)
{
	AUTO_RELEASE(writer) struct writer writer = { .job = job, .view = job->view };

	add_types(&writer);
	add_header(&writer);
	add_mappings(&writer);
	find_places(&writer);

	AUTO_FREE int64_t *values = xcalloc(writer.value_count, sizeof(*values));

	vec_for_each(row, &job->profile->rows) {
		add_sample(&writer, row, values);
		TRY(destination_step(job->to));
	}
	for (size_t i = 0; i < strings_count(&writer.strings); i++) {
		const char *text = strings_get(&writer.strings, i);

		ADD_ITEM(&writer, strings, ((ProtobufCBinaryData){ strlen(text), (u8 *)text }));
		TRY(destination_step(job->to));
	}
	return NULL;
}
