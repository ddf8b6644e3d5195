/* Names each payload for the sort keys that read it, with the text that `trc script` prints. */
#pragma once

#include "format/text/payloads.h"
#include "lib/profile/keys.h"

struct payload_keys {
	struct payload_namer namer;
	const struct sort_keys *keys;
	struct payload_printer *printer; /* made for the first payload */
	VEC(const struct field *) fields; /* by event and payload key */
};

void payload_keys_init(struct payload_keys *payloads, const struct sort_keys *keys);
void payload_keys_release(struct payload_keys *payloads);
