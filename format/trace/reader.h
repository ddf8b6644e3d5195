/* Reads a trace. Whatever is intact comes out, and nothing that depends on what is not. */
#pragma once

#include "format/source.h"

struct error *trace_read(const struct source *source) MUST_USE;
