/*
 * The Firefox Profiler's processed format, which unlike its Gecko format has weights. Version 60 is
 * the first whose threads share their tables; the profiler upgrades older versions as it loads
 * them. A function of the view is both a func and a frame, and a call is a stack.
 */
#include "format/export/export.h"
#include "format/export/json.h"
#include "format/export/labels.h"

enum {
	RESOURCE_LIBRARY = 1,
	/* A sample has no length, so a wait is cut into pieces that a time range can select. */
	PIECES_OF_WHOLE = 500,
};

/* The profiler needs a grey one. */
static const struct {
	const char *name, *colour;
} categories[CLASSES] = {
	[CLASS_USER] = { "User", "yellow" },
	[CLASS_KERNEL] = { "Kernel", "orange" },
	[CLASS_JIT] = { "JIT", "green" },
	[CLASS_THREAD] = { "Thread", "lightgreen" },
	[CLASS_BLOCKED] = { "Blocked", "lightblue" },
	[CLASS_RUNNABLE] = { "Runnable", "red" },
	[CLASS_OTHER] = { "Other", "grey" },
};

struct point {
	u64 time_ns, weight;
	u32 path;
};

struct writer {
	const struct export_job *job;
	const struct metric *metric;
	bool waits; /* whether the metric has any */
	struct buf *out;
	struct moment_index index;
	VEC(struct point) points; /* of the thread at hand */
	struct u32_map tids; /* how often each was written */
	struct buf label;
};

static void writer_release(struct writer *writer)
{
	moment_index_release(&writer->index);
	vec_release(&writer->points);
	u32_map_release(&writer->tids);
	buf_release(&writer->label);
}

static void add_ms(struct buf *out, u64 ns)
{
	buf_decimal(out, ns, 0);
	buf_str(out, "e-6");
}

static void add_meta(const struct writer *writer)
{
	const struct export_job *job = writer->job;
	const struct recording *recording = job->profile->recording;
	const struct event *leader = &recording->events.items[writer->metric->leader];
	u64 first_ns = job->moments->first_ns, interval_ns = NS_PER_MS;
	u64 delay_ns = first_ns > recording->start_ns ? first_ns - recording->start_ns : 0;
	struct buf *out = writer->out;

	if (leader->rate && leader->frequency)
		interval_ns = NS_PER_SEC / leader->rate;
	else if (leader->rate && writer->metric->time && event_state(leader) == STATE_RUNNING)
		interval_ns = leader->rate;
	buf_str(out,
		"\"meta\":{\"version\":32,\"preprocessedProfileVersion\":60,\"processType\":0,"
		"\"stackwalk\":1,\"symbolicated\":true,\"symbolicationNotSupported\":true,"
		"\"usesOnlyOneStackType\":true,\"sourceCodeIsNotOnSearchfox\":true,"
		"\"markerSchema\":[],\"importedFrom\":\"trc\",\"sampleUnits\":{\"time\":\"ms\","
		"\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"},\"product\":");
	text_json(out, job->title);
	buf_str(out, ",\"interval\":");
	add_ms(out, interval_ns);
	buf_str(out, ",\"startTime\":");
	add_ms(out, recording->start_unix_ns ? recording->start_unix_ns + delay_ns : 0);
	buf_char(out, ',');
	JSON_ARRAY(out, "categories", i, CLASSES,
		   buf_printf(out,
			      "{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
			      categories[i].name, categories[i].colour),
		   "},");
}

static void add_lib(struct buf *out, const char *path)
{
	buf_str(out, "{\"arch\":\"\",\"breakpadId\":\"\",\"codeId\":null,\"name\":");
	text_json(out, path_basename(path));
	buf_str(out, ",\"debugName\":");
	text_json(out, path_basename(path));
	buf_str(out, ",\"path\":");
	text_json(out, path);
	buf_str(out, ",\"debugPath\":");
	text_json(out, path);
	buf_char(out, '}');
}

/* Appends a column for each key, with the same value in every row, and ends the table. */
static void end_table(struct buf *out, size_t length, const char *value, const char *const *keys)
{
	for (; *keys; keys++) {
		buf_printf(out, "\"%s\":[", *keys);
		for (size_t i = 0; i < length; i++) {
			json_next(out, i);
			buf_str(out, value);
		}
		buf_str(out, "],");
	}
	buf_printf(out, "\"length\":%zu},", length);
}

