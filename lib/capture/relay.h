/* A sink that passes batches on to one that is chosen later, or changes. It has no begin(). */
#pragma once

#include "lib/model/batch.h"

struct relay {
	struct sink sink;
	struct sink *next;
	u64 samples; /* passed on so far */
};

struct relay relay_to(struct sink *next);
