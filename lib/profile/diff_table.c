#include "lib/profile/diff_table.h"

#include <math.h>

static int by_change(const void *a, const void *b, void *context)
{
	const struct grouping *grouping = context;
	const struct diff_row *first = a, *second = b;

	return COMPARE(fabs(second->change), fabs(first->change)) ?:
		       grouping_compare(grouping, first->key, second->key, grouping->keys->count);
}

void diff_rows(const struct diff *diff, struct grouping *grouping, bool children,
	       double least_percent, diff_row_vec *rows)
{
	AUTO_RELEASE(u32_map) struct u32_map places = { 0 };
	double least = least_percent / 100 * (double)diff_whole(diff);
	size_t kept = 0;

	for (int side = 0; side < DIFF_SIDES; side++) {
		AUTO_RELEASE(table) struct table table;

		table_init(&table, diff->sides[side].profile, diff->sides[side].metric, grouping,
			   &(struct table_options){ .children = children });
		vec_for_each(row, &table.rows) {
			u32 *place = u32_map_slot(&places, (u64)row->key.context_group << 32 |
								   row->key.site_group);

			if (!*place)
				*place = vec_push(rows, (struct diff_row){ .key = row->key }) + 1;
			rows->items[*place - 1].costs[side] = row->total;
		}
	}
	vec_for_each(row, rows) {
		row->change = diff_change(diff, row->costs[DIFF_OLD], row->costs[DIFF_NEW]);
		if (fabs(row->change) >= least)
			rows->items[kept++] = *row;
	}
	rows->count = kept;
	if (kept)
		qsort_r(rows->items, kept, sizeof(*rows->items), by_change, grouping);
}
