/* What `trc report` was asked for. */
#pragma once

#include "cmd/display.h"
#include "cmd/reading.h"
#include "lib/profile/keys.h"

enum report_mode {
	MODE_TABLE,
	MODE_BY_NAME,
	MODE_TREE,
	MODE_CALLERS,
	MODE_CALLEES,
	MODE_MEM,
	MODE_RUNQ,
	MODE_STAT,
	MODE_HEADER,
};

enum choice { CHOICE_DEFAULT, CHOICE_YES, CHOICE_NO };

struct report {
	struct reading reading;
	struct display display;
	enum report_mode mode;
	const char *focus; /* of --callers or --callees */
	const char *sort, *fields; /* as given, or NULL */
	struct sort_keys keys;
	bool sorted; /* the keys were given */
	enum choice children, graphs;
	enum choice from_callers; /* graphs run from callers to callees */
	bool stdio, header, relative;
	double least_percent, least_branch_percent; /* negative until they are given */
	u64 time_step_ns;
};

/* Fills a zeroed report, which must be released even on failure. */
struct error *report_parse(struct report *report, int argc, char **argv) MUST_USE;
