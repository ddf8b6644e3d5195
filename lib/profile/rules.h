/* The group, fold, include and exclude patterns, and what they say of one name. */
#pragma once

#include "lib/profile/view.h"

enum { MAX_INCLUDE_PATTERNS = 64 };

struct rules;

/* Text lasts until the next call. */
struct verdict {
	const char *group; /* the new name, or NULL if it stays */
	const char *entry_group; /* what frames that merge with each other share, or NULL */
	bool folded, excluded;
	u64 included; /* a bit for each include pattern that matches */
};

struct error *rules_new(const struct view_options *options, struct rules **out) MUST_USE;
void rules_free(struct rules *rules);
DEFINE_AUTO(rules)

struct verdict rules_judge(struct rules *rules, const char *name);
/* The bits that the frames of a stack must have between them. */
u64 rules_required(const struct rules *rules);
