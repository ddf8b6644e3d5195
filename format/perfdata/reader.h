/* Reads a perf.data through the same decoder as the live rings. */
#pragma once

#include "format/source.h"

#define PERFDATA_MAGIC "PERFILE2"

struct error *perfdata_read(const struct source *source) MUST_USE;
