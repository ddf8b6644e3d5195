/* Which events a recording has, and which filter goes with each. */
#pragma once

#include "cmd/record_plan.h"

/* Fills in the plan's `list` and `filters`, and of its `events` the spec, choice and filter. */
struct error *record_choose_events(struct record_plan *plan) MUST_USE;
