/*
 * A sink that drops what filters reject and hands the rest to another sink. It moves what it drops
 * from each event's `samples` to its `filtered_user`.
 */
#pragma once

#include "filter/filter.h"

struct filter_stage;
struct symbolizer;

enum { FILTER_EVERY_EVENT = -1 };

/* Set next->columns first. */
struct filter_stage *filter_stage_new(struct sink *next);
void filter_stage_free(struct filter_stage *stage);
DEFINE_AUTO(filter_stage)

/*
 * Applies a filter, which must outlive the stage, to the event with this index. The event may be
 * announced later. Several filters on one event are ANDed.
 *
 * FILTER_EVERY_EVENT fails in begin() if the filter suits no event, and otherwise at the first
 * sample of an event that it does not suit: drop unwanted events ahead of the stage.
 */
void filter_stage_add(struct filter_stage *stage, int event, const struct filter *filter);
/* Optional: names the frames that the recorder could not. The caller ends its segments. */
void filter_stage_use_symbolizer(struct filter_stage *stage, struct symbolizer *symbolizer);
/* Where to send batches, once the filters are added. With no filter it is `next` itself. */
struct sink *filter_stage_sink(struct filter_stage *stage);
/* After the last batch: warns of each symbol, object or cgroup that no sample had. */
void filter_stage_warn(const struct filter_stage *stage);
