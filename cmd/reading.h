/*
 * What all reading commands share: their options, and the pipeline from the inputs through the
 * filter and the selection to the command.
 *
 *	AUTO_RELEASE(reading) struct reading reading = { 0 };
 *	struct option_group groups[] = { own_options, READING_OPTIONS(&reading) };
 *
 *	TRY(options_parse(...));
 *	reading.view_options.detail = ...;
 *	TRY(reading_open(&reading));
 *	TRY(reading_run(&reading, &sink));
 */
#pragma once

#include "cmd/options.h"
#include "lib/profile/profile.h"
#include "lib/profile/selection.h"

/* A zeroed one has the defaults. */
struct reading {
	text_vec inputs; /* reading_open() makes it "trc.data" if it is empty */
	bool default_input; /* it did */
	text_vec filters;
	struct sample_selection selection;
	struct view_options view_options; /* has --symfs, --kallsyms, --inline and --no-demangle */
	struct view *view; /* from reading_open() on */
	struct recording recording; /* whole once reading has ended */
	bool exact_counts; /* skip nothing that --time leaves out, so that it is counted */
	bool selected_nothing; /* there were samples, and the user was told that none is left */
	struct filter *filter;
	int_vec spools; /* copies of pipes that have to be read twice */
	struct arena text;
};

/* -i, and -c -C -d -S as in perf, are its only short options. */
struct option_group reading_selection_options(struct reading *reading);
struct option_group reading_name_options(struct reading *reading);
#define READING_OPTIONS(reading) reading_selection_options(reading), reading_name_options(reading)

/* Checks the filters and patterns and makes the view. Touches no file. */
struct error *reading_open(struct reading *reading) MUST_USE;

/* Learns the events of the first input, without its samples. False for a pipe or a bad input. */
bool reading_peek_events(const struct reading *reading, struct recording *recording);

/*
 * Gives the sink the selected samples: view_path() is a real path for each. Ends the view's
 * segments after the sink's. Warns about an incomplete recording and its notes.
 */
struct error *reading_run(struct reading *reading, struct sink *sink) MUST_USE;

/*
 * The same into a profile of reading->view, which it finishes. `also` may be NULL, which is
 * faster; otherwise it gets the same samples.
 */
struct error *reading_sum(struct reading *reading, struct profile *profile, struct sink *also)
	MUST_USE;

typedef bool reading_condition(const struct recording *recording);

/*
 * The same for a sink that needs no paths, and has a use only for recordings that meet a condition.
 */
struct error *reading_sum_beside(struct reading *reading, struct profile *profile,
				 struct sink *also, reading_condition *condition) MUST_USE;

/*
 * reading_sum() without --fold-pct, and unless `path` is NULL, of that file in place of the inputs.
 */
struct error *reading_sum_input(struct reading *reading, const char *path, struct profile *profile)
	MUST_USE;

/* A sink for when only the recording and its counts are wanted. */
struct sink reading_counting_sink(void);
void reading_release(struct reading *reading);
