/* The command line of trc record. */
#pragma once

#include "cmd/target_options.h"
#include "format/trace/series.h"
#include "lib/capture/sampler.h"

typedef VEC(const char *) text_vec;

/* One -e, and the filters that follow it. */
struct selection {
	const char *events;
	text_vec filters;
};

/* Its text is argv's. */
struct record_options {
	VEC(struct selection) selections;
	text_vec filters; /* those before any -e */
	struct sampling sampling;
	u32 stack_bytes; /* from dwarf,SIZE; or 0 */
	bool stacks_given, off_cpu, wall, dry_run;

	struct target_options targets;
	u64 delay_ns;

	struct series_options output;
	size_t ring_bytes; /* 0 to choose */
	u64 switch_bytes, switch_ns; /* 0 for never */
};

/* Fills in zeroed options. Release them after an error too. */
struct error *record_options_parse(struct record_options *options, int argc, char **argv) MUST_USE;
void record_options_release(struct record_options *options);
