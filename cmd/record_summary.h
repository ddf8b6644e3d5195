/* What trc record says at the end. */
#pragma once

#include "format/trace/series.h"

/* The recording's notes, any loss with its remedy, and the closing line. `stack_dumps`: samples
 * carried copies of the stack. */
void record_print_summary(const struct recording *recording, const struct series *series,
			  bool stack_dumps);
