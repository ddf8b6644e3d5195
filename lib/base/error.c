#include "lib/base/error.h"

#include <errno.h>

#include "lib/base/buf.h"

static struct error *error_make(enum error_kind kind, char *message)
{
	struct error *error = NEW(struct error);

	error->kind = kind;
	error->message = message;
	return error;
}

static struct error *error_reword(struct error *error, char *message)
{
	free(error->message);
	error->message = message;
	return error;
}

struct error *error_new(const char *format, ...)
{
	return error_make(ERROR_FAILURE, FORMAT_ARGS(format));
}

struct error *error_usage(const char *format, ...)
{
	return error_make(ERROR_USAGE, FORMAT_ARGS(format));
}

struct error *error_errno(const char *format, ...)
{
	int errnum = errno;
	AUTO_FREE char *what = FORMAT_ARGS(format);
	struct error *error = error_new("%s: %s", what, strerror(errnum));

	error->errnum = errnum;
	return error;
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
	if (!error)
		return NULL;

	AUTO_FREE char *context = FORMAT_ARGS(format);

	return error_reword(error, xasprintf("%s: %s", context, error->message));
}

struct error *error_hint(struct error *error, const char *format, ...)
{
	if (!error)
		return NULL;

	AUTO_FREE char *hint = FORMAT_ARGS(format);

	return error_reword(error, xasprintf("%s\n    %s", error->message, hint));
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_free(second);
	return first;
}

void error_free(struct error *error)
{
	if (error)
		free(error->message);
	free(error);
}
