/* speedscope's own format: a sampled profile for each thread and metric, in time order. */
#include "format/export/export.h"
#include "format/export/json.h"
#include "format/export/labels.h"

struct writer {
	const struct export_job *job;
	struct moment_index index;
	u32_vec paths; /* of the profile at hand */
	u64_vec weights;
	u32_vec frames;
	struct buf label;
	size_t profiles, heaviest;
	u64 heaviest_weight;
};

static void writer_release(struct writer *writer)
{
	moment_index_release(&writer->index);
	vec_release(&writer->paths);
	vec_release(&writer->weights);
	vec_release(&writer->frames);
	buf_release(&writer->label);
}

/* speedscope colours by file, and tells functions of one name apart by it. */
static void add_frame(struct writer *writer, const struct function *function)
{
	const struct view *view = writer->job->view;
	struct buf *out = &writer->job->to->out.buf;

	buf_str(out, "{\"name\":");
	text_json(out, function_label(&writer->label, view, function));
	if (function->module) {
		buf_str(out, ",\"file\":");
		text_json(out, view_text(view, function->module));
	}
	buf_char(out, '}');
}

/* Gathers a thread's samples, with neighbours of one path as one, and returns their weight. */
static u64 gather(struct writer *writer, u32 thread, u32 metric)
{
	const struct moment_index *index = &writer->index;
	u64 total = 0;

	writer->paths.count = writer->weights.count = 0;
	for (u32 at = index->starts[thread]; at < index->starts[thread + 1]; at++) {
		const struct moment *moment = &writer->job->moments->all.items[index->order[at]];

		if (export_moment_metric(writer->job, moment) != metric)
			continue;
		if (!writer->paths.count || vec_last(&writer->paths) != moment->path) {
			vec_push(&writer->paths, moment->path);
			vec_push(&writer->weights, 0);
		}
		vec_last(&writer->weights) += moment->weight;
		total += moment->weight;
	}
	return total;
}

static void add_stack(struct writer *writer, u32 path)
{
	const struct view *view = writer->job->view;
	struct buf *out = &writer->job->to->out.buf;

	for (; path; path = view->calls.items[path].parent)
		vec_push(&writer->frames, view_call_site(view, path)->function);
	buf_char(out, '[');
	for (size_t i = 0; writer->frames.count; i++) {
		json_next(out, i);
		buf_signed(out, writer->frames.items[--writer->frames.count], 0);
	}
	buf_char(out, ']');
}

static struct error *write_profile(struct writer *writer, u32 thread, u32 metric)
{
	const struct export_job *job = writer->job;
	const struct metric *about = &job->profile->metrics.items[metric];
	u64 total = gather(writer, thread, metric);
	struct buf *out = &job->to->out.buf;

	if (!writer->paths.count)
		return NULL;
	if (metric == job->metric && total > writer->heaviest_weight) {
		writer->heaviest = writer->profiles;
		writer->heaviest_weight = total;
	}
	json_next(out, writer->profiles++);
	comm_label(&writer->label, moments_comm(job->moments, thread));
	buf_printf(&writer->label, " (%d/%d): %s", job->moments->threads.items[thread].pid,
		   job->moments->threads.items[thread].tid, about->name);
	buf_str(out, "{\"type\":\"sampled\",\"name\":");
	text_json(out, buf_cstr(&writer->label));
	buf_printf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%llu,",
		   about->time ? "nanoseconds" : "none", total);
	JSON_ARRAY(out, "weights", i, writer->weights.count,
		   buf_decimal(out, writer->weights.items[i], 0), ",\"samples\":[");
	for (size_t i = 0; i < writer->paths.count; i++) {
		json_next(out, i);
		add_stack(writer, writer->paths.items[i]);
		TRY(destination_step(job->to));
	}
	buf_str(out, "]}");
	return NULL;
}

struct error *export_speedscope(const struct export_job *job)
{
	AUTO_RELEASE(writer)
	struct writer writer = { .job = job, .index = moments_by_thread(job->moments) };
	struct buf *out = &job->to->out.buf;

	buf_str(out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
		     "\"exporter\":\"trc " TRC_VERSION "\",\"name\":");
	text_json(out, job->title);
	buf_str(out, ",\"shared\":{");
	JSON_ARRAY(out, "frames", i, job->view->functions.count,
		   add_frame(&writer, &job->view->functions.items[i]), "},\"profiles\":[");
	for (u32 metric = 0; metric < job->profile->metrics.count; metric++) {
		if (!job->profile->metrics.items[metric].total.samples)
			continue;
		for (u32 thread = 0; thread < job->moments->threads.count; thread++)
			TRY(write_profile(&writer, thread, metric));
	}
	buf_printf(out, "],\"activeProfileIndex\":%zu}\n", writer.heaviest);
	return NULL;
}
