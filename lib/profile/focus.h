/* The functions that --callers and --callees are about. */
#pragma once

#include "lib/profile/profile.h"

/*
 * Gives an array by function, to be freed. A whole name, with or without its module, means just
 * that; anything else is a pattern. Fails if no stack of the profile has such a function.
 */
struct error *focus_find(const struct profile *profile, const char *text, bool **focus) MUST_USE;