#define END_TABLE(out, length, value, ...) \
	end_table(out, length, value, (const char *const[]){ __VA_ARGS__, NULL })

/* The strings are the functions' names and then those of the libraries. */
static void add_functions(struct writer *writer)
{
	const struct view *view = writer->job->view;
	const struct function *functions = view->functions.items;
	size_t count = view->functions.count;
	AUTO_RELEASE(strings) struct strings paths = { 0 };
	AUTO_FREE u32 *path = xcalloc(count, sizeof(*path));
	struct buf *out = writer->out;

	for (size_t i = 0; i < count; i++) {
		if (functions[i].module)
			path[i] = strings_intern(&paths, view_text(view, functions[i].path));
	}

	size_t libs = strings_count(&paths) - 1;

	JSON_ARRAY(out, "libs", i, libs, add_lib(out, strings_get(&paths, i + 1)), ",\"shared\":{");
	JSON_ARRAY(out, "stringArray", i, count + libs,
		   text_json(out, i < count ? function_label(&writer->label, view, &functions[i]) :
					      path_basename(strings_get(&paths, i - count + 1))),
		   ",\"resourceTable\":{");
	JSON_ARRAY(out, "lib", i, libs, buf_signed(out, i, 0), ",");
	JSON_ARRAY(out, "name", i, libs, buf_signed(out, count + i, 0), ",");
	JSON_ARRAY(out, "type", i, libs, buf_signed(out, RESOURCE_LIBRARY, 0), ",");
	END_TABLE(out, libs, "null", "host");

	buf_str(out, "\"funcTable\":{");
	JSON_ARRAY(out, "name", i, count, buf_signed(out, i, 0), ",");
	JSON_ARRAY(out, "resource", i, count, buf_signed(out, (s64)path[i] - 1, 0), ",");
	JSON_ARRAY(out, "isJS", i, count, buf_str(out, "false"), ",");
	JSON_ARRAY(out, "relevantForJS", i, count, buf_str(out, "false"), ",");
	END_TABLE(out, count, "null", "source", "lineNumber", "columnNumber");

	buf_str(out, "\"frameTable\":{");
	JSON_ARRAY(out, "func", i, count, buf_signed(out, i, 0), ",");
	JSON_ARRAY(out, "category", i, count,
		   buf_signed(out, function_class(view, &functions[i]), 0), ",");
	JSON_ARRAY(out, "address", i, count, buf_signed(out, -1, 0), ",");
	JSON_ARRAY(out, "inlineDepth", i, count, buf_signed(out, 0, 0), ",");
	JSON_ARRAY(out, "subcategory", i, count, buf_signed(out, 0, 0), ",");
	END_TABLE(out, count, "null", "nativeSymbol", "innerWindowID", "line", "column");
}

static void add_stack_id(struct buf *out, u32 call)
{
	if (call)
		buf_signed(out, call - 1, 0);
	else
		buf_str(out, "null");
}

static void add_stacks(const struct writer *writer)
{
	const struct view *view = writer->job->view;
	size_t count = view->calls.count - 1;
	struct buf *out = writer->out;

	buf_str(out, "\"nativeSymbols\":{");
	END_TABLE(out, 0, "", "libIndex", "address", "name", "functionSize");
	buf_str(out, "\"sources\":{");
	END_TABLE(out, 0, "", "id", "filename");
	buf_printf(out, "\"stackTable\":{\"length\":%zu,", count);
	JSON_ARRAY(out, "frame", i, count,
		   buf_signed(out, view_call_site(view, i + 1)->function, 0), ",");
	JSON_ARRAY(out, "prefix", i, count, add_stack_id(out, view->calls.items[i + 1].parent),
		   "}},");
}

