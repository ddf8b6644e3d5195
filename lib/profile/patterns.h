/* The group, fold, include and exclude patterns, and what they say of one name. */
#pragma once

#include "lib/profile/view.h"

enum { MAX_INCLUDE_PATTERNS = 64 };

struct patterns;

/* Text lasts until the next call. */
struct verdict {
	const char *group; /* the new name, or NULL if it stays */
	const char *entry_group; /* what frames that merge with each other share, or NULL */
	bool folded, excluded;
	u64 included; /* a bit for each include pattern that matches */
};

struct error *patterns_new(const struct view_options *options, struct patterns **out) MUST_USE;
void patterns_free(struct patterns *patterns);
DEFINE_AUTO(patterns)

struct verdict patterns_judge(struct patterns *patterns, const char *name);
/* The bits that the frames of a stack must have between them. */
u64 patterns_required(const struct patterns *patterns);
