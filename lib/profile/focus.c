#include "lib/profile/focus.h"

#include "lib/base/text.h"
#include "lib/profile/pattern.h"

/* The view also knows functions that were renamed, folded or excluded. */
static bool *functions_in_use(const struct profile *profile)
{
	const struct view *view = profile->view;
	AUTO_FREE bool *seen = xcalloc(view->calls.count, sizeof(*seen));
	bool *used = xcalloc(view->functions.count, sizeof(*used));

	vec_for_each(row, &profile->rows) {
		for (u32 call = row->path; call && !seen[call];
		     call = view->calls.items[call].parent)
			seen[call] = used[view_call_site(view, call)->function] = true;
	}
	return used;
}

/* Without its parameters, a name stands for all of its overloads. */
static bool is_named(const char *name, const char *word)
{
	return starts_with(name, word) && strchr("(", name[strlen(word)]);
}

struct error *focus_find(const struct profile *profile, const char *text, bool **focus)
{
	struct view *view = profile->view;
	AUTO_FREE bool *used = functions_in_use(profile);
	AUTO_FREE char *copy = xstrdup(text);
	AUTO(pattern) struct pattern *pattern = NULL;
	struct nearest nearest = { .word = text_trim(copy) };
	bool found = false;

	*focus = xcalloc(view->functions.count, sizeof(**focus));
	for (u32 id = 1; id < view->functions.count; id++) {
		const char *name = view_text(view, view->functions.items[id].name);

		found |= (*focus)[id] =
			used[id] && (is_named(name, nearest.word) ||
				     is_named(view_full_name(view, id), nearest.word));
	}
	if (found)
		return NULL;
	TRY(pattern_new(nearest.word, &pattern));
	for (u32 id = 1; id < view->functions.count; id++)
		found |= (*focus)[id] =
			used[id] && pattern_matches(pattern, view_full_name(view, id));
	if (found)
		return NULL;
	for (u32 id = 1; id < view->functions.count; id++) {
		if (used[id])
			nearest_offer(&nearest, view_text(view, view->functions.items[id].name));
	}
	if (nearest.best)
		return error_new("no function matches '%s'; did you mean '%s'?", text,
				 nearest.best);
	return error_new("no function matches '%s'; 'trc report --by-name' lists them", text);
}
