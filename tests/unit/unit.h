/* Included first by every unit test. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/base/error.h"

#define TEST(name) static void name(UNUSED void **state)

#define assert_ok(call)                                      \
	do {                                                 \
		struct error *unexpected = (call);           \
		if (unexpected)                              \
			fail_msg("%s", unexpected->message); \
	} while (0)

/* The call fails, with these words in its message. */
#define assert_error(call, words)                                                   \
	do {                                                                        \
		struct error *expected = (call);                                    \
		if (!expected)                                                      \
			fail_msg("no error; expected '%s'", words);                 \
		else if (!strstr(expected->message, words))                         \
			fail_msg("expected '%s' in: %s", words, expected->message); \
		error_free(expected);                                               \
	} while (0)

/* SplitMix64: the same numbers from the same seed everywhere. */
static inline u64 random_u64(u64 *seed)
{
	u64 value = *seed += 0x9e3779b97f4a7c15ULL;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

static inline u64 random_below(u64 *seed, u64 limit)
{
	return random_u64(seed) % limit;
}
