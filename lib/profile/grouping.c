#include "lib/profile/grouping.h"

static u32 find_group(struct grouping *grouping, struct groups *groups, struct subject subject,
		      u32 member)
{
	const struct sort_keys *keys = grouping->keys;
	u32 texts[MAX_SORT_KEYS] = { 0 }, prefix = 0;

	subject.scratch = &grouping->scratch;
	for (size_t i = 0; i < keys->count; i++) {
		subject.key = keys->items[i];
		if (!(subject.key->flags & KEY_OF_SITE) != !subject.site)
			continue;
		grouping->scratch.size = 0;

		struct cell cell = subject.key->cell(&subject);
		u32 *longer = u32_map_slot(&groups->prefixes, (u64)prefix << 32 | cell.id);

		if (!*longer)
			*longer = groups->prefixes.count;
		prefix = *longer;
		texts[i] = cell.text;
	}
	vec_extend(&groups->by_prefix, prefix + 1);
	if (!groups->by_prefix.items[prefix]) {
		groups->by_prefix.items[prefix] =
			vec_push(&groups->list, (struct group){ member, true }) + 1;
		for (size_t i = 0; i < keys->count; i++)
			vec_push(&groups->texts, texts[i]);
	}
	return groups->by_prefix.items[prefix] - 1;
}

static void forget_prefixes(struct groups *groups)
{
	u32_map_release(&groups->prefixes);
	vec_release(&groups->by_prefix);
}

void grouping_init(struct grouping *grouping, const struct sort_keys *keys,
		   const struct profile *profile)
{
	struct view *view = profile->view;

	*grouping = (struct grouping){ .keys = keys,
				       .view = view,
				       .site_groups = xcalloc(view->sites.count, sizeof(u32)) };
	for (u32 id = 1; id < view->sites.count; id++) {
		const struct site *site = &view->sites.items[id];
		u32 group = find_group(grouping, &grouping->sites,
				       (struct subject){ .profile = profile, .site = site }, id);

		grouping->site_groups[id] = group;
		grouping->sites.list.items[group].inlined &= site->inlined;
	}
	forget_prefixes(&grouping->sites);
}

u32 grouping_context(struct grouping *grouping, const struct profile *profile, u32 context)
{
	struct subject subject = { .profile = profile,
				   .context = &profile->contexts.items[context] };

	return find_group(grouping, &grouping->contexts, subject, context);
}

static void groups_release(struct groups *groups)
{
	forget_prefixes(groups);
	vec_release(&groups->list);
	vec_release(&groups->texts);
}

void grouping_release(struct grouping *grouping)
{
	groups_release(&grouping->contexts);
	groups_release(&grouping->sites);
	free(grouping->site_groups);
	buf_release(&grouping->scratch);
}

int grouping_compare(const struct grouping *grouping, struct row_key a, struct row_key b,
		     size_t key_count)
{
	for (size_t key = 0; key < key_count; key++) {
		const char *first = grouping_text(grouping, a, key);
		const char *second = grouping_text(grouping, b, key);

		if (first == second)
			continue;
		if (grouping->keys->items[key]->flags & KEY_NUMBER &&
		    strlen(first) != strlen(second))
			return COMPARE(strlen(first), strlen(second));
		return strcmp(first, second);
	}
	return 0;
}
