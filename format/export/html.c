/* The page: the files of page/, with the profile as page/data.js describes it. */
#include <resolv.h>
#include <time.h>
#include <zlib.h>

#include "format/export/export.h"
#include "format/export/graph.h"
#include "format/export/json.h"
#include "format/export/labels.h"

/* PAGE_FILE is put together by the build. */
__asm__(".pushsection .rodata\n"
	"page_template: .incbin \"" PAGE_FILE "\"\n"
	".byte 0\n"
	".popsection");
extern const char page_template[] __attribute__((visibility("hidden")));

#define DATA_PLACE "@page_data@"

enum { FINEST_SLICES = 1 << 17 };

struct cell {
	u32 thread, node, state;
	u32 end, length; /* in slices */
	struct cost cost;
};

typedef VEC(struct cell) cell_vec;

/* Names are the view's functions, with the root in the blank row, and then the `comms`. */
struct page {
	const struct view *view;
	struct graph graph;
	struct strings comms;
	struct buf json, label;
};

static void page_init(struct page *page, const struct view *view)
{
	*page = (struct page){ .view = view };
	graph_init(&page->graph, view);
	for (size_t i = 0; i < view->functions.count; i++)
		page->graph.labels[i] = i;
	buf_char(&page->json, '{');
}

static void page_release(struct page *page)
{
	graph_release(&page->graph);
	strings_release(&page->comms);
	buf_release(&page->json);
	buf_release(&page->label);
}

static u32 comm_name(struct page *page, const char *comm)
{
	return page->view->functions.count - 1 +
	       strings_intern(&page->comms, comm_label(&page->label, comm));
}

static void add_printable(struct page *page, const char *text)
{
	page->label.size = 0;
	text_printable(&page->label, text);
	text_json(&page->json, buf_cstr(&page->label));
}

/* NULL for the root and for threads. */
static const struct function *name_function(const struct page *page, size_t name)
{
	return name && name < page->view->functions.count ? &page->view->functions.items[name] :
							    NULL;
}

static const char *name_symbol(struct page *page, size_t name)
{
	if (name_function(page, name))
		return function_label(&page->label, page->view, name_function(page, name));
	return name ? strings_get(&page->comms, name + 1 - page->view->functions.count) : "all";
}

static void add_graph(struct page *page)
{
	const struct view *view = page->view;
	const struct graph_node *nodes = page->graph.nodes.items;
	size_t names = view->functions.count + strings_count(&page->comms) - 1;
	AUTO_RELEASE(strings) struct strings modules = { 0 };
	AUTO_FREE u32 *module = xcalloc(names, sizeof(*module));
	AUTO_FREE u32 *class = xcalloc(names, sizeof(*class));
	struct buf *out = &page->json;

	for (size_t name = 0; name < names; name++) {
		const struct function *function = name_function(page, name);

		class[name] = function ? function_class(view, function) : CLASS_THREAD;
		if (function)
			module[name] = strings_intern(&modules, view_text(view, function->module));
	}
	JSON_ARRAY(out, "modules", i, strings_count(&modules),
		   add_printable(page, strings_get(&modules, i)), ",\"names\":{");
	JSON_ARRAY(out, "symbol", i, names, text_json(out, name_symbol(page, i)), ",");
	JSON_ARRAY(out, "module", i, names, buf_signed(out, module[i], 0), ",");
	JSON_ARRAY(out, "kind", i, names, buf_signed(out, class[i], 0), "},\"nodes\":{");
	JSON_ARRAY(out, "parent", i, page->graph.nodes.count,
		   buf_signed(out, i - nodes[i].parent, 0), ",");
	JSON_ARRAY(out, "name", i, page->graph.nodes.count, buf_signed(out, nodes[i].label, 0),
		   "}");
}

