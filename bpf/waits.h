/*
 * The producer of EVENT_OFF_CPU and EVENT_RUNQ, one of each at most. trc-waits(7) describes their
 * samples. Those of waits that are still open at stop() pass no filter in the kernel.
 */
#pragma once

#include "lib/capture/producer.h"

struct producer *waits_producer_new(void);
