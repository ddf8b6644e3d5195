/*
 * A source of events that are not plain perf events: one of trc's BPF programs, or a runtime's
 * event stream. It sends wire samples. One thread makes all calls, in this order:
 *
 *	prepare, (fork), attach, start, (exec), { poll, count }..., stop, count, free
 */
#pragma once

#include <linux/bpf.h>

#include "lib/capture/target.h"
#include "lib/capture/wire.h"
#include "lib/event/event.h"

enum stack_mode {
	STACKS_NONE,
	STACKS_FP, /* kernel and frame-pointer call chains */
	STACKS_UNWIND, /* the kernel's chain, and user memory for the unwinder */
};

struct producer_event {
	const struct event_spec *spec;
	u32 index; /* in the recording's events; for wire_sample.event */
	u64 period; /* from -c or period=; 0 if not given */
	u64 frequency; /* from -F or freq=; 0 if not given */
	enum stack_mode stacks;
	bool filtered; /* it has a filter: call load_filter() */
	bool filtered_by_payload; /* and that tests nothing else */
	u64 columns; /* BIT(enum column) for those that options or the filter ask for */
};

/*
 * How a producer's program hands a sample to the event's filter: it fills a wire_sample, with its
 * payload behind it, and tail-calls the filter, which returns 1, or counts a drop and returns 0.
 */
struct wire_filter {
	u32 event; /* index into the recording's events */
	enum bpf_prog_type type;
	enum bpf_attach_type attach_type; /* the program's expected_attach_type, if it has one */
	u32 prog_flags;
	int sample_map_fd; /* a per-CPU array with the sample at key 0, or task storage */
	/*
	 * Or, if `filtered_by_payload`, the filter is attached to a probe and tail-calls `next_fd`.
	 */
	const struct probe_arguments *arguments;
	int next_fd;
};

/* What the recorder offers. It outlives the producer, which may keep the pointer. */
struct producer_host {
	/*
	 * Has a row for each event, made from its spec. prepare() completes the rows of its own:
	 * `columns`, `fields`, `rate`. poll() may add rows.
	 */
	struct recording *recording;
	const struct target *target; /* a launched command's pid is in it from attach() on */
	u32 stack_size; /* from --call-graph dwarf,SIZE; 0 for no limit */
	/* A BPF_MAP_TYPE_PERF_EVENT_ARRAY for wire records, by CPU; -1 unless `uses_bpf`. */
	int output_map;

	/* Call it once the event's row is complete. The host owns the descriptor in *program. */
	struct error *(*load_filter)(struct producer_host *host, const struct wire_filter *request,
				     int *program);
	/* Copies a record from user space. Its time may be up to a few seconds old. */
	void (*push)(struct producer_host *host, const struct wire_head *record);
	/* For a launched command; from prepare() only. */
	void (*setenv)(struct producer_host *host, const char *name, const char *value);
	/* Has poll() called whenever `fd` is readable, until the producer closes it. */
	void (*watch)(struct producer_host *host, int fd);
};

/* Embed it in the producer's own state. All but prepare() and free() are optional. */
struct producer {
	bool uses_bpf; /* set when it is made: it needs `output_map` */
	/* Checks and loads what it can. `events` are its own, and outlive it. */
	struct error *(*prepare)(struct producer *producer, struct producer_host *host,
				 const struct producer_event *events, size_t count);
	/* The target's tasks exist. A launched command has not yet called exec. */
	struct error *(*attach)(struct producer *producer);
	/*
	 * Sends samples from now on. Follows attach() at once, but for -D: then the command runs.
	 */
	struct error *(*start)(struct producer *producer);
	/*
	 * Called when a watched descriptor is readable, and some ten times a second. Never waits.
	 */
	struct error *(*poll)(struct producer *producer);
	/* A thread of the target has been given a name. It may come after stop() too. */
	void (*thread_named)(struct producer *producer, int pid, const char *name);
	/*
	 * Sets the running `count` and `lost` of its events in the recording. A record that
	 * bpf_perf_event_output() refused is the producer's to count. The host keeps the others.
	 */
	void (*count)(struct producer *producer);
	/* Sends what it still holds, and then nothing more. The rings are drained afterwards. */
	struct error *(*stop)(struct producer *producer);
	/* May come at any point. */
	void (*free)(struct producer *producer);
};
