/* One perf event of a recording: its attribute, and how it is opened within what is allowed. */
#pragma once

#include "lib/capture/producer.h"
#include "lib/capture/ring.h"

enum { DEFAULT_FREQUENCY = 4000 };

/* What options and filters ask of an event. */
struct sampling {
	u64 period, frequency; /* at most one; neither for the event's default */
	u64 columns;
	enum stack_mode stacks;
	u64 max_depth; /* of call chains; 0 for the most that the kernel allows */
	bool user_only, kernel_only; /* for an event without modifiers */
};

struct sampler {
	const struct event_spec *spec;
	struct perf_event_attr attr;
	int event; /* index into the recording's events; -1 if it only leads a group */
	u32 leader; /* index among the samplers */
	int_vec cpus; /* empty for all */
	u64 frequency; /* 0 with a fixed period */
	bool rate_given, modes_given, dump_given;

	/* The owner sets these before the event is opened. */
	int program; /* for PERF_EVENT_IOC_SET_BPF, or -1 */
	/* For PERF_EVENT_IOC_SET_FILTER, or NULL; freed with the sampler. */
	char *tracepoint_filter;
	bool snapshots, wire_creds; /* as in struct stream */
	/* By CPU, if the program writes the samples itself; their id is the first plus the CPU. */
	const struct ring *own_rings;
	u64 first_own_id;
	u64 program_lost; /* and keeps this up to date: what the program dropped for want of room */

	/* Sums over its descriptors, for counters.h. */
	bool opened; /* the kernel has accepted `attr`, which is now final */
	bool filter_refused; /* by the kernel: `tracepoint_filter` has no effect */
	u32 stream;
	u64 count, unfiltered_count, lost;
};

/* With STACKS_UNWIND it asks for the kernel's part only: add a way to get the user's. */
struct error *sampler_init(struct sampler *sampler, const struct event_spec *spec,
			   const struct sampling *sampling) MUST_USE;
void sampler_release(struct sampler *sampler);
/* Has the kernel copy this many bytes of the user stack; 0 for as many as can be. */
void sampler_dump_stacks(struct sampler *sampler, u32 bytes);
/* Sets what the recording says of the event's samples. */
void sampler_describe(const struct sampler *sampler, struct event *event);

/* Whether the kernel's count is the number of samples that the event tried to take. */
bool sampler_samples_every_hit(const struct sampler *sampler);
/* The kernel gives both the same sample, so that the second gets the first one's identity. */
bool samplers_collide(const struct sampler *a, const struct sampler *b);

/* The size of ring that it needs to lose nothing while the recorder is briefly off the CPU. */
size_t sampler_ring_bytes(const struct sampler *sampler);
/* Lowers a rate or a stack copy that nobody chose until the ring can take it; says if it did. */
bool sampler_fit_ring(struct sampler *sampler, size_t ring_bytes);

/* Where an event counts: the arguments of perf_event_open(). */
struct place {
	int pid; /* a thread, a cgroup's descriptor, or -1 for everything */
	int cpu;
	bool cgroup;
};

/*
 * The first call gives up what the kernel refuses and the user did not ask for: precision, and
 * kernel samples. An error keeps the kernel's errno.
 */
struct error *sampler_open(struct sampler *sampler, const struct place *place, int group_fd,
			   int *fd) MUST_USE;
/* Explains the errno of a failed perf_event_open(), with the setting behind it and the remedy. */
struct error *perf_open_error(const char *name, const struct perf_event_attr *attr,
			      const struct place *place) MUST_USE;
