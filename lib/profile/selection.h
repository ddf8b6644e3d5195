/* Which samples a command wants, by time, event, CPU and thread. */
#pragma once

#include "lib/model/batch.h"
#include "lib/profile/times.h"
#include "lib/profile/view.h"

/* An empty list selects everything. Text must outlive the selection. */
struct sample_selection {
	struct times times;
	text_vec events, comms;
	struct u32_map pids, tids, cpus;
};

void sample_selection_release(struct sample_selection *selection);

bool selection_wants_event(const struct sample_selection *selection, const struct event *event);
/* Whether `wanted` is the event's name, with or without its modifiers or its system. */
bool event_name_matches(const struct event *event, const char *wanted);
bool selection_wants_thread(const struct sample_selection *selection, const struct tables *tables,
			    const struct thread *thread);
/* Whether an event that is wanted has the column. */
bool selection_has_column(const struct sample_selection *selection,
			  const struct recording *recording, enum column column);

/* A sink that passes on the selected samples, and counts the others as filtered. */
struct selector {
	struct sink sink;
	const struct sample_selection *selection;
	struct view *view;
	struct sink *next;
	u64 columns; /* that it reads itself */
	bool by_stack, by_thread; /* false where `next` sees to these itself */
	bool passed; /* a sample has */
	u8 *keep;
	VEC(u8) events, threads; /* whether each is wanted */
};

/* With `sums`, `next` is a profile that leaves out threads and stacks itself. */
void selector_init(struct selector *selector, const struct sample_selection *selection,
		   struct view *view, struct sink *next, bool sums);
void selector_release(struct selector *selector);