static void add_metric(struct page *page, const char *name, bool time, const cell_vec *cells)
{
	const struct cell *cell = cells->items;
	struct buf *out = &page->json;

	buf_str(out, "{\"name\":");
	add_printable(page, name);
	buf_printf(out, ",\"time\":%s,\"cells\":{", time ? "true" : "false");
	JSON_ARRAY(out, "thread", i, cells->count, buf_signed(out, cell[i].thread, 0), ",");
	JSON_ARRAY(out, "node", i, cells->count, buf_signed(out, cell[i].node, 0), ",");
	JSON_ARRAY(out, "state", i, cells->count, buf_signed(out, cell[i].state, 0), ",");
	JSON_ARRAY(out, "end", i, cells->count,
		   buf_signed(out, (s64)cell[i].end - (i ? cell[i - 1].end : 0), 0), ",");
	JSON_ARRAY(out, "length", i, cells->count, buf_signed(out, cell[i].length, 0), ",");
	JSON_ARRAY(out, "samples", i, cells->count, buf_decimal(out, cell[i].cost.samples, 0), ",");
	JSON_ARRAY(out, "weight", i, cells->count, buf_decimal(out, cell[i].cost.weight, 0), "}}");
}

/* What became of the samples, and then whatever is amiss. */
static void add_trust(struct page *page, const struct profile *profile, const char *prefix)
{
	const struct recording *recording = profile->recording;
	AUTO_RELEASE(buf) struct buf lines = { 0 };
	struct event_counts counts = { 0 };
	u64 shown = 0;

	vec_for_each(event, &recording->events)
		event_counts_add(&counts, &event->counts);
	vec_for_each(metric, &profile->metrics) {
		if (metric->total.samples) {
			buf_printf(&lines, "%s%llu samples of ", shown ? ", " : "",
				   metric->total.samples);
			text_printable(&lines, metric->name);
		}
		shown += metric->total.samples;
	}
	if (!shown)
		buf_str(&lines, "No samples");
	if (counts.filtered_kernel + counts.filtered_user)
		buf_printf(&lines, "; %llu filtered out",
			   counts.filtered_kernel + counts.filtered_user);
	buf_str(&lines, counts.lost || recording->incomplete ? ".\n" : "; none lost.\n");
	vec_for_each(note, &recording->notes) {
		text_printable(&lines, *note);
		buf_char(&lines, '\n');
	}
	trust_describe(&profile->trust, page->view, recording, &lines);

	char *rest = buf_cstr(&lines);

	for (size_t i = 0; rest && *rest; i++) {
		AUTO_FREE char *line = xasprintf("%s%s", prefix, strsep(&rest, "\n"));

		json_next(&page->json, i);
		buf_printf(&page->json, "{\"warning\":%s,\"text\":", i ? "true" : "false");
		add_printable(page, line);
		buf_char(&page->json, '}');
	}
}

static void add_header(struct page *page, const char *title, const struct recording *recording)
{
	time_t start = recording->start_unix_ns / NS_PER_SEC;
	char date[64] = "";
	const char *facts[] = { recording_info(recording, INFO_HOST),
				recording_info(recording, INFO_KERNEL),
				recording_info(recording, INFO_ARCH), date };
	struct tm parts;

	if (start && gmtime_r(&start, &parts))
		strftime(date, sizeof(date), "%F %R UTC", &parts);
	buf_str(&page->json, "\"title\":");
	add_printable(page, title);
	buf_char(&page->json, ',');
	JSON_ARRAY(&page->json, "facts", i, ARRAY_SIZE(facts), add_printable(page, facts[i]), ",");
}

/* Ends the JSON, and appends the whole page to `out`. */
static struct error *finish_page(struct page *page, struct buf *out)
{
	add_graph(page);
	buf_char(&page->json, '}');

	const char *place = strstr(page_template, DATA_PLACE);
	uLongf size = compressBound(page->json.size);
	AUTO_FREE u8 *packed = xmalloc(size);

	if (compress2(packed, &size, (u8 *)page->json.data, page->json.size, Z_BEST_SPEED) !=
		    Z_OK ||
	    size > 256 * MIB)
		return error_new("the profile is too large for a page; narrow it with --time, "
				 "--pid or --fold-pct");

	size_t room = size / 3 * 4 + 5;

	buf_add(out, page_template, place - page_template);

	int written = b64_ntop(packed, size, buf_reserve(out, room), room);

	out->size += written;
	buf_str(out, place + strlen(DATA_PLACE));
	return NULL;
}

