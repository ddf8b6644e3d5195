#include "lib/base/parse.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <strings.h>

#include "lib/base/text.h"

#define LIST_LIMIT (1 << 20)

struct unit {
	const char *name;
	u64 scale;
};

static const struct unit size_units[] = {
	{ "b", 1 },	  { "k", KIB },	     { "kb", KIB },	 { "kib", KIB }, { "m", MIB },
	{ "mb", MIB },	  { "mib", MIB },    { "g", GIB },	 { "gb", GIB },	 { "gib", GIB },
	{ "t", BIT(40) }, { "tb", BIT(40) }, { "tib", BIT(40) }, { NULL, 0 },
};

static const struct unit time_units[] = {
	{ "ns", 1 },
	{ "us", NS_PER_US },
	{ "\u00b5s", NS_PER_US },
	{ "ms", NS_PER_MS },
	{ "s", NS_PER_SEC },
	{ "sec", NS_PER_SEC },
	{ "m", 60 * NS_PER_SEC },
	{ "min", 60 * NS_PER_SEC },
	{ "h", 3600 * NS_PER_SEC },
	{ "d", 86400 * NS_PER_SEC },
	{ NULL, 0 },
};

struct error *parse_number(const char *text, u64 min, u64 max, u64 *out)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *digits = text_trim(copy), *end;

	errno = 0;
	*out = strtoull(digits, &end, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
	if (!isdigit((u8)*digits) || *end)
		return error_usage("'%s' is not a whole number", text);
	if (errno || *out < min || *out > max)
		return error_usage("'%s' is outside the range %llu to %llu", text, min, max);
	return NULL;
}

/* Digits with an optional fraction, then an optional unit. */
static bool parse_scaled(const char *text, const struct unit *units, u64 scale, u64 *out)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *at = text_trim(copy);
	__uint128_t value = 0, divisor = 1;
	int digits = 0;

	for (bool point = false; isdigit((u8)*at) || (*at == '.' && !point); at++) {
		if (*at == '.') {
			point = true;
			continue;
		}
		value = value * 10 + (*at - '0');
		divisor *= point ? 10 : 1;
		if (++digits > 22)
			return false;
	}
	at = text_trim(at);
	if (*at) {
		while (units->name && strcasecmp(units->name, at) != 0)
			units++;
		scale = units->scale;
	}
	value = value * scale / divisor;
	*out = value;
	return digits && scale && value <= UINT64_MAX;
}

struct error *parse_percent(const char *text, double *out)
{
	static const struct unit percent[] = { { "%", NS_PER_SEC }, { NULL, 0 } };
	u64 billionths;

	if (!parse_scaled(text, percent, NS_PER_SEC, &billionths) || billionths > 100 * NS_PER_SEC)
		return error_usage("'%s' is not a percentage from 0 to 100, such as 0.5", text);
	*out = (double)billionths / NS_PER_SEC;
	return NULL;
}

struct error *parse_size(const char *text, u64 *bytes)
{
	if (!parse_scaled(text, size_units, 1, bytes))
		return error_usage("'%s' is not a size, such as 4096, 64K or 1.5G", text);
	return NULL;
}

struct error *parse_duration(const char *text, u64 default_unit_ns, u64 *ns)
{
	if (!parse_scaled(text, time_units, default_unit_ns, ns))
		return error_usage("'%s' is not a duration, such as 250ms, 1.5s or 10m", text);
	return NULL;
}

struct error *parse_int_list(const char *text, int max, int_vec *out)
{
	AUTO_FREE char *copy = xstrdup(text);
	size_t before = out->count;

	for (char *rest = copy; rest;) {
		char *last_text = text_trim(strsep(&rest, ",\n"));
		u64 first, last;

		if (!*last_text)
			continue;

		char *first_text = *last_text == '-' ? MOVE(last_text) : strsep(&last_text, "-");

		TRY(parse_number(first_text, 0, max, &first));
		TRY(parse_number(last_text ? last_text : first_text, first, max, &last));
		if (out->count + (last - first) >= LIST_LIMIT)
			return error_usage("'%s' lists more than %d numbers", text, LIST_LIMIT);
		for (u64 number = first; number <= last; number++)
			vec_push(out, (int)number);
	}
	if (out->count == before)
		return error_usage("'%s' is not a list of numbers, such as 0,2-5", text);
	return NULL;
}

static char *format_scaled(u64 value, double step, const char *const *units, char *text)
{
	double scaled = (double)value;
	size_t unit = 0;

	for (; scaled >= step && units[unit + 1]; unit++)
		scaled /= step;
	snprintf(text, QUANTITY_TEXT_SIZE, "%.*f %s", unit ? 1 : 0, scaled, units[unit]);
	return text;
}

char *format_size(u64 bytes, char text[QUANTITY_TEXT_SIZE])
{
	static const char *const units[] = { "bytes", "KiB", "MiB", "GiB", "TiB", NULL };

	return format_scaled(bytes, 1024, units, text);
}

char *format_duration(u64 ns, char text[QUANTITY_TEXT_SIZE])
{
	static const char *const units[] = { "ns", "us", "ms", "s", NULL };

	return format_scaled(ns, 1000, units, text);
}
