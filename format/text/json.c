#include "format/text/frames.h"
#include "format/text/payloads.h"
#include "format/text/script.h"
#include "lib/base/text.h"

struct json {
	struct sink sink;
	const struct script_options *options;
	struct pieces events, threads, cgroups;
	struct frame_printer frames;
	struct payload_printer *payloads;
};

/*
 * Each is written where the event has it. Addresses are strings: JSON readers round large numbers.
 */
static const struct member {
	const char *key;
	enum column column;
	bool hex;
} members[] = {
	{ ",\"addr\":", COL_ADDR, true },
	{ ",\"data_src\":", COL_DATA_SRC, true },
	{ ",\"txn\":", COL_TRANSACTION, true },
	{ ",\"phys_addr\":", COL_PHYS_ADDR, true },
	{ ",\"data_page_size\":", COL_DATA_PAGE_SIZE, false },
	{ ",\"code_page_size\":", COL_CODE_PAGE_SIZE, false },
	{ ",\"id\":", COL_ID, false },
	{ ",\"uid\":", COL_UID, false },
	{ ",\"gid\":", COL_GID, false },
};

static void put_number(struct buf *out, const char *key, u64 value)
{
	buf_str(out, key);
	buf_decimal(out, value, 0);
}

static void put_hex(struct buf *out, const char *key, u64 value)
{
	buf_str(out, key);
	buf_str(out, "\"0x");
	buf_hex(out, value, 0);
	buf_char(out, '"');
}

/* A perf.data may lack times or CPUs. */
static void put_basic(struct buf *out, const char *key, const struct event *event,
		      const struct batch *batch, enum column column, size_t sample)
{
	buf_str(out, key);
	if (event->columns & BIT(column))
		buf_decimal(out, batch->columns[column][sample], 0);
	else
		buf_str(out, "null");
}

static void put_name(struct pieces *pieces, struct buf *out, u32 id, const char *key,
		     const char *name)
{
	struct piece *piece = pieces_get(pieces, id);

	if (!piece->text) {
		text_json_name(&pieces->draft, key, name);
		pieces_set(pieces, piece);
	}
	piece_put(out, piece);
}

static void put_optional(struct json *json, struct buf *out, const struct event *event,
			 const struct batch *batch, size_t sample)
{
	u64 weight = batch->columns[COL_WEIGHT][sample],
	    cgroup = batch->columns[COL_CGROUP][sample];

	for (const struct member *member = members; member < members + ARRAY_SIZE(members);
	     member++) {
		if (event->columns & BIT(member->column))
			(member->hex ? put_hex : put_number)(
				out, member->key, batch->columns[member->column][sample]);
	}
	if (event->columns & BIT(COL_WEIGHT))
		put_number(out, ",\"weight\":", event->weight_struct ? (u32)weight : weight);
	if (event->weight_struct) {
		put_number(out, ",\"ins_lat\":", (u16)(weight >> 32));
		put_number(out, ",\"retire_lat\":", weight >> 48);
	}
	if (event->columns & BIT(COL_CGROUP)) {
		buf_char(out, ',');
		put_name(&json->cgroups, out, cgroup, "cgroup",
			 tables_string(batch->tables, cgroup));
	}
}

static void put_sample(struct json *json, struct buf *out, struct batch *batch, size_t sample)
{
	struct tables *tables = batch->tables;
	u32 index = batch->columns[COL_EVENT][sample], stack = batch->columns[COL_STACK][sample];
	u32 thread_id = batch->columns[COL_THREAD][sample];
	const struct event *event = &batch->recording->events.items[index];
	const struct thread *thread = &tables->threads.items[thread_id];

	if (sample + FRAMES_LOOKAHEAD < batch->count)
		frames_prefetch(&json->frames, tables, batch->columns[COL_STACK] + sample);
	buf_char(out, '{');
	put_name(&json->events, out, index, "event", event->name);
	put_basic(out, ",\"time_ns\":", event, batch, COL_TIME, sample);
	buf_char(out, ',');
	put_name(&json->threads, out, thread_id, "comm", tables_string(tables, thread->comm));
	buf_str(out, ",\"pid\":");
	buf_signed(out, thread->pid, 0);
	buf_str(out, ",\"tid\":");
	buf_signed(out, thread->tid, 0);
	put_basic(out, ",\"cpu\":", event, batch, COL_CPU, sample);
	put_basic(out, ",\"period\":", event, batch, COL_PERIOD, sample);
	put_hex(out, ",\"ip\":",
		tables_runtime_addr(tables, thread->space, tables_ip_frame(tables, stack)));
	if (event->columns & ~(COLUMNS_BASIC | BIT(COL_PAYLOAD)))
		put_optional(json, out, event, batch, sample);
	buf_str(out, ",\"frames\":[");
	frames_put_stack(&json->frames, out, tables, 0, stack);
	out->size -= out->data[out->size - 1] == ',';
	buf_str(out, "],\"fields\":");
	if (event->field_count)
		payload_put_json(json->payloads, out, batch, sample);
	else
		buf_str(out, "{}");
	buf_str(out, "}\n");
}

static struct error *put_batch(struct sink *sink, struct batch *batch)
{
	struct json *json = container_of(sink, struct json, sink);
	struct out *out = json->options->out;

	for (size_t sample = 0; sample < batch->count; sample++) {
		put_sample(json, &out->buf, batch, sample);
		TRY(out_step(out));
	}
	return out_flush(out);
}

static struct error *end_segment(struct sink *sink, UNUSED struct tables *tables)
{
	struct json *json = container_of(sink, struct json, sink);

	pieces_release(&json->events);
	pieces_release(&json->threads);
	pieces_release(&json->cgroups);
	pieces_release(&json->frames.pieces);
	symbolizer_end_segment(json->options->symbolizer);
	return NULL;
}

struct sink *script_json_new(const struct script_options *options)
{
	struct json *json = NEW(struct json);

	json->sink = (struct sink){ COLUMNS_ALL & ~BIT(COL_DATA), NULL, put_batch, end_segment };
	json->options = options;
	json->frames =
		(struct frame_printer){ .form = FORM_JSON,
					.max_depth = options->hide_stacks ? 1 : options->max_depth,
					.symbolizer = options->symbolizer,
					.patterns = options->patterns };
	json->payloads = payload_printer_new();
	return &json->sink;
}

void script_json_free(struct sink *sink)
{
	struct json *json = container_of(sink, struct json, sink);

	end_segment(sink, NULL);
	payload_printer_free(json->payloads);
	free(json);
}
