/* Inside lib/event: what particular PMUs demand of their events. */
#pragma once

#include "lib/event/resolve.h"

/*
 * Completes the group that runs from `first` to the end of the list, once it has its modifiers.
 * May split the group, reorder it and add to it. A lone event is a group of one.
 */
struct error *quirks_finish_group(struct event_lookup *lookup, size_t first) MUST_USE;
