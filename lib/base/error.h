/*
 * Errors are values. A function that can fail returns NULL or an error that the caller owns. The
 * callee says what failed, the caller adds what it was doing, and only cmd/ prints.
 */
#pragma once

#include "lib/base/base.h"

enum error_kind {
	ERROR_FAILURE, /* exit status 1 */
	ERROR_USAGE, /* a bad option or expression: exit status 2 */
};

struct error {
	enum error_kind kind;
	int errnum; /* the errno behind it, or 0. EPIPE ends a command quietly. */
	char *message; /* no final newline; further lines give the remedy */
};

struct error *error_new(const char *format, ...) PRINTF(1, 2) MUST_USE;
struct error *error_usage(const char *format, ...) PRINTF(1, 2) MUST_USE;
/* "MESSAGE: strerror(errno)" */
struct error *error_errno(const char *format, ...) PRINTF(1, 2) MUST_USE;
/* Puts "CONTEXT: " in front of the message. Passes NULL through. */
struct error *error_wrap(struct error *error, const char *format, ...) PRINTF(2, 3) MUST_USE;
/* Adds an indented line, such as a remedy. Passes NULL through. */
struct error *error_hint(struct error *error, const char *format, ...) PRINTF(2, 3) MUST_USE;
/* Returns the first that is not NULL and frees the other. */
struct error *error_first(struct error *first, struct error *second) MUST_USE;
void error_free(struct error *error);
DEFINE_AUTO(error)

#define TRY(call)                              \
	do {                                   \
		struct error *failed = (call); \
		if (unlikely(failed))          \
			return failed;         \
	} while (0)
