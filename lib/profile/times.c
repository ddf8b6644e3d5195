#include "lib/profile/times.h"

#include <ctype.h>
#include <math.h>

#include "lib/base/buf.h"
#include "lib/base/parse.h"
#include "lib/base/text.h"

#define WHOLE 1000000000ULL

static struct error *parse_share(const char *text, u64 *share)
{
	double percent;

	TRY(parse_percent(text, &percent));
	*share = llround(percent / 100 * WHOLE);
	return NULL;
}

/* An empty text leaves the point as it is. */
static struct error *parse_point(const char *text, struct time_point *point)
{
	if (!*text)
		return NULL;
	if (ends_with(text, "%")) {
		point->base = TIME_SHARE;
		return parse_share(text, &point->value);
	}
	point->base = isalpha((u8)text[strlen(text) - 1]) ? TIME_FROM_START : TIME_CLOCK;
	return parse_duration(text, NS_PER_SEC, &point->value);
}

static struct error *add_range(struct times *times, const char *from, const char *to)
{
	struct time_range range = { .to.value = UINT64_MAX };

	if (!*from && !*to)
		return error_usage("a range needs a start or an end");
	TRY(parse_point(from, &range.from));
	TRY(parse_point(to, &range.to));
	if (*from && *to && (range.from.base == TIME_CLOCK) != (range.to.base == TIME_CLOCK)) {
		/* Nobody means the moment of boot by the 0 of "0,2s". */
		if (range.from.base != TIME_CLOCK || range.from.value)
			return error_usage("give both of '%s' and '%s' a unit, or neither", from,
					   to);
	}
	if (range.from.base == range.to.base && range.from.value > range.to.value)
		return error_usage("the range from %s to %s ends before it starts", from, to);
	vec_push(&times->ranges, range);
	return NULL;
}

/* "10%/2" is the second tenth, and "10%" the first. */
static struct error *add_slice(struct times *times, const char *size, const char *number)
{
	u64 share, index;

	TRY(parse_share(size, &share));
	TRY(parse_number(number ? number : "1", 1, share ? WHOLE / share : 1, &index));
	vec_push(&times->ranges, (struct time_range){ { TIME_SHARE, share * (index - 1), 0 },
						      { TIME_SHARE, share * index, 0 } });
	return NULL;
}

/* "10%-20%", "1s-2s", "10%/2" or "10%" */
static struct error *add_span(struct times *times, char *text)
{
	if (strchr(text, '-')) {
		const char *from = strsep(&text, "-");

		return add_range(times, from, text);
	}

	const char *size = strsep(&text, "/");

	if (!ends_with(size, "%"))
		return error_usage("'%s' is not a range", size);
	return add_slice(times, size, text);
}

static struct error *add_word(struct times *times, char *word)
{
	char *comma = strchr(word, ',');

	if (!strpbrk(word, "-/") && (comma || !ends_with(word, "%"))) {
		const char *from = strsep(&word, ",");

		return add_range(times, from, word ? word : "");
	}
	while (word) {
		char *span = strsep(&word, ",");

		if (*span)
			TRY(add_span(times, span));
	}
	return NULL;
}

/* Blanks part ranges only between one time and the next, not beside a sign or before a unit. */
static char *tighten(const char *text)
{
	struct buf out = { 0 };

	for (const char *at = text; *at; at++) {
		if (!isspace((u8)*at))
			buf_char(&out, *at);
		else if (out.size && !strchr(",-/ ", out.data[out.size - 1]) && isdigit((u8)at[1]))
			buf_char(&out, ' ');
	}
	return buf_take(&out);
}

struct error *times_parse(struct times *times, const char *text)
{
	AUTO_FREE char *copy = tighten(text);
	struct error *error = *copy ? NULL : error_usage("no range");

	for (char *rest = copy; rest && !error;)
		error = add_word(times, strsep(&rest, " "));
	return error_hint(error, "it takes seconds as trc script prints them (470.5,472), times "
				 "from the start (100ms,2s), or shares (10%%/2 or 0%%-10%%)");
}

bool times_are_relative(const struct times *times)
{
	vec_for_each(range, &times->ranges) {
		if (range->from.base != TIME_CLOCK || range->to.base != TIME_CLOCK)
			return true;
	}
	return false;
}

static void resolve(struct time_point *point, u64 first_ns, u64 last_ns)
{
	if (point->base == TIME_CLOCK)
		point->ns = point->value;
	else if (point->base == TIME_SHARE)
		point->ns = first_ns + (__uint128_t)(last_ns - first_ns) * point->value / WHOLE;
	else if (__builtin_add_overflow(first_ns, point->value, &point->ns))
		point->ns = UINT64_MAX;
}

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const struct time_range *)a)->from.ns,
		       ((const struct time_range *)b)->from.ns);
}

void times_resolve(struct times *times, u64 first_ns, u64 last_ns)
{
	vec_for_each(range, &times->ranges) {
		resolve(&range->from, first_ns, last_ns);
		resolve(&range->to, first_ns, last_ns);
		/* The first wait began before the first sample. */
		if (!range->from.value)
			range->from.ns = 0;
		/* Slices that touch share no sample. */
		if (range->to.base == TIME_SHARE && range->to.value < WHOLE && range->to.ns)
			range->to.ns--;
	}
	vec_sort(&times->ranges, by_start);
}

void times_span(const struct times *times, u64 *from_ns, u64 *to_ns)
{
	*from_ns = times->ranges.count ? UINT64_MAX : 0;
	*to_ns = 0;
	vec_for_each(range, &times->ranges) {
		*from_ns = MIN(*from_ns, range->from.ns);
		*to_ns = MAX(*to_ns, range->to.ns);
	}
}

u64 times_trim(const struct times *times, u64 from_ns, u64 *to_ns)
{
	u64 inside_ns = 0, end_ns = *to_ns;

	vec_for_each(range, &times->ranges) {
		u64 low = MAX(from_ns, range->from.ns), high = MIN(end_ns, range->to.ns);

		if (low < high) {
			inside_ns += high - low;
			*to_ns = from_ns = high;
		}
	}
	return inside_ns;
}
