/* A report's header, for text that has a layout of its own. */
#pragma once

#include "lib/base/buf.h"
#include "lib/model/recording.h"

/* Appends lines that start with '#'. Times that are not known yet are left out. */
void report_add_header(struct buf *out, const struct recording *recording);
