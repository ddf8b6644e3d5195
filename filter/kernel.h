/*
 * Runs as much of a filter in the kernel as this kernel and this user allow. The kernel keeps a
 * superset; the `rest` that these functions give goes to filter_stage_add(), and is NULL when the
 * kernel does it all.
 */
#pragma once

#include <linux/bpf.h>

#include "filter/filter.h"

/* Descriptors are borrowed, and 0 means none. */
struct filter_hook {
	const struct event *event; /* with the filter's columns among its own */
	/*
	 * BPF_PROG_TYPE_PERF_EVENT: attach the program with PERF_EVENT_IOC_SET_BPF. The event's
	 * sample_type has TID, TIME and the filter's columns, but needs neither CPU nor PERIOD.
	 *
	 * Any other type: a program of that type fills a struct wire_sample, with its payload
	 * behind it, and tail-calls this one, which counts a drop and returns 0, or tail-calls
	 * `next_fd`.
	 */
	enum bpf_prog_type type;
	enum bpf_attach_type attach_type; /* the caller's expected_attach_type, if it has one */
	u32 prog_flags; /* likewise */
	int next_fd; /* a program of the same type to tail-call for a kept sample */

	/* For a perf event with COL_UID or COL_GID: a PERF_EVENT_ARRAY that takes WIRE_CREDS. */
	int creds_map_fd;

	/* For other types: a per-CPU array with the sample at key 0, or the task's storage. */
	int sample_map_fd;
	/* Or else, for a program that is attached to a probe itself: see filter/probe.h. */
	const struct probe_arguments *arguments;
};

/* What the kernel does for one event. */
struct filter_program;

/*
 * Succeeds without a program where BPF is not allowed or there is nothing for one to do, but not
 * if `next_fd` is set. The filter, which may be NULL, must outlive the result.
 */
struct error *filter_load(const struct filter *filter, const struct filter_hook *hook,
			  struct filter_program **out) MUST_USE;
/* Keep it until the event is closed: a tail call stops working when it is freed. */
void filter_program_free(struct filter_program *program);
DEFINE_AUTO(filter_program)

/* -1 when there is no program. */
int filter_program_fd(const struct filter_program *program);
const struct filter *filter_program_rest(const struct filter_program *program);
/* The running total for `filtered_kernel`. Makes no system call; any thread may ask. */
u64 filter_program_dropped(const struct filter_program *program);
/* Appends a line for each part of the filter, after `indent`: where it runs, and why. */
void filter_program_describe(const struct filter_program *program, const char *indent,
			     struct buf *out);

/*
 * For a tracepoint: the text for PERF_EVENT_IOC_SET_FILTER, to be freed, or NULL if the kernel
 * can take no part. If the kernel refuses the text, the whole filter is the rest.
 */
char *filter_for_tracepoint(const struct filter *filter, const struct event *event,
			    const struct filter **rest);
void filter_describe_tracepoint(const struct filter *filter, const struct event *event,
				const char *indent, struct buf *out);
