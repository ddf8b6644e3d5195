/* Records the events clr:, and has the target's .NET runtimes write the names of their code. */
#pragma once

#include "lib/capture/producer.h"

/*
 * Takes the events of kind EVENT_CLR, and is of use with none. Free it after the last sample has
 * been decoded: it removes the files that held the names.
 */
struct producer *clr_producer_new(void);
