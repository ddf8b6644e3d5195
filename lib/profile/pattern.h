/* PerfView's patterns, which match anywhere in a name and ignore case. One thread at a time. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/error.h"

struct pattern;

/* Fails with a usage error. */
struct error *pattern_new(const char *text, struct pattern **out) MUST_USE;
void pattern_free(struct pattern *pattern);
DEFINE_AUTO(pattern)

bool pattern_matches(struct pattern *pattern, const char *name);
/* After a match of `name`: appends `format` with $1 to $9, $& and $$ replaced. */
void pattern_expand(const struct pattern *pattern, const char *name, const char *format,
		    struct buf *out);
/* Fails with a usage error if `format` names a capture that the pattern does not have. */
struct error *pattern_check_format(const struct pattern *pattern, const char *format) MUST_USE;
