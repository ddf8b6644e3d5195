/* The names in a directory of sysfs or tracefs. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/vec.h"

typedef VEC(const char *) name_vec;

/*
 * Appends, in order, the names in `path` (relative to `at`, as in openat) that match the wildcard
 * `pattern` in any case. They live in the arena. A directory that cannot be read has none.
 */
void directory_match(int at, const char *path, const char *pattern, struct arena *arena,
		     name_vec *out);
