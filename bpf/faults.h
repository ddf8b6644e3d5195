/* The producer of EVENT_MEM_FAULTS. */
#pragma once

#include "lib/capture/producer.h"

struct producer *faults_producer_new(void);