static void add_timed_metric(struct page *page, const struct export_job *job, u32 metric, u32 shift)
{
	const struct moments *moments = job->moments;
	const struct metric *about = &job->profile->metrics.items[metric];
	AUTO_FREE u32 *comms = xcalloc(moments->threads.count + 1, sizeof(*comms));
	AUTO_VEC cell_vec cells = { 0 };

	vec_for_each(moment, &moments->all) {
		if (export_moment_metric(job, moment) != metric)
			continue;

		u64 end = moment->end_ns >> shift;
		u32 *comm = &comms[moment->thread];

		if (!*comm)
			*comm = comm_name(page, moments_comm(moments, moment->thread));

		struct cell cell = {
			.thread = moment->thread,
			.node = graph_add(&page->graph, *comm, moment->path),
			.state = event_state(&job->profile->recording->events.items[moment->event]),
			.end = end - (moments->first_ns >> shift),
			.length = end - ((moment->end_ns - moment->length_ns) >> shift),
			.cost = { moment->samples, moment->weight },
		};

		vec_push(&cells, cell);
	}
	add_metric(page, about->name, about->time, &cells);
}

static void add_thread(struct page *page, const struct moments *moments, u32 thread)
{
	buf_printf(&page->json,
		   "{\"pid\":%d,\"tid\":%d,\"comm\":", moments->threads.items[thread].pid,
		   moments->threads.items[thread].tid);
	text_json(&page->json, comm_label(&page->label, moments_comm(moments, thread)));
	buf_char(&page->json, '}');
}

struct error *export_html(const struct export_job *job)
{
	const struct profile *profile = job->profile;
	const struct moments *moments = job->moments;
	u32 shift = MAX(moments->shift, moments_shift_for(moments, FINEST_SLICES));
	u64 last_slice = (moments->last_ns >> shift) - (moments->first_ns >> shift);
	AUTO_RELEASE(page) struct page page;
	struct buf *out = &page.json;

	page_init(&page, job->view);
	add_header(&page, job->title, profile->recording);
	buf_printf(out, "\"diff\":false,\"sliceNs\":%llu,\"slices\":%llu,\"trust\":[", BIT(shift),
		   last_slice ? last_slice + 1 : 0);
	add_trust(&page, profile, "");
	buf_str(out, "],");
	JSON_ARRAY(out, "threads", i, moments->threads.count, add_thread(&page, moments, i),
		   ",\"metrics\":[");
	for (u32 metric = job->metric; metric < profile->metrics.count; metric++) {
		if (metric == job->metric || profile->metrics.items[metric].total.samples) {
			json_next(out, metric - job->metric);
			add_timed_metric(&page, job, metric, shift);
		}
	}
	buf_str(out, "],");
	return finish_page(&page, &job->to->out.buf);
}

static void add_side(struct page *page, const struct diff *diff, int side)
{
	const struct profile *profile = diff->sides[side].profile;
	AUTO_VEC cell_vec cells = { 0 };

	vec_for_each(row, &profile->rows) {
		if (profile_row_metric(profile, row) != diff->sides[side].metric)
			continue;

		const char *comm =
			view_text(diff->view, profile->contexts.items[row->context].comm);
		u32 top = profile->options.comm ? comm_name(page, comm) : 0;

		vec_push(&cells, (struct cell){ .node = graph_add(&page->graph, top, row->path),
						.cost = row->cost });
	}
	add_metric(page, side == DIFF_OLD ? "Widths of the old" : "Widths of the new",
		   diff_metric(diff, side)->time, &cells);
}

struct error *export_diff_page(const struct diff *diff, struct out *out)
{
	const struct diff_side *sides = diff->sides;
	AUTO_FREE char *title = xasprintf("%s → %s%s", sides[DIFF_OLD].name, sides[DIFF_NEW].name,
					  diff->normalize ? ", scaled to the same total" : "");
	AUTO_RELEASE(page) struct page page;

	page_init(&page, diff->view);
	add_header(&page, title, sides[DIFF_NEW].profile->recording);
	buf_printf(&page.json,
		   "\"diff\":true,\"scale\":%.17g,\"sliceNs\":1,\"slices\":0,\"threads\":[],",
		   diff_scale(diff));
	JSON_ARRAY(&page.json, "trust", side, DIFF_SIDES,
		   add_trust(&page, sides[side].profile, side == DIFF_OLD ? "Old: " : "New: "),
		   ",");
	JSON_ARRAY(&page.json, "metrics", side, DIFF_SIDES, add_side(&page, diff, side), ",");
	TRY(finish_page(&page, &out->buf));
	return out_flush(out);
}
