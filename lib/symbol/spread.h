/* Runs independent jobs on all the cores that trc may use. */
#pragma once

#include "lib/base/base.h"

/* Calls `job` once with each index below `count`, and returns when all have finished. */
void spread(void (*job)(void *context, size_t index), void *context, size_t count);
