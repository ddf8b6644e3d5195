/* PerfView's Fold%: what is small, both where it stands and by name, goes to its caller. */
#pragma once

#include "lib/profile/profile.h"

/*
 * Folds by the view's fold_percent in finished profiles of one view, and redirects the view to
 * match. A call stays if it is large enough in any of their metrics. Roots always stay.
 */
void fold_small_calls(struct profile *const *profiles, size_t count);
