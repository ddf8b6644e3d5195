/* Holds the stacks that the BPF copier sent until their samples come up. One thread at a time. */
#pragma once

#include "lib/capture/sample.h"
#include "lib/capture/wire.h"

struct snapshots;

struct snapshots *snapshots_new(void);
void snapshots_free(struct snapshots *snapshots);

/* Copies a WIRE_STACK record. These come in the order of their rings, ahead of time order. */
void snapshots_add(struct snapshots *snapshots, const struct wire_head *record);
/* The stack that belongs to a sample, valid until the next call. Samples come in time order. */
bool snapshots_take(struct snapshots *snapshots, const struct raw_sample *sample,
		    struct user_stack *stack);
