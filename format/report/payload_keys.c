#include "format/report/payload_keys.h"

static void learn_events(struct payload_keys *payloads, const struct recording *recording)
{
	size_t count = payloads->keys->payload_count;

	for (size_t i = payloads->fields.count; i < recording->events.count * count; i++)
		vec_push(&payloads->fields, sort_key_field(&payloads->keys->payloads[i % count].key,
							   &recording->events.items[i / count]));
	if (!payloads->printer)
		payloads->printer = payload_printer_new();
}

static void name_payload(struct payload_namer *namer, struct buf *out, const struct batch *batch,
			 size_t sample)
{
	struct payload_keys *payloads = container_of(namer, struct payload_keys, namer);
	size_t count = payloads->keys->payload_count;
	size_t first = batch->columns[COL_EVENT][sample] * count;

	if (unlikely(first >= payloads->fields.count))
		learn_events(payloads, batch->recording);
	for (size_t i = 0; i < count; i++) {
		const struct field *field = payloads->fields.items[first + i];

		if (!(payloads->keys->payloads[i].key.flags & KEY_FIELD))
			payload_put_text(payloads->printer, out, batch, sample);
		else if (field)
			payload_put_field(payloads->printer, out, field,
					  batch_payload(batch, sample));
		buf_char(out, '\n');
	}
}

void payload_keys_init(struct payload_keys *payloads, const struct sort_keys *keys)
{
	*payloads = (struct payload_keys){ .namer = { name_payload }, .keys = keys };
}

void payload_keys_release(struct payload_keys *payloads)
{
	if (payloads->printer)
		payload_printer_free(payloads->printer);
	vec_release(&payloads->fields);
}
