/* The fields that `trc script` can print, under perf's names, and which of them an event gets. */
#pragma once

#include "lib/model/batch.h"

/* In the order in which they are printed. */
enum script_field {
	SHOW_COMM,
	SHOW_PID,
	SHOW_TID,
	SHOW_CPU,
	SHOW_MISC,
	SHOW_TIME,
	SHOW_PERIOD,
	SHOW_EVENT,
	SHOW_TRACE,
	SHOW_ADDR,
	SHOW_DATA_SRC,
	SHOW_WEIGHT,
	SHOW_INS_LAT,
	SHOW_RETIRE_LAT,
	SHOW_CGROUP,
	SHOW_IP,
	SHOW_SYM,
	SHOW_SYMOFF,
	SHOW_DSO,
	SHOW_DSOFF,
	SHOW_SRCLINE,
	SHOW_PHYS_ADDR,
	SHOW_DATA_PAGE_SIZE,
	SHOW_CODE_PAGE_SIZE,
	SCRIPT_FIELDS
};

/* Those that describe a frame. Sets of fields are masks of BIT(enum script_field). */
#define FRAME_FIELDS (BIT(SHOW_SRCLINE + 1) - BIT(SHOW_IP))

enum event_class {
	CLASS_HARDWARE,
	CLASS_SOFTWARE,
	CLASS_TRACE,
	CLASS_RAW,
	CLASS_BREAK,
	EVENT_CLASSES
};

/* A zeroed one gives every event its defaults. */
struct field_choice {
	struct {
		bool replaced; /* the defaults are gone */
		u64 added, removed;
	} classes[EVENT_CLASSES];
};

/* Takes one -F: "[TYPE:]FIELD,...", or fields with + and - to change the defaults. */
struct error *field_choice_parse(struct field_choice *choice, const char *text) MUST_USE;
/* Fails if a field was asked for by name and no event has it. */
struct error *field_choice_check(const struct field_choice *choice,
				 const struct recording *recording) MUST_USE;
/* What to print for this event; only fields that it has. */
u64 field_choice_for(const struct field_choice *choice, const struct event *event);
u64 fields_columns(u64 wanted);
/* Appends the names of all fields, with commas. */
void fields_list(struct buf *out);