/* The profiler needs times that never go back. */
static void gather(struct writer *writer, u32 thread)
{
	const struct moments *moments = writer->job->moments;
	u64 piece_ns = MAX(NS_PER_MS, (moments->last_ns - moments->first_ns) / PIECES_OF_WHOLE);
	u64 latest_ns = 0;

	writer->points.count = 0;
	for (u32 at = writer->index.starts[thread]; at < writer->index.starts[thread + 1]; at++) {
		const struct moment *moment = &moments->all.items[writer->index.order[at]];
		u64 end_ns = MAX(latest_ns, moment->end_ns - moments->first_ns);
		u64 pieces = MIN(moment->length_ns, end_ns - latest_ns) / piece_ns;

		if (export_moment_metric(writer->job, moment) != writer->job->metric)
			continue;
		if (pieces && pieces * piece_ns == moment->weight)
			pieces--;
		for (u64 left = pieces + 1; left--;) {
			u64 weight = left == pieces ? moment->weight - pieces * piece_ns : piece_ns;

			vec_push(&writer->points,
				 (struct point){ end_ns - left * piece_ns, weight, moment->path });
		}
		latest_ns = end_ns;
	}
}

static void add_samples(const struct writer *writer)
{
	const struct point *points = writer->points.items;
	size_t count = writer->points.count;
	struct buf *out = writer->out;

	buf_printf(out, "\"samples\":{\"length\":%zu,\"weightType\":\"%s\",", count,
		   writer->metric->time ? "tracing-ms" : "samples");
	JSON_ARRAY(out, "stack", i, count, add_stack_id(out, points[i].path), ",");
	JSON_ARRAY(out, "time", i, count, add_ms(out, points[i].time_ns), ",");
	/* With this, the track shows the CPU's use; without it, the three states. */
	if (writer->metric->time && !writer->waits)
		JSON_ARRAY(out, "threadCPUDelta", i, count, buf_decimal(out, points[i].weight, 0),
			   ",");
	if (writer->metric->time)
		JSON_ARRAY(out, "weight", i, count, add_ms(out, points[i].weight), "}");
	else
		JSON_ARRAY(out, "weight", i, count, buf_decimal(out, points[i].weight, 0), "}");
}

static void add_thread(struct writer *writer, u32 index)
{
	const struct moments *moments = writer->job->moments;
	const struct moment_thread *thread = &moments->threads.items[index];
	const char *name = comm_label(&writer->label, moments_comm(moments, index));
	u32 repeat = (*u32_map_slot(&writer->tids, (u32)thread->tid))++;
	struct buf *out = writer->out;

	buf_str(out, "{\"name\":");
	text_json(out, name);
	buf_str(out, ",\"processName\":");
	text_json(out, name);
	/* A thread that changed its name is several here, and each needs an id of its own. */
	if (repeat)
		buf_printf(out, ",\"tid\":\"%d.%u\"", thread->tid, repeat);
	else
		buf_printf(out, ",\"tid\":%d", thread->tid);
	buf_printf(out,
		   ",\"pid\":\"%d\",\"isMainThread\":%s,\"processType\":\"default\","
		   "\"processStartupTime\":0,\"processShutdownTime\":null,\"registerTime\":0,"
		   "\"unregisterTime\":null,\"pausedRanges\":[],\"markers\":{",
		   thread->pid, thread->pid == thread->tid && !repeat ? "true" : "false");
	END_TABLE(out, 0, "", "data", "name", "startTime", "endTime", "phase", "category");
	add_samples(writer);
	buf_char(out, '}');
}

struct error *export_firefox(const struct export_job *job)
{
	AUTO_RELEASE(writer)
	struct writer writer = {
		.job = job,
		.metric = &job->profile->metrics.items[job->metric],
		.out = &job->to->out.buf,
		.index = moments_by_thread(job->moments),
	};
	size_t written = 0;

	vec_for_each(moment, &job->moments->all)
		writer.waits |=
			moment->length_ns && export_moment_metric(job, moment) == job->metric;
	buf_char(writer.out, '{');
	add_meta(&writer);
	add_functions(&writer);
	add_stacks(&writer);
	buf_str(writer.out, "\"threads\":[");
	for (u32 thread = 0; thread < job->moments->threads.count; thread++) {
		gather(&writer, thread);
		if (!writer.points.count)
			continue;
		json_next(writer.out, written++);
		add_thread(&writer, thread);
		TRY(destination_step(job->to));
	}
	buf_str(writer.out, "]}\n");
	return NULL;
}
