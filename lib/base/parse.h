/*
 * Numbers, sizes, durations and lists as people type them: in any case, with blanks around them.
 * Each failure is a usage error that quotes the text and says what is accepted.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/base/vec.h"

/* Decimal, or hex after 0x, within [min, max]. */
struct error *parse_number(const char *text, u64 min, u64 max, u64 *out) MUST_USE;
/* A decimal fraction that is not negative. A final '%' is ignored. */
struct error *parse_percent(const char *text, double *out) MUST_USE;
/* Bytes, or with a unit B, K, M, G or T (powers of 1024; KB and KiB too). */
struct error *parse_size(const char *text, u64 *bytes) MUST_USE;
/* With a unit ns, us, ms, s, m, h or d, or else in `default_unit_ns`. Fractions are exact. */
struct error *parse_duration(const char *text, u64 default_unit_ns, u64 *ns) MUST_USE;
/* Appends the numbers of a list such as "0,2-5", each at most `max`. */
struct error *parse_int_list(const char *text, int max, int_vec *out) MUST_USE;

/* Such as "1.5 MiB" and "12.3 ms". Both return `text`. */
enum { QUANTITY_TEXT_SIZE = 24 };
char *format_size(u64 bytes, char text[QUANTITY_TEXT_SIZE]);
char *format_duration(u64 ns, char text[QUANTITY_TEXT_SIZE]);
