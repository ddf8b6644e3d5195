/* The steps of a glob pattern, for the emitters. The evaluator has fnmatch(3). */
#pragma once

#include "lib/base/base.h"

/*
 * The length of the step that a pattern starts with: '*', or whatever matches one byte. Gives 0 at
 * the end, and for a step that the kernel and fnmatch() might read differently.
 */
static inline size_t glob_step(const char *pattern)
{
	if (*pattern == '\\')
		return pattern[1] ? 2 : 0;
	if (*pattern != '[')
		return *pattern != '\0';

	size_t start = 1 + (pattern[1] == '!');
	size_t end = start + strcspn(pattern + start, "[]\\^");

	return end > start && pattern[end] == ']' ? end + 1 : 0;
}

/* How many bytes the steps other than '*' match, or -1 if a step cannot be read. */
static inline int glob_length(const char *pattern)
{
	int length = 0;

	for (size_t step; (step = glob_step(pattern)); pattern += step)
		length += *pattern != '*';
	return *pattern ? -1 : length;
}
