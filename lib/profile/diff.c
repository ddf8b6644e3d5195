#include "lib/profile/diff.h"

#include <math.h>

#define NOISE_STANDARD_ERRORS 3

double diff_scale(const struct diff *diff)
{
	u64 old_total = diff_metric(diff, DIFF_OLD)->total.weight;
	u64 new_total = diff_metric(diff, DIFF_NEW)->total.weight;

	return diff->normalize && old_total && new_total ? (double)old_total / (double)new_total :
							   1;
}

/* Each of `weight` occurrences had one chance in a period of being sampled: none at period 1. */
static double variance(struct cost cost)
{
	double weight = (double)cost.weight;

	return cost.samples ? fmax(0, weight * (weight / (double)cost.samples - 1)) : 0;
}

double diff_change(const struct diff *diff, struct cost old_cost, struct cost new_cost)
{
	return diff_scale(diff) * (double)new_cost.weight - (double)old_cost.weight;
}

bool diff_is_noise(const struct diff *diff, struct cost old_cost, struct cost new_cost)
{
	double scale = diff_scale(diff);
	double error = sqrt(variance(old_cost) + scale * scale * variance(new_cost));

	/* The half allows for the rounding of scaled weights. */
	return fabs(diff_change(diff, old_cost, new_cost)) <= NOISE_STANDARD_ERRORS * error + 0.5;
}

/* 2 for one name, and 1 for one event under two names, such as "cycles" and "cycles:u". */
static int likeness(const struct profile *old, const struct metric *a, const struct profile *new,
		    const struct metric *b)
{
	const struct event *first = &old->recording->events.items[a->leader];
	const struct event *second = &new->recording->events.items[b->leader];

	if (strcmp(a->name, b->name) == 0)
		return 2;
	if (first->kind != EVENT_PERF || second->kind != EVENT_PERF || event_is_tracepoint(first))
		return 0;
	if (a->time || b->time)
		return a->time && b->time && !strchr(a->name, '+') && !strchr(b->name, '+');
	return first->type == second->type && first->config == second->config;
}

bool diff_match_metric(struct diff *diff)
{
	const struct profile *old = diff->sides[DIFF_OLD].profile;
	const struct profile *new = diff->sides[DIFF_NEW].profile;
	const struct metric *wanted = diff_metric(diff, DIFF_OLD);
	int best = 0;

	vec_for_each(metric, &new->metrics) {
		int score = metric->selected && wanted->selected ?
				    likeness(old, wanted, new, metric) :
				    0;

		if (score > best) {
			best = score;
			diff->sides[DIFF_NEW].metric = metric - new->metrics.items;
		}
	}
	return best;
}
