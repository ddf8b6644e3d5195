/*
 * Holds the runtimes that a command starts, before they run any code, so that no event is missed.
 * A variable in the environment has each wait until it is told to resume, through its own socket.
 * That variable outlives trc, so a process named clr-resume takes over until nobody has it.
 */
#pragma once

#include "lib/capture/producer.h"

struct clr_gate;

/* Sets the command's environment. Call it from a producer's prepare(). */
struct error *clr_gate_new(struct producer_host *host, struct clr_gate **out) MUST_USE;
/* Runtimes that still wait, or start later, are resumed from now on. */
void clr_gate_free(struct clr_gate *gate);
/* Appends the processes that have the variable, and so wait if they start a runtime. */
void clr_gate_list(struct clr_gate *gate, int_vec *pids);
