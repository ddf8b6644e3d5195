/* Records the events usdt: and uprobe:. */
#pragma once

#include "lib/capture/producer.h"

/* Takes the events of kind EVENT_PROBE. */
struct producer *probe_producer_new(void);
