/*
 * perf's text, arranged so that PerfView arrives at the right weights.
 *
 * PerfView ignores periods. It weighs a sample by the time until the next one with the same CPU
 * number, and drops the last of each number. So each thread's samples are laid end to end, each as
 * long as its weight; every unbroken run of them gets a CPU number of its own; and an idle sample
 * ends the run, itself weighing nothing. A wait is the time between two sched_switch lines.
 */
#include <ctype.h>
#include <math.h>

#include "format/export/export.h"
#include "format/export/labels.h"
#include "format/export/zip.h"
#include "format/text/names.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

/* PerfView cannot read a module's name or a line's tail past 256 bytes from an archive. */
enum { LONGEST_NAME = 120 };

#define IDLE_FRAME "\t               0 idle (trc)\n\n"

/* The beginning or the end of a moment. */
struct line {
	u64 time_ns;
	u32 moment;
	u32 cpu : 31;
	u32 end : 1;
};

/* How far a thread's time is taken. */
struct track {
	u64 until_ns;
	u32 run; /* the CPU number of its run, or 0 between runs */
	u32 last; /* the run's latest moment */
};

DEFINE_MAP(track_map, u64, struct track, hash_u64, map_equal)

struct writer {
	const struct export_job *job;
	VEC(struct line) lines;
	size_t written;
	u32 runs;
	struct strings text;
	u32 *frames; /* lines of `text`, by function */
	u32 *comms; /* by thread */
	u32 event;
};

static void writer_release(struct writer *writer)
{
	vec_release(&writer->lines);
	strings_release(&writer->text);
	free(writer->frames);
	free(writer->comms);
}

/* Cuts a name short, and puts '_' for the bytes that would end it early. */
static char *make_safe(struct buf *name, const char *unsafe)
{
	name->size = MIN(name->size, (size_t)LONGEST_NAME);
	for (char *at = buf_cstr(name); (at = strpbrk(at, unsafe));)
		*at = '_';
	return name->data;
}

/* Under a module that ends in ".map", PerfView takes a word in brackets for the .NET assembly. */
static bool names_assembly(const char *symbol)
{
	const char *open = strstr(symbol, " [");
	const char *after = open ? strchr(open + 1, ' ') : NULL;

	return after && after[-1] == ']' && after - open > 3 && after[1];
}

static u32 intern_frame(struct writer *writer, const struct function *function, struct buf *line,
			struct buf *part)
{
	const struct view *view = writer->job->view;
	const char *module = view_text(view, function->module);
	const char *symbol = function->unknown ? "[unknown]" : function_label(part, view, function);
	bool generated = ends_with(module, ".map") || strstr(module, "jitted-");

	line->size = 0;
	buf_printf(line, "\t%16x %s (", 0, strcmp(symbol, "[]") == 0 ? "[unknown]" : symbol);
	if (generated)
		module = names_assembly(symbol) ? "perf.map" : "jit";
	part->size = 0;
	text_printable(part, *module && strcmp(module, "[]") != 0 ? module : "trc");
	buf_printf(line, "%s)\n", make_safe(part, "()"));
	return strings_append(&writer->text, line->data, line->size);
}

static void prepare_text(struct writer *writer)
{
	const struct export_job *job = writer->job;
	const struct metric *metric = &job->profile->metrics.items[job->metric];
	AUTO_RELEASE(buf) struct buf line = { 0 };
	AUTO_RELEASE(buf) struct buf part = { 0 };

	writer->frames = xcalloc(job->view->functions.count, sizeof(u32));
	for (size_t i = 0; i < job->view->functions.count; i++)
		writer->frames[i] =
			intern_frame(writer, &job->view->functions.items[i], &line, &part);

	/* PerfView takes leading digits for an id, and ends a name in a switch line at a space. */
	writer->comms = xcalloc(job->moments->threads.count + 1, sizeof(u32));
	for (size_t i = 0; i < job->moments->threads.count; i++) {
		const char *comm = moments_comm(job->moments, i);

		line.size = 0;
		buf_str(&line, isdigit((u8)*comm) ? "_" : "");
		comm_for_text(&line, comm);
		writer->comms[i] = strings_intern(&writer->text, make_safe(&line, " =;"));
	}

	/* What follows a colon would choose how PerfView reads the line. */
	line.size = 0;
	text_printable(&line, metric->time ? "cpu-clock" : metric->name);
	writer->event = strings_intern(&writer->text, make_safe(&line, ": "));
}

/*
 * How long a weight of 1 lasts. For an event that is no clock, it is the greatest power of ten, up
 * to a millisecond, that lets the busiest thread's samples fit into the recording.
 */
static double ns_per_unit(const struct export_job *job)
{
	const struct moments *moments = job->moments;
	AUTO_FREE u64 *weights = xcalloc(moments->threads.count + 1, sizeof(*weights));
	double span_ns = MAX(moments->last_ns - moments->first_ns, NS_PER_MS);
	u64 busiest = 1;

	if (job->profile->metrics.items[job->metric].time)
		return 1;
	vec_for_each(moment, &moments->all) {
		if (export_moment_metric(job, moment) == job->metric)
			busiest = MAX(busiest, weights[moment->thread] += moment->weight);
	}
	return MIN(pow(10, floor(log10(span_ns / busiest))), (double)NS_PER_MS);
}

