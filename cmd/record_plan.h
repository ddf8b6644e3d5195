/*
 * Turns the options of trc record into events: the recording's rows, the samplers of those that are
 * perf events, and for each the programs that run in the kernel.
 */
#pragma once

#include "cmd/record_options.h"
#include "filter/kernel.h"
#include "filter/stage.h"

struct planned_event {
	const struct event_spec *spec;
	struct sampling sampling;
	int row; /* index into the recording's events; -1 if it only leads a group */
	struct sampler *sampler; /* NULL for a producer's event */
	size_t choice; /* the -e that it comes from */
	const struct filter *filter;
	const struct filter *rest; /* what a tracepoint's filter in the kernel leaves to do */
	struct filter_program *program;
	struct stack_copier *copier;
	struct express *express;
};

/* A zeroed plan is empty. */
struct record_plan {
	const struct record_options *options;
	struct recording *recording;
	struct event_list list;
	VEC(struct planned_event) events; /* one for each of the list's */
	VEC(struct filter *) filters; /* by choice */
	VEC(struct sampler) samplers;
	int output_map; /* -1 until something needs it */
};

/* Chooses the events and loads the programs of those that are perf events. */
struct error *record_plan_make(struct record_plan *plan, const struct record_options *options,
			       struct recording *recording) MUST_USE;
void record_plan_release(struct record_plan *plan);

/* Makes `output_map` if it is not there yet. */
struct error *record_plan_need_outputs(struct record_plan *plan) MUST_USE;
/* Checks the event's filter against its row, and loads it. The hook's `event` is filled in. */
struct error *record_plan_load_filter(struct record_plan *plan, struct planned_event *event,
				      struct filter_hook hook) MUST_USE;
/* Once producers have completed their rows: checks the filters that were not loaded. */
struct error *record_plan_check_filters(struct record_plan *plan) MUST_USE;

/* Gives the stage what the kernel does not do, or may not do for every sample. */
void record_plan_add_filters(const struct record_plan *plan, struct filter_stage *stage);
/* Copies the programs' running counts to the recording and the samplers. */
void record_plan_count(const struct record_plan *plan);
/* For --dry-run. */
void record_plan_describe(const struct record_plan *plan, struct buf *out);
