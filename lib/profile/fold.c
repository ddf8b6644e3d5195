#include "lib/profile/fold.h"

#include "lib/profile/sums.h"

/* A call's own cost is never more than that of its name, so the name decides. */
static void mark_large_calls(const struct sums *sums, bool *stays)
{
	const struct view *view = sums->view;
	double least = view->options.fold_percent * (double)sums->nodes.items[0].total.weight;
	AUTO_FREE u64 *by_name = xcalloc(view->functions.count, sizeof(*by_name));

	vec_for_each(node, &sums->nodes) {
		if (node->outermost)
			by_name[node->key] += node->total.weight;
	}
	vec_for_each(node, &sums->nodes)
		stays[node->call] |= 100 * (double)by_name[node->key] >= least;
}

void fold_small_calls(struct profile *const *profiles, size_t count)
{
	struct view *view = profiles[0]->view;

	if (view->options.fold_percent <= 0)
		return;

	AUTO_FREE bool *stays = xcalloc(view->calls.count, sizeof(*stays));
	AUTO_RELEASE(sums) struct sums sums;
	u32_vec targets = { 0 };

	sums_init(&sums, view, NULL);
	for (size_t i = 0; i < count; i++) {
		for (u32 metric = 0; metric < profiles[i]->metrics.count; metric++) {
			sums_of_metric(&sums, profiles[i], metric);
			mark_large_calls(&sums, stays);
		}
	}
	vec_extend(&targets, view->calls.count);
	for (u32 call = 1; call < view->calls.count; call++) {
		u32 parent = view->calls.items[call].parent;
		bool kept = !parent || (stays[call] && targets.items[parent] == parent);

		targets.items[call] = kept ? call : targets.items[parent];
	}
	for (size_t i = 0; i < count; i++)
		profile_redirect(profiles[i], &targets);
	view_redirect(view, &targets);
}
