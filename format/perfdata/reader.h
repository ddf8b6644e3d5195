/* Reads a perf.data through the same decoder as the live rings. */
#pragma once

#include "format/perfdata/layout.h"
#include "format/source.h"

struct error *perfdata_read(const struct source *source) MUST_USE;
