/* The names of .NET events: clr:KEYWORD[+KEYWORD...][@LEVEL]. */
#pragma once

#include "lib/event/event.h"

struct clr_keyword {
	const char *name;
	u64 bit;
	const char *summary;
};

/* Ends with one that has no name. */
extern const struct clr_keyword clr_keywords[];

/*
 * Takes what follows "clr:". Appends an event for the session, which gets the losses and the events
 * that trc has no name for, and then one for each event that the keywords switch on.
 */
struct error *event_list_add_clr(struct event_list *list, const char *text) MUST_USE;
