/* Names from traced programs are arbitrary bytes. These keep them text wherever they are shown. */
#pragma once

#include "lib/base/buf.h"

/* Appends valid UTF-8: each invalid sequence becomes U+FFFD. */
void text_utf8(struct buf *out, const char *bytes);
/* The same, with '?' for each control character, line separator and direction override. */
void text_printable(struct buf *out, const char *bytes);
/* Appends text_utf8() of the bytes as a JSON string, quotes included. */
void text_json(struct buf *out, const char *bytes);
/* Appends "KEY":"NAME", and if the name is not UTF-8, its exact bytes as ,"KEY_hex":"..." */
void text_json_name(struct buf *out, const char *key, const char *bytes);
bool text_is_utf8(const char *bytes);
/* Terminal columns that printable text takes. */
size_t text_width(const char *text);

/* The text without blanks at either end. Writes a NUL into it. */
char *text_trim(char *text);

/* Finds the candidate that a misspelt word most likely means, ignoring case. */
struct nearest {
	const char *word;
	const char *best; /* NULL while no candidate is close enough */
	size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *candidate);
