/*
 * Streams the members of JSON objects, so that a large report is never held whole. Each call adds
 * the comma that it needs; only member_line() flushes. A NULL key makes an element of an array.
 */
#pragma once

#include "lib/base/file.h"

/* Adds the comma and the key; the caller adds the value. */
void member_key(struct buf *out, const char *key);
void member_open(struct buf *out, const char *key, char bracket);
/* Text that is not UTF-8 is also given exactly, under the key with "_hex" added. */
void member_text(struct buf *out, const char *key, const char *bytes);
void member_number(struct buf *out, const char *key, u64 number);
void member_bool(struct buf *out, const char *key, bool value);
/* Opens an object on a line of its own, as the next element of an array. */
struct error *member_line(struct out *out) MUST_USE;
