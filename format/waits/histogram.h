/* Prints run-queue waits, for runqlat and for report --runq. Sort the table first. */
#pragma once

#include "lib/base/buf.h"
#include "lib/model/latencies.h"

/* The histogram of all waits, and then with `per_thread` that of each thread. */
void histograms_text(struct buf *out, const struct latencies *latencies, bool per_thread);
/* The members of a JSON object, without its braces. */
void histograms_json(struct buf *out, const struct latencies *latencies);
