/* What `trc filter` prints. Needs no privileges, and loads nothing. */
#pragma once

#include "filter/filter.h"

/*
 * Appends the parsed form, the fields, where each part would run for root, and the kernel's code.
 * Without an event it takes one that has every field; arg0 to arg11 make that a probe.
 */
struct error *filter_explain(const struct filter *filter, const struct event *given,
			     struct buf *out) MUST_USE;
void filter_list_terms(struct buf *out);
