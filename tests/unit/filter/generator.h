/*
 * Random expressions, with their verdicts worked out as they are written. Only for names and
 * patterns does it ask the evaluator, one comparison at a time.
 */
#pragma once

#include "tests/unit/filter/fixture.h"

/* Something to compare: numbers with each sample's value, or else words to choose from. */
struct subject {
	const char *name;
	bool is_signed;
	bool is_text;
	const char *const *words; /* ends with NULL */
	u64 values[MAX_SAMPLES];
};

struct generator {
	u64 seed;
	struct fixture *fixture;
	const struct subject *subjects;
	size_t subject_count;
	struct buf text;
};

#define PICK(seed, array) ((array)[random_below(seed, ARRAY_SIZE(array))])

static const char *const random_names[] = {
	"", "a", "ab", "abab", "b1", "1b", "worker-12", "worker", "!x", "abcdefghijklmno"
};
static const char *const random_patterns[] = { "''",
					       "a",
					       "ab",
					       "1b",
					       "'!x'",
					       "'!*'",
					       "*",
					       "a*",
					       "*b",
					       "*ab*",
					       "a*b",
					       "?",
					       "?b*",
					       "1*",
					       "'[a-b]*'",
					       "'*[!a-z]'",
					       "'*[[:digit:]]'",
					       "'a\\b'",
					       "worker*",
					       "worker-12",
					       "*r*r*",
					       "abcdefghijklmno",
					       "*o",
					       NULL };

/* Near the edges where 8, 16, 32 and 64 bits and their signs matter. */
static inline u64 random_number(u64 *seed)
{
	static const u64 edges[] = {
		0, 0, 100, BIT(7), BIT(15), BIT(31), BIT(32), BIT(47), BIT(63)
	};

	if (!random_below(seed, 8))
		return random_u64(seed) >> random_below(seed, 64);
	return PICK(seed, edges) + random_below(seed, 9) - 4;
}

/* A sample's value, or a number a little nearer to 0, so that it fits the subject too. */
static inline __int128_t write_number(struct generator *generator, const struct subject *subject)
{
	u64 word = subject->values[random_below(&generator->seed, generator->fixture->batch.count)];
	__int128_t number = subject->is_signed ? (__int128_t)(s64)word : (__int128_t)word;
	int step = random_below(&generator->seed, 3) ? 0 : random_below(&generator->seed, 40);

	number += number > step ? -step : number < 0 ? step : 0;
	if (number < 0)
		buf_printf(&generator->text, "%lld", (s64)number);
	else
		buf_printf(&generator->text, generator->seed & 64 ? "%#llx" : "%llu", (u64)number);
	return number;
}

static inline u64 samples_within(const struct generator *generator, const struct subject *subject,
				 __int128_t low, __int128_t end)
{
	u64 verdicts = 0;

	for (size_t i = 0; i < generator->fixture->batch.count; i++) {
		u64 word = subject->values[i];
		__int128_t value = subject->is_signed ? (__int128_t)(s64)word : (__int128_t)word;

		verdicts |= (u64)(value >= low && value < end) << i;
	}
	return verdicts;
}

static inline u64 write_set(struct generator *generator, const struct subject *subject)
{
	struct buf *text = &generator->text;
	u64 verdicts = 0;

	buf_str(text, "in {");
	for (u64 left = 1 + random_below(&generator->seed, generator->seed & 32 ? 4 : 60);
	     left--;) {
		__int128_t low = write_number(generator, subject), end = low + 1;
		size_t single = text->size;

		if (!random_below(&generator->seed, 10)) {
			buf_str(text, "..");
			end = write_number(generator, subject);
		}
		if (end <= low) {
			text->size = single;
			end = low + 1;
		}
		verdicts |= samples_within(generator, subject, low, end);
		buf_str(text, left ? ", " : "}");
	}
	return verdicts;
}

static inline u64 write_number_test(struct generator *generator, const struct subject *subject)
{
	static const char *const operators[] = { "==", "!=", "<", "<=", ">", ">=", "&" };
	const __int128_t far = (__int128_t)1 << 100;
	u64 choice = random_below(&generator->seed, ARRAY_SIZE(operators) + 2), common = 0;

	if (choice >= ARRAY_SIZE(operators))
		return write_set(generator, subject);
	buf_printf(&generator->text, "%s ", operators[choice]);

	__int128_t number = write_number(generator, subject);
	u64 less = samples_within(generator, subject, -far, number);
	u64 same = samples_within(generator, subject, number, number + 1);

	for (size_t i = 0; i < generator->fixture->batch.count; i++)
		common |= subject->values[i] & (u64)number ? BIT(i) : 0;
	return (u64[]){ same, ~same, less, less | same, ~(less | same), ~less, common }[choice];
}

static inline u64 write_test(struct generator *generator)
{
	static const char *const of_text[] = { "==", "!=", "~", "~" };
	static const char *const of_names[] = { "==", "!=", "&", "<", "<=", ">", ">=" };
	u64 *seed = &generator->seed;
	const struct subject *subject =
		&generator->subjects[random_below(seed, generator->subject_count)];
	size_t start = generator->text.size, count = 0;

	buf_printf(&generator->text, "%s ", subject->name);
	if (!subject->words)
		return write_number_test(generator, subject);
	while (subject->words[count])
		count++;
	buf_printf(&generator->text, "%s %s",
		   subject->is_text ? PICK(seed, of_text) : PICK(seed, of_names),
		   subject->words[random_below(seed, count)]);
	return fixture_verdicts(generator->fixture, buf_cstr(&generator->text) + start);
}

/* Level 0 joins with commas, 1 with ||, 2 with &&, and 3 is one operand. */
static inline u64 write_level(struct generator *generator, int level, int depth)
{
	static const char *const joints[] = { ", ", " || ", " && " };
	u64 verdicts;

	if (level < 3) {
		verdicts = write_level(generator, level + 1, depth);
		while (random_below(&generator->seed, 10) < (level == 1 ? 4 : 2)) {
			buf_str(&generator->text, joints[level]);

			u64 next = write_level(generator, level + 1, depth);

			verdicts = level == 1 ? verdicts | next : verdicts & next;
		}
		return verdicts;
	}
	if (!random_below(&generator->seed, 5)) {
		buf_char(&generator->text, '!');
		return ~write_level(generator, level, depth);
	}
	if (!depth || random_below(&generator->seed, 4))
		return write_test(generator);
	buf_char(&generator->text, '(');
	verdicts = write_level(generator, 0, depth - 1);
	buf_char(&generator->text, ')');
	return verdicts;
}

/* Parses a new expression, and checks the evaluator's verdicts, which it returns. */
static inline u64 generate(struct generator *generator, struct filter **filter)
{
	u64 verdicts = 0;

	generator->text.size = 0;

	u64 expected = write_level(generator, 0, 3) &
		       UINT64_MAX >> (MAX_SAMPLES - generator->fixture->batch.count);

	assert_ok(filter_parse(buf_cstr(&generator->text), filter));
	assert_ok(fixture_apply(generator->fixture, *filter, &verdicts));
	if (verdicts != expected)
		fail_msg("the evaluator keeps %#llx, not %#llx: %s", verdicts, expected,
			 filter_text(*filter));
	return verdicts;
}

/* The kernel keeps every sample that it should, and no other unless it leaves a rest. */
static inline void assert_kernel_agrees(const struct filter *filter, u64 expected, u64 kept,
					bool exact)
{
	if ((exact ? kept : kept & expected) != expected)
		fail_msg("the kernel keeps %#llx, not %#llx: %s", kept, expected,
			 filter_text(filter));
}
