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
/* Whether it has events that are sampled at the end of a span of time. */
bool recording_has_waits(const struct recording *recording);
/* Whether an event that is wanted has the column. */
bool selection_has_column(const struct sample_selection *selection,
			  const struct recording *recording, enum column column);

/* A profile leaves out threads and stacks itself, so that it knows their share. */
enum selector_role {
	SELECT_ALL,
	SELECT_BEFORE_PROFILE, /* all but those; and it trims waits to the ranges of time */
	SELECT_AFTER_PROFILE, /* just those */
};

/* A sink that passes on the selected samples, and counts the others as filtered. */
struct selector {
	struct sink sink;
	const struct sample_selection *selection;
	struct view *view;
	struct sink *next;
	enum selector_role role;
	u64 columns; /* that it reads itself; each stands for a test */
	bool trims; /* the recording has waits to trim */
	bool passed; /* a sample has */
	u8 *keep;
	VEC(u8) events, threads; /* whether each is wanted */
};

void selector_init(struct selector *selector, const struct sample_selection *selection,
		   struct view *view, struct sink *next, enum selector_role role);
void selector_release(struct selector *selector);
