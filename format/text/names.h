/* Thread names in perf's text, where other tools must tell them from the numbers that follow. */
#pragma once

#include "lib/base/buf.h"

/*
 * Appends the name as printable text that is not empty, starts with neither '#' nor a blank, ends
 * with no blank, and has no blank before a digit. '_' stands in: "Worker 3" becomes "Worker_3".
 */
void comm_for_text(struct buf *out, const char *comm);
