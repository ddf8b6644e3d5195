/* The parts of a sample's data_src word, in perf's words. */
#pragma once

#include "lib/base/buf.h"

enum memory_part {
	MEMORY_OP,
	MEMORY_LEVEL,
	MEMORY_SNOOP,
	MEMORY_TLB,
	MEMORY_LOCK,
	MEMORY_BLOCK,
	MEMORY_PARTS
};

/* Appends text such as "LOAD", "L1 or L2 hit" or "N/A". */
void memory_describe(struct buf *out, enum memory_part part, u64 data_src);
