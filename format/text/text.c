#include <linux/perf_event.h>
#include <stdio.h>

#include "format/report/header.h"
#include "format/text/frames.h"
#include "format/text/names.h"
#include "format/text/payloads.h"
#include "format/text/script.h"
#include "lib/base/text.h"
#include "lib/profile/memory.h"

#define DETAIL_FIELDS (BIT(SHOW_CGROUP + 1) - BIT(SHOW_TRACE))
#define TAIL_FIELDS (BIT(SCRIPT_FIELDS) - BIT(SHOW_PHYS_ADDR))

/* What the events that print the same fields share. */
struct layout {
	u64 fields;
	struct pieces threads;
	struct frame_printer frames;
};

struct event_text {
	struct layout *layout;
	bool names_data; /* its addresses get symbols */
	u64 period;
	struct buf label; /* that period, and the name */
};

struct text {
	struct sink sink;
	const struct script_options *options;
	VEC(struct layout *) layouts;
	VEC(struct event_text) events;
	size_t name_width, data_src_width;
	u64 origin_ns, second;
	char second_text[32];
	size_t second_size;
	struct u32_map data_src_ids;
	struct pieces data_srcs;
	struct payload_printer *payloads;
};

static struct layout *find_layout(struct text *text, u64 fields, enum frame_form form)
{
	const struct script_options *options = text->options;

	vec_for_each(layout, &text->layouts) {
		if ((*layout)->fields == fields && (*layout)->frames.form == form)
			return *layout;
	}

	struct layout *layout = NEW(struct layout);

	layout->fields = fields;
	layout->frames = (struct frame_printer){ .form = form,
						 .fields = fields,
						 .max_depth = options->max_depth,
						 .symbolizer = options->symbolizer,
						 .patterns = options->patterns };
	vec_push(&text->layouts, layout);
	return layout;
}

