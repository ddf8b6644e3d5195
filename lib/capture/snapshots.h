/*
 * Holds the stacks that the BPF copier sent until their samples come up. Samples must come in time
 * order, and a stack that is taken is valid until one is next added or expires. One thread at a
 * time.
 */
#pragma once

#include "lib/capture/sample.h"
#include "lib/capture/wire.h"

struct snapshots;

struct snapshots *snapshots_new(void);
void snapshots_free(struct snapshots *snapshots);
DEFINE_AUTO(snapshots)

/* Copies a WIRE_STACK record. These come in the order of their rings, ahead of time order. */
void snapshots_add(struct snapshots *snapshots, const struct wire_head *record);
/* The stack of a perf event's sample. `stack` may be the sample's own. */
bool snapshots_take(struct snapshots *snapshots, const struct raw_sample *sample,
		    struct user_stack *stack);
/* The stack of a wire sample that has WIRE_SNAPSHOT. */
bool snapshots_take_wire(struct snapshots *snapshots, s32 tid, u64 time_ns,
			 struct user_stack *stack);
/* Every sample up to this time has come up: drops the stacks that no later one can want. */
void snapshots_expire(struct snapshots *snapshots, u64 time_ns);
