#include "format/text/payloads.h"

#include <math.h>
#include <traceevent/event-parse.h>

#include "lib/base/text.h"

/*
 * libtraceevent trusts the offsets in a record: give it room for the furthest that one can point.
 */
#define PADDED_SIZE (256 * KIB)
#define MAX_FIELD_END (64 * KIB)
#define RECENT_PAYLOADS 4096

struct parsed_format {
	struct tep_handle *handle; /* NULL if the format cannot be used */
	bool tried;
};

/* Payloads repeat, and formatting one costs far more than comparing it. */
struct recent {
	u64 event;
	size_t payload_size;
	struct buf bytes; /* the payload, then its text */
};

struct payload_printer {
	VEC(struct parsed_format) formats; /* by event */
	struct trace_seq seq;
	u8 *padded;
	struct buf scratch;
	struct recent recent[RECENT_PAYLOADS];
};

typedef void format_fn(struct payload_printer *printer, struct buf *out, u64 index,
		       const struct event *event, struct cursor payload);

struct payload_printer *payload_printer_new(void)
{
	struct payload_printer *printer = NEW(struct payload_printer);

	trace_seq_init(&printer->seq);
	printer->padded = xcalloc(1, PADDED_SIZE);
	return printer;
}

void payload_printer_free(struct payload_printer *printer)
{
	vec_for_each(format, &printer->formats)
		tep_free(format->handle);
	for (size_t i = 0; i < RECENT_PAYLOADS; i++)
		buf_release(&printer->recent[i].bytes);
	vec_release(&printer->formats);
	trace_seq_destroy(&printer->seq);
	buf_release(&printer->scratch);
	free(printer->padded);
	free(printer);
}

static struct tep_handle *parse_format(const struct event *event)
{
	struct tep_event *parsed = NULL;

	for (size_t i = 0; i < event->field_count; i++) {
		if ((u64)event->fields[i].offset + event->fields[i].size > MAX_FIELD_END)
			return NULL;
	}

	struct tep_handle *handle = *event->format ? tep_alloc() : NULL;

	if (!handle)
		return NULL;
	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_long_size(handle, sizeof(u64));
	if (tep_parse_format(handle, &parsed, event->format, strlen(event->format), "") == 0 &&
	    !(parsed->flags & TEP_EVENT_FL_FAILED))
		return handle;
	tep_free(handle);
	return NULL;
}

/* NULL if the event has no format that can be used. */
static struct tep_handle *format_of(struct payload_printer *printer, u64 index,
				    const struct event *event)
{
	vec_extend(&printer->formats, index + 1);

	struct parsed_format *format = &printer->formats.items[index];

	if (!format->tried)
		*format = (struct parsed_format){ parse_format(event), true };
	return format->handle;
}

static bool put_by_format(struct payload_printer *printer, struct buf *out, u64 index,
			  const struct event *event, struct cursor payload)
{
	struct tep_handle *handle = format_of(printer, index, event);
	size_t size = MIN(cursor_left(&payload), MAX_FIELD_END);
	struct tep_record record = { .data = printer->padded, .size = (int)size };

	if (!handle)
		return false;
	memcpy(printer->padded, payload.at, size);
	/* Merged inputs may number one tracepoint differently. */
	memcpy(printer->padded, &(u16){ tep_get_first_event(handle)->id }, sizeof(u16));
	trace_seq_reset(&printer->seq);
	tep_print_event(handle, &printer->seq, &record, "%s", TEP_PRINT_INFO);
	trace_seq_terminate(&printer->seq);
	memset(printer->padded, 0, size);
	text_printable(out, printer->seq.buffer);
	return true;
}

static const char *field_text(struct buf *scratch, const struct field *field, struct cursor payload)
{
	struct cursor bytes = field_bytes(field, payload);

	scratch->size = 0;
	if (field_is_text(field))
		buf_add(scratch, bytes.at, cursor_left(&bytes));
	while (!field_is_text(field) && cursor_left(&bytes))
		buf_printf(scratch, "%02x", cursor_u8(&bytes));
	return buf_cstr(scratch);
}

static void put_number(struct buf *out, const struct field *field, u64 value, bool json)
{
	double real;

	memcpy(&real, &value, sizeof(real));
	if (field->kind == FIELD_UNSIGNED)
		buf_decimal(out, value, 0);
	else if (field->kind == FIELD_SIGNED)
		buf_signed(out, (s64)value, 0);
	else if (field->kind == FIELD_ADDRESS)
		buf_printf(out, json ? "\"0x%llx\"" : "0x%llx", value);
	else if (json && !isfinite(real))
		buf_str(out, "null");
	else
		buf_printf(out, "%.15g", real);
}

