#include "lib/profile/trust.h"

#include "lib/base/parse.h"
#include "lib/base/text.h"
#include "lib/symbol/symbolizer.h"

/* Smaller shares than this cannot change a conclusion. */
#define WORTH_TELLING_PERCENT 0.1
#define NAMELESS_WORTH_TELLING_PERCENT 0.5
enum { NAMELESS_TOLD = 5 };

static const char *const cut_reasons[MARKERS] = {
	[MARKER_CUT_COPY] =
		"deeper than the stack memory that was copied; trc record -g as root "
		"copies whole stacks, except at tracepoints; --call-graph fp needs no copy",
	[MARKER_CUT_DEPTH] = "more frames than the limit; look for runaway recursion",
	[MARKER_CUT_NO_FILE] = "a file with the code could not be opened; use --symfs, or import "
			       "where the files are",
	[MARKER_CUT_NO_RULE] =
		"code with neither unwind tables nor frame pointers; build it with "
		"-fasynchronous-unwind-tables, or give a JVM -XX:+PreserveFramePointer",
	[MARKER_CUT_BAD_FRAME] = "a frame that leads nowhere; generated code needs frame pointers",
	[MARKER_CUT_NO_STACK] = "no user stack came with the sample, as while a process starts or "
				"ends",
};

/* Parents come before their children, so each node costs one step. */
static void find_roots(struct trust *trust, const struct tables *tables)
{
	for (u32 node = trust->roots.count; node < tables->nodes.count; node++) {
		u32 parent = tables->nodes.items[node].parent;
		const struct frame *frame = tables_node_frame(tables, node);
		u8 cut = parent ? trust->roots.items[parent] : 0;

		if (!parent && tables_frame_object(tables, frame)->kind == OBJECT_MARKER &&
		    frame->offset >= MARKER_FIRST_CUT && frame->offset < MARKERS)
			cut = frame->offset;
		vec_push(&trust->roots, cut);
	}
}

static struct nameless *nameless_of(struct trust *trust, u32 function)
{
	u32 *place = u32_map_slot(&trust->nameless_places, function);

	if (!*place)
		*place = vec_push(&trust->nameless, (struct nameless){ .function = function }) + 1;
	return &trust->nameless.items[*place - 1];
}

void trust_add(struct trust *trust, struct view *view, struct tables *tables, u32 stack,
	       u64 samples)
{
	const struct frame *frame = tables_ip_frame(tables, stack);

	if (stack >= trust->roots.count)
		find_roots(trust, tables);
	trust->samples += samples;
	if (trust->roots.items[stack])
		trust->cut[trust->roots.items[stack]] += samples;
	if (frame->symbol)
		return;

	u32 function = view_frame_function(view, tables, frame - tables->frames.items);

	if (!view->functions.items[function].unknown)
		return;

	struct nameless *nameless = nameless_of(trust, function);

	nameless->samples += samples;
	if (!nameless->advice)
		nameless->advice =
			strings_intern(&view->strings, symbolizer_advice(view_symbolizer(view),
									 tables, frame->object));
}

void trust_end_segment(struct trust *trust)
{
	vec_release(&trust->roots);
}

void trust_release(struct trust *trust)
{
	trust_end_segment(trust);
	vec_release(&trust->nameless);
	u32_map_release(&trust->nameless_places);
}

static double percent_of(u64 part, u64 whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

PRINTF(2, 3) static void say(struct buf *out, const char *format, ...)
{
	AUTO_FREE char *line = FORMAT_ARGS(format);

	text_printable(out, line);
	buf_char(out, '\n');
}

static void describe_cuts(const struct trust *trust, struct buf *out)
{
	u64 cut = 0, left[MARKERS];

	memcpy(left, trust->cut, sizeof(left));
	for (int marker = 0; marker < MARKERS; marker++)
		cut += left[marker];
	if (percent_of(cut, trust->samples) < WORTH_TELLING_PERCENT)
		return;
	say(out, "%.1f%% of stacks are cut short, and start at [truncated].",
	    percent_of(cut, trust->samples));
	for (bool first = true;; first = false) {
		int most = MARKER_FIRST_CUT;

		for (int marker = most; marker < MARKERS; marker++)
			most = left[marker] > left[most] ? marker : most;
		if (!first && percent_of(left[most], trust->samples) < WORTH_TELLING_PERCENT)
			return;
		say(out, "  %.1f%%: %s.", percent_of(left[most], trust->samples),
		    cut_reasons[most]);
		left[most] = 0;
	}
}

static void describe_loss(const struct recording *recording, struct buf *out)
{
	char time[QUANTITY_TEXT_SIZE];

	if (recording->incomplete)
		say(out, "The recording was cut short or damaged; this is what could be read.");
	vec_for_each(event, &recording->events) {
		const struct event_counts *counts = &event->counts;
		u64 taken = counts->samples + counts->filtered_user + counts->lost;

		if (counts->lost)
			say(out,
			    "%llu samples of %s (%.2f%%) were lost; record with a larger -m, a lower "
			    "rate or a filter.",
			    counts->lost, event->name, percent_of(counts->lost, taken));
		if (counts->throttled_ns)
			say(out, "The kernel throttled %s for %s; record at a lower rate.",
			    event->name, format_duration(counts->throttled_ns, time));
		if (event_counts_missed_percent(counts))
			say(out,
			    "The timer of %s missed %.1f%% of its ticks; record at a lower rate.",
			    event->name, event_counts_missed_percent(counts));
	}
	if (recording->lost_sideband)
		say(out,
		    "%llu records of mappings and threads were lost, so names may be missing; record "
		    "with a larger -m.",
		    recording->lost_sideband);
}

static int by_samples(const void *a, const void *b)
{
	const struct nameless *first = a, *second = b;

	return COMPARE(second->samples, first->samples) ?:
							  COMPARE(first->function, second->function);
}

static void describe_nameless(const struct trust *trust, const struct view *view, struct buf *out)
{
	size_t count = trust->nameless.count;
	u64 samples = 0;

	vec_for_each(nameless, &trust->nameless)
		samples += nameless->samples;
	if (percent_of(samples, trust->samples) < NAMELESS_WORTH_TELLING_PERCENT)
		return;

	AUTO_FREE struct nameless *ranked = xmemdup(trust->nameless.items, count * sizeof(*ranked));

	qsort(ranked, count, sizeof(*ranked), by_samples);
	say(out, "%.1f%% of samples are in code without symbols.",
	    percent_of(samples, trust->samples));
	for (size_t i = 0; i < count; i++) {
		double percent = percent_of(ranked[i].samples, trust->samples);

		if (i == NAMELESS_TOLD || (i && percent < NAMELESS_WORTH_TELLING_PERCENT))
			return;
		say(out, "  %.1f%% in %s: %s.", percent,
		    view_text(view, view->functions.items[ranked[i].function].module),
		    view_text(view, ranked[i].advice));
	}
}

void trust_describe(const struct trust *trust, const struct view *view,
		    const struct recording *recording, struct buf *out)
{
	describe_cuts(trust, out);
	describe_loss(recording, out);
	describe_nameless(trust, view, out);
}
