/*
 * Numbers the contexts of profiles, and the sites of their view, by their values for sort keys.
 * Those that the keys do not tell apart get one number: their group.
 */
#pragma once

#include "lib/profile/keys.h"

struct group {
	u32 member; /* the first context or site that it had */
	bool inlined; /* all of its sites are */
};

/* The groups by the keys of contexts, or by those of sites. */
struct groups {
	VEC(struct group) list;
	u32_vec texts; /* for each group, a text of the view for each of all the keys */
	struct u32_map prefixes; /* by the id of the first cells and that of one more */
	u32_vec by_prefix; /* the group, plus 1 */
};

struct grouping {
	const struct sort_keys *keys;
	struct view *view;
	struct groups contexts, sites;
	u32 *site_groups; /* by site */
	struct buf scratch;
};

/* The view must not grow after this, but for its text. */
void grouping_init(struct grouping *grouping, const struct sort_keys *keys,
		   const struct profile *profile);
void grouping_release(struct grouping *grouping);
u32 grouping_context(struct grouping *grouping, const struct profile *profile, u32 context);

/* What a row of a table is about. */
struct row_key {
	u32 context_group, site_group;
};

static inline const char *grouping_text(const struct grouping *grouping, struct row_key row,
					size_t key)
{
	bool of_site = grouping->keys->items[key]->flags & KEY_OF_SITE;
	const struct groups *groups = of_site ? &grouping->sites : &grouping->contexts;
	size_t group = of_site ? row.site_group : row.context_group;

	return view_text(grouping->view, groups->texts.items[group * grouping->keys->count + key]);
}

/* Means something only with a KEY_FUNCTION key. */
static inline const struct function *grouping_function(const struct grouping *grouping,
						       struct row_key row)
{
	u32 site = grouping->sites.list.items[row.site_group].member;

	return &grouping->view->functions.items[grouping->view->sites.items[site].function];
}

/* Orders rows by the text of their keys, with numbers in the order of their values. */
int grouping_compare(const struct grouping *grouping, struct row_key a, struct row_key b,
		     size_t key_count);
