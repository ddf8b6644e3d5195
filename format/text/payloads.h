/* An event's payload as text or as JSON. A printer serves one of the two. */
#pragma once

#include "lib/model/batch.h"

struct payload_printer;

struct payload_printer *payload_printer_new(void);
void payload_printer_free(struct payload_printer *printer);

/* A tracepoint's as its format says; any other as "name=value ...". */
void payload_put_text(struct payload_printer *printer, struct buf *out, const struct batch *batch,
		      size_t sample);
/* One field's value, as printable text. */
void payload_put_field(struct payload_printer *printer, struct buf *out, const struct field *field,
		       struct cursor payload);
/* An object with a member for each field. */
void payload_put_json(struct payload_printer *printer, struct buf *out, const struct batch *batch,
		      size_t sample);
