/* Writes plans in the language of the kernel's own per-event filter. See also kernel.h. */
#pragma once

#include "filter/plan.h"

/* Fails if a test that only the kernel can make is in a part that the kernel cannot run whole. */
struct error *tracepoint_check(const struct plan *plan) MUST_USE;