static void end_run(struct writer *writer, struct track *track)
{
	if (track->run)
		vec_push(&writer->lines,
			 (struct line){ track->until_ns, track->last, track->run, true });
	track->run = 0;
}

static void place_moment(struct writer *writer, struct track *track, u32 index, u64 length_ns)
{
	const struct moment *moment = &writer->job->moments->all.items[index];
	u64 start_ns = MAX(moment->end_ns - MIN(moment->end_ns, length_ns), track->until_ns);

	/* A sample stands for its period only roughly, so a shorter gap breaks no run. */
	if (!moment->length_ns && track->run && start_ns - track->until_ns < length_ns)
		start_ns = track->until_ns;
	if (moment->length_ns || start_ns != track->until_ns)
		end_run(writer, track);
	if (moment->length_ns)
		vec_push(&writer->lines, (struct line){ start_ns + length_ns, index, 0, true });
	else if (!track->run)
		track->run = ++writer->runs;
	vec_push(&writer->lines, (struct line){ start_ns, index, track->run, false });
	track->until_ns = start_ns + length_ns;
	track->last = index;
}

static int compare_lines(const void *first, const void *second)
{
	const struct line *a = first, *b = second;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->moment, b->moment) ?: a->end - b->end;
}

static void lay_out(struct writer *writer, double scale)
{
	const struct moments *moments = writer->job->moments;
	AUTO_RELEASE(track_map) struct track_map tracks = { 0 };

	for (size_t i = 0; i < moments->all.count; i++) {
		const struct moment *moment = &moments->all.items[i];
		u32 tid = moments->threads.items[moment->thread].tid;
		/* Every CPU's idle thread has the id 0. */
		u64 key = tid ? tid : BIT(32) | moment->cpu;

		if (export_moment_metric(writer->job, moment) == writer->job->metric)
			place_moment(writer, track_map_slot(&tracks, key), i,
				     (u64)MIN(round(moment->weight * scale), 1e18));
	}
	map_for_each(entry, &tracks)
		end_run(writer, &entry->value);
	vec_sort(&writer->lines, compare_lines);
}

static void add_header(struct buf *out, const char *comm, const struct moment_thread *thread,
		       const struct line *line, u64 period)
{
	buf_printf(out, "%s %d/%d [%03u] %llu.%09llu: %llu ", comm, MAX(thread->pid, 0),
		   MAX(thread->tid, 0), (u32)line->cpu, line->time_ns / NS_PER_SEC,
		   line->time_ns % NS_PER_SEC, period);
}

static void add_switch(struct buf *out, const char *from, s32 from_tid, char state, const char *to,
		       s32 to_tid)
{
	buf_printf(out,
		   "sched:sched_switch: prev_comm=%s prev_pid=%d prev_prio=120 prev_state=%c ==> "
		   "next_comm=%s next_pid=%d next_prio=120\n",
		   from, from_tid, state, to, to_tid);
}

static void add_line(const struct writer *writer, const struct line *line, struct buf *out)
{
	static const struct moment_thread idle;
	const struct export_job *job = writer->job;
	const struct moment *moment = &job->moments->all.items[line->moment];
	const struct moment_thread *thread = &job->moments->threads.items[moment->thread];
	const char *comm = strings_get(&writer->text, writer->comms[moment->thread]);
	const char *event = strings_get(&writer->text, writer->event);
	bool runnable = job->profile->recording->events.items[moment->event].kind == EVENT_RUNQ;

	if (line->end && !moment->length_ns) {
		add_header(out, "swapper", &idle, line, 0);
		buf_printf(out, "%s:\n" IDLE_FRAME, event);
	} else if (line->end) {
		/* The first switch blocks the idle thread, and the second frees it at no cost. */
		for (int first = true; first >= 0; first--) {
			add_header(out, "swapper", &idle, line, 1);
			add_switch(out, "swapper", 0, 'R', first ? comm : "swapper",
				   first ? thread->tid : 0);
			buf_str(out, IDLE_FRAME);
		}
	} else {
		add_header(out, comm, thread, line, moment->length_ns ? 1 : moment->weight);
		if (moment->length_ns)
			add_switch(out, comm, thread->tid, runnable ? 'R' : 'S', "swapper", 0);
		else
			buf_printf(out, "%s:\n", event);
		for (u32 call = moment->path; call; call = job->view->calls.items[call].parent) {
			u32 frame = writer->frames[view_call_site(job->view, call)->function];

			buf_str(out, strings_get(&writer->text, frame));
		}
		buf_char(out, '\n');
	}
}

static void fill(void *state, struct buf *out)
{
	struct writer *writer = state;

	while (writer->written < writer->lines.count && out->size < 60 * KIB)
		add_line(writer, &writer->lines.items[writer->written++], out);
}

struct error *export_perfview(const struct export_job *job)
{
	AUTO_RELEASE(writer) struct writer writer = { .job = job };
	const struct metric *metric = &job->profile->metrics.items[job->metric];
	double scale = ns_per_unit(job);

	if (!metric->time)
		log_info("in PerfView, 1 ms stands for %.0f %s", NS_PER_MS / scale, metric->name);
	prepare_text(&writer);
	lay_out(&writer, scale);
	if (export_has_suffix(job->to->out.name, ".zip"))
		return zip_one_file("perf.data.txt", fill, &writer, &job->to->out.buf);
	while (writer.written < writer.lines.count) {
		fill(&writer, &job->to->out.buf);
		TRY(destination_flush(job->to));
	}
	return NULL;
}