void payload_put_field(struct payload_printer *printer, struct buf *out, const struct field *field,
		       struct cursor payload)
{
	if (field->kind <= FIELD_DOUBLE)
		put_number(out, field, field_number(field, payload), false);
	else
		text_printable(out, field_text(&printer->scratch, field, payload));
}

static bool is_shown(const struct field *field)
{
	return !starts_with(field->name, "common_");
}

static void format_text(struct payload_printer *printer, struct buf *out, u64 index,
			const struct event *event, struct cursor payload)
{
	const char *separator = "";

	if (put_by_format(printer, out, index, event, payload))
		return;
	for (const struct field *field = event->fields; field < event->fields + event->field_count;
	     field++) {
		if (!is_shown(field))
			continue;
		buf_str(out, separator);
		separator = " ";
		text_printable(out, field->name);
		buf_char(out, '=');
		payload_put_field(printer, out, field, payload);
	}
}

/* Words of 64 bits are hex, like addresses, which they often are. False if it is no array. */
static bool put_array(struct buf *out, struct tep_handle *handle, const struct field *field,
		      struct cursor payload)
{
	const struct tep_format_field *declared =
		handle ? tep_find_field(tep_get_first_event(handle), field->name) : NULL;
	u32 count = declared ? declared->arraylen : 0;
	struct field item = { .offset = field->offset, .size = count ? field->size / count : 0 };

	if (!count || item.size > sizeof(u64) || __builtin_popcount(item.size) != 1 ||
	    item.size * count != field->size || declared->flags & TEP_FIELD_IS_DYNAMIC)
		return false;
	if (declared->flags & TEP_FIELD_IS_SIGNED)
		item.kind = FIELD_SIGNED;
	else
		item.kind = item.size == sizeof(u64) ? FIELD_ADDRESS : FIELD_UNSIGNED;
	text_json(out, field->name);
	buf_str(out, ":[");
	for (u32 i = 0; i < count; i++, item.offset += item.size) {
		put_number(out, &item, field_number(&item, payload), true);
		buf_char(out, i + 1 < count ? ',' : ']');
	}
	return true;
}

static void format_json(struct payload_printer *printer, struct buf *out, u64 index,
			const struct event *event, struct cursor payload)
{
	const char *separator = "";

	buf_char(out, '{');
	for (const struct field *field = event->fields; field < event->fields + event->field_count;
	     field++) {
		if (!is_shown(field))
			continue;
		buf_str(out, separator);
		separator = ",";
		if (field->kind == FIELD_BYTES &&
		    put_array(out, format_of(printer, index, event), field, payload))
			continue;
		if (field->kind > FIELD_DOUBLE) {
			text_json_name(out, field->name,
				       field_text(&printer->scratch, field, payload));
			continue;
		}
		text_json(out, field->name);
		buf_char(out, ':');
		put_number(out, field, field_number(field, payload), true);
	}
	buf_char(out, '}');
}

static void put_payload(struct payload_printer *printer, struct buf *out, const struct batch *batch,
			size_t sample, format_fn *format)
{
	struct cursor payload = batch_payload(batch, sample);
	u64 index = batch->columns[COL_EVENT][sample];
	size_t size = cursor_left(&payload);
	struct recent *recent =
		&printer->recent[(hash_bytes(payload.at, size) + index) % RECENT_PAYLOADS];

	if (!recent->bytes.data || recent->event != index || recent->payload_size != size ||
	    memcmp(recent->bytes.data, payload.at, size) != 0) {
		recent->event = index;
		recent->payload_size = size;
		recent->bytes.size = 0;
		buf_add(&recent->bytes, payload.at, size);
		format(printer, &recent->bytes, index, &batch->recording->events.items[index],
		       payload);
	}
	buf_add(out, buf_cstr(&recent->bytes) + size, recent->bytes.size - size);
}

void payload_put_text(struct payload_printer *printer, struct buf *out, const struct batch *batch,
		      size_t sample)
{
	put_payload(printer, out, batch, sample, format_text);
}

void payload_put_json(struct payload_printer *printer, struct buf *out, const struct batch *batch,
		      size_t sample)
{
	put_payload(printer, out, batch, sample, format_json);
}
