/* What report adds for .NET events: GC pauses by generation, lock waits, exceptions by type. */
#pragma once

#include "lib/model/batch.h"

struct clr_summary;

struct clr_summary *clr_summary_new(void);
void clr_summary_free(struct clr_summary *summary);
DEFINE_AUTO(clr_summary)

/* Whether the recording has events for it. */
bool clr_summary_applies(const struct recording *recording);
/* Needs the samples in time order, and ignores those of other events. */
struct sink *clr_summary_sink(struct clr_summary *summary);
/* Appends tables, or one JSON object with no newline. Call it after the last batch. */
void clr_summary_print(struct clr_summary *summary, struct buf *out, bool json);