static bool is_page_fault(const struct event *event)
{
	if (event->kind != EVENT_PERF)
		return event->kind == EVENT_MEM_FAULTS;
	return event->type == PERF_TYPE_SOFTWARE &&
	       (event->config == PERF_COUNT_SW_PAGE_FAULTS ||
		event->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
		event->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static void learn_events(struct text *text, const struct recording *recording)
{
	while (text->events.count < recording->events.count) {
		const struct event *event = &recording->events.items[text->events.count];
		u64 fields = field_choice_for(&text->options->fields, event);
		bool chain = event->stacks && !text->options->hide_stacks && fields & FRAME_FIELDS;

		/* Without `ip`, the others describe the data address alone. */
		if (!(fields & BIT(SHOW_IP)) && fields & BIT(SHOW_ADDR))
			chain = false;
		vec_push(&text->events,
			 (struct event_text){ .layout = find_layout(text, fields,
								    chain ? FORM_CHAIN : FORM_LEAF),
					      .names_data = is_page_fault(event) });
		text->name_width = MAX(text->name_width, strlen(event->name));
		text->sink.columns |= fields_columns(fields);
	}
}

static struct error *begin(struct sink *sink, struct recording *recording)
{
	struct text *text = container_of(sink, struct text, sink);

	sink->columns = BIT(COL_EVENT) | BIT(COL_THREAD);
	learn_events(text, recording);
	TRY(field_choice_check(&text->options->fields, recording));
	if (!text->options->header)
		return NULL;
	report_add_header(&text->options->out->buf, recording);
	return out_flush(text->options->out);
}

static void draft_thread(struct layout *layout, const struct tables *tables, u32 id)
{
	const struct thread *thread = &tables->threads.items[id];
	struct buf *out = &layout->threads.draft;
	AUTO_RELEASE(buf) struct buf comm = { 0 };

	comm_for_text(&comm, tables_string(tables, thread->comm));
	/* Parsers take a name of one character only if padding follows it. */
	if (layout->fields & BIT(SHOW_COMM))
		buf_printf(out, "%*s ", layout->frames.form == FORM_CHAIN ? -2 : 16,
			   buf_cstr(&comm));
	if (layout->fields & BIT(SHOW_PID) && layout->fields & BIT(SHOW_TID))
		buf_printf(out, "%7d/%-7d ", thread->pid, thread->tid);
	else if (layout->fields & (BIT(SHOW_PID) | BIT(SHOW_TID)))
		buf_printf(out, "%7d ", layout->fields & BIT(SHOW_PID) ? thread->pid : thread->tid);
}

/* Exactly `count` digits, which is a constant at each call. */
static inline void put_digits(char *at, u32 value, int count)
{
	for (int i = count; i--; value /= 10)
		at[i] = (char)('0' + value % 10);
}

static void put_cpu(struct buf *out, u64 cpu)
{
	char *at = buf_reserve(out, 8);

	if (unlikely(cpu > 999)) {
		buf_printf(out, "[%llu] ", cpu);
		return;
	}
	memcpy(at, "[000] \0", 8);
	put_digits(at + 1, cpu, 3);
	out->size += strlen("[000] ");
}

static void put_time(struct text *text, struct buf *out, u64 time_ns)
{
	if (unlikely(text->options->relative_time || text->options->delta_time)) {
		u64 origin_ns = text->origin_ns ?: time_ns;

		text->origin_ns = text->options->delta_time ? time_ns : origin_ns;
		time_ns -= MIN(time_ns, origin_ns);
	}

	u64 second = time_ns / NS_PER_SEC;
	u32 fraction_ns = time_ns - second * NS_PER_SEC;
	char *at = buf_reserve(out, 2 * sizeof(text->second_text));

	if (unlikely(second != text->second || !text->second_size)) {
		text->second = second;
		text->second_size = sprintf(text->second_text, "%5llu.", second);
	}
	memcpy(at, text->second_text, sizeof(text->second_text));
	at += text->second_size;
	put_digits(at, fraction_ns / NS_PER_MS, 3);
	put_digits(at + 3, fraction_ns / NS_PER_US % 1000, 3);
	at += 6;
	if (text->options->nanoseconds) {
		put_digits(at, fraction_ns % NS_PER_US, 3);
		at += 3;
	}
	*at++ = ':';
	*at++ = ' ';
	out->size = at - out->data;
}

static void draft_label(struct text *text, struct event_text *event, const char *name, u64 period)
{
	event->label.size = 0;
	event->period = period;
	buf_reserve(&event->label, 0);
	if (event->layout->fields & BIT(SHOW_PERIOD)) {
		buf_decimal(&event->label, period, 10);
		buf_char(&event->label, ' ');
	}
	if (event->layout->fields & BIT(SHOW_EVENT)) {
		buf_fill(&event->label, ' ', text->name_width - strlen(name));
		text_printable(&event->label, name);
		buf_str(&event->label, ": ");
	}
}

static void put_label(struct text *text, struct buf *out, const struct batch *batch, size_t sample)
{
	u64 index = batch->columns[COL_EVENT][sample];
	struct event_text *event = &text->events.items[index];
	u64 period =
		event->layout->fields & BIT(SHOW_PERIOD) ? batch->columns[COL_PERIOD][sample] : 0;

	if (unlikely(!event->label.data || event->period != period))
		draft_label(text, event, batch->recording->events.items[index].name, period);
	buf_add(out, event->label.data, event->label.size);
}

static void put_data_src(struct text *text, struct buf *out, u64 data_src)
{
	static const char *const tags[MEMORY_PARTS] = { "|OP ",	 "|LVL ", "|SNP ",
							"|TLB ", "|LCK ", "|BLK  " };
	u32 *id = u32_map_slot(&text->data_src_ids, data_src);

	*id = *id ?: text->data_src_ids.count;

	struct piece *piece = pieces_get(&text->data_srcs, *id);

	if (!piece->text) {
		buf_printf(&text->data_srcs.draft, "%16llx ", data_src);
		for (enum memory_part part = 0; part < MEMORY_PARTS; part++) {
			buf_str(&text->data_srcs.draft, tags[part]);
			memory_describe(&text->data_srcs.draft, part, data_src);
		}
		pieces_set(&text->data_srcs, piece);
	}
	text->data_src_width = MAX(text->data_src_width, (size_t)piece->size);
	piece_put(out, piece);
	buf_fill(out, ' ', text->data_src_width - piece->size);
}

static void put_details(struct text *text, struct buf *out, const struct batch *batch,
			size_t sample)
{
	u64 *const *columns = batch->columns;
	const struct event *event = &batch->recording->events.items[columns[COL_EVENT][sample]];
	const struct event_text *event_text = &text->events.items[columns[COL_EVENT][sample]];
	u64 fields = event_text->layout->fields;
	u64 weight = columns[COL_WEIGHT] ? columns[COL_WEIGHT][sample] : 0;

	if (fields & BIT(SHOW_TRACE))
		payload_put_text(text->payloads, out, batch, sample);
	if (fields & BIT(SHOW_ADDR))
		buf_hex(out, columns[COL_ADDR][sample], 16);
	if (fields & BIT(SHOW_ADDR) && (event_text->names_data || !(fields & BIT(SHOW_IP))))
		frames_put_data(&event_text->layout->frames, out, batch->tables,
				columns[COL_DATA][sample], columns[COL_ADDR][sample]);
	if (fields & BIT(SHOW_DATA_SRC))
		put_data_src(text, out, columns[COL_DATA_SRC][sample]);
	if (fields & BIT(SHOW_WEIGHT))
		buf_decimal(out, event->weight_struct ? (u32)weight : weight, 16);
	if (fields & BIT(SHOW_INS_LAT))
		buf_decimal(out, (u16)(weight >> 32), 16);
	if (fields & BIT(SHOW_RETIRE_LAT))
		buf_decimal(out, weight >> 48, 16);
	if (fields & BIT(SHOW_CGROUP)) {
		u32 path = columns[COL_CGROUP][sample];

		buf_char(out, ' ');
		text_printable(out, path ? tables_string(batch->tables, path) : "unknown");
	}
}

static void put_page_size(struct buf *out, u64 size)
{
	const char *unit = "BKMG";

	for (; size >= KIB && unit[1]; unit++)
		size /= KIB;
	if (!size) {
		buf_str(out, " N/A");
		return;
	}
	buf_char(out, ' ');
	buf_decimal(out, size, 0);
	buf_char(out, *unit);
}

static void put_tail(struct buf *out, u64 fields, u64 *const *columns, size_t sample)
{
	if (fields & BIT(SHOW_PHYS_ADDR))
		buf_hex(out, columns[COL_PHYS_ADDR][sample], 16);
	if (fields & BIT(SHOW_DATA_PAGE_SIZE))
		put_page_size(out, columns[COL_DATA_PAGE_SIZE][sample]);
	if (fields & BIT(SHOW_CODE_PAGE_SIZE))
		put_page_size(out, columns[COL_CODE_PAGE_SIZE][sample]);
}

static void put_sample(struct text *text, struct buf *out, struct batch *batch, size_t sample)
{
	u64 *const *columns = batch->columns;
	struct layout *layout = text->events.items[columns[COL_EVENT][sample]].layout;
	u32 thread = columns[COL_THREAD][sample];
	struct piece *piece = pieces_get(&layout->threads, thread);
	u64 fields = layout->fields;

	if (unlikely(!piece->text)) {
		draft_thread(layout, batch->tables, thread);
		pieces_set(&layout->threads, piece);
		piece->stamp = batch->tables->threads.items[thread].space;
	}
	if (fields & FRAME_FIELDS && sample + FRAMES_LOOKAHEAD < batch->count)
		frames_prefetch(&layout->frames, batch->tables, columns[COL_STACK] + sample);
	piece_put(out, piece);
	if (fields & BIT(SHOW_CPU))
		put_cpu(out, columns[COL_CPU][sample]);
	if (unlikely(fields & BIT(SHOW_MISC)))
		buf_add(out,
			(char[]){ " KUHGg  "[columns[COL_MODE][sample] % 8], ' ', ' ', ' ', ' ',
				  ' ' },
			6);
	if (fields & BIT(SHOW_TIME))
		put_time(text, out, columns[COL_TIME][sample]);
	put_label(text, out, batch, sample);
	if (fields & DETAIL_FIELDS)
		put_details(text, out, batch, sample);
	if (layout->frames.form == FORM_CHAIN)
		buf_char(out, '\n');
	if (fields & (fields & BIT(SHOW_ADDR) ? BIT(SHOW_IP) : FRAME_FIELDS))
		frames_put_stack(&layout->frames, out, batch->tables, piece->stamp,
				 columns[COL_STACK][sample]);
	if (fields & TAIL_FIELDS)
		put_tail(out, fields, columns, sample);
	buf_char(out, '\n');
}

static struct error *put_batch(struct sink *sink, struct batch *batch)
{
	struct text *text = container_of(sink, struct text, sink);
	struct out *out = text->options->out;

	learn_events(text, batch->recording);
	batch_add_columns(batch, sink->columns);
	for (size_t sample = 0; sample < batch->count; sample++) {
		put_sample(text, &out->buf, batch, sample);
		TRY(out_step(out));
	}
	return out_flush(out);
}

static struct error *end_segment(struct sink *sink, UNUSED struct tables *tables)
{
	struct text *text = container_of(sink, struct text, sink);

	vec_for_each(layout, &text->layouts) {
		pieces_release(&(*layout)->threads);
		pieces_release(&(*layout)->frames.pieces);
	}
	symbolizer_end_segment(text->options->symbolizer);
	return NULL;
}

struct sink *script_text_new(const struct script_options *options)
{
	struct text *text = NEW(struct text);

	text->sink = (struct sink){ COLUMNS_ALL, begin, put_batch, end_segment };
	text->options = options;
	text->payloads = payload_printer_new();
	return &text->sink;
}

void script_text_free(struct sink *sink)
{
	struct text *text = container_of(sink, struct text, sink);

	end_segment(sink, NULL);
	vec_for_each(layout, &text->layouts)
		free(*layout);
	vec_for_each(event, &text->events)
		buf_release(&event->label);
	vec_release(&text->layouts);
	vec_release(&text->events);
	u32_map_release(&text->data_src_ids);
	pieces_release(&text->data_srcs);
	payload_printer_free(text->payloads);
	free(text);
}
