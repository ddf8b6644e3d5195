/*
 * Turns the names that follow -e into what the kernel and the trace need to know. It reads sysfs
 * (under $SYSFS_PATH, if that is set), tracefs and the files of probes. trc-list(1) has the syntax.
 */
#pragma once

#include <linux/perf_event.h>

#include "lib/base/error.h"
#include "lib/model/recording.h"

struct probe;

/* The term call-graph=, which overrides -g for one event. */
enum event_stacks {
	EVENT_STACKS_DEFAULT,
	EVENT_STACKS_NO,
	EVENT_STACKS_FP,
	EVENT_STACKS_DWARF,
};

struct event_spec {
	/*
	 * Has the name, kind, type, config, format and fields, and in `columns` those that the
	 * event gives unasked. `rate` is 0 unless a term period= or freq= overrides -c and -F.
	 */
	struct event event;
	/*
	 * For EVENT_PERF: size, type, configs, breakpoint, modifiers, and in sample_type what the
	 * event is no use without. For other kinds, only exclude_user and exclude_kernel.
	 */
	struct perf_event_attr attr;
	u32 leader; /* the index of its group's first event; its own outside a group */
	u32 period_step; /* a fixed period must be a multiple of this, unless it is 0 */
	enum event_stacks stacks;
	bool every_hit; /* without -c or -F its period is 1: tracepoints, breakpoints, probes */
	bool auxiliary; /* only leads its group: open it to count, with no period and no filter */
	bool precise_max; /* lower attr.precise_ip until the kernel takes it */
	bool modes_given; /* it has :u, :k or :h, so exclude_kernel is not to be changed */
	const char *pmu; /* the name in sysfs, or NULL */
	const char *cpus; /* such as "0-7" if it can be opened only on those; NULL for all */
	const struct probe *probe; /* EVENT_PROBE */
	/* EVENT_CLR. One name gives a run of events, and the first stands for the session. */
	u64 clr_keywords;
	u32 clr_level;
};

/* A zeroed list is empty. Everything that its events point to lives in its arena. */
struct event_list {
	VEC(struct event_spec) specs;
	struct arena arena;
};

void event_list_release(struct event_list *list);

/* Appends the events of one -e. Wildcards, hybrid PMUs and clr: make several of one name. */
struct error *event_list_parse(struct event_list *list, const char *text) MUST_USE;

/* Appends cycles, or cpu-clock where there is no PMU that can sample them. */
struct error *event_list_add_default(struct event_list *list) MUST_USE;

/*
 * Appends the machine's precise memory events, for a filter on mem_* or weight* terms. Where it
 * has none, that is mem-faults: the caller says so, with MEM_FAULTS_NOTICE.
 */
struct error *event_list_add_memory(struct event_list *list) MUST_USE;

#define MEM_FAULTS_NOTICE                                                                        \
	"no precise memory event here (AMD IBS, Intel PEBS): using mem-faults, which sees only " \
	"the misses that reach the kernel"

/*
 * Call on a finished attribute, use_clockid included, that will get a BPF program. Intel's PEBS
 * writes batches of samples past the program unless the attribute rules batches out.
 */
void event_attr_prepare_for_bpf(struct perf_event_attr *attr);

/* Appends the fields that are not zero, one "  name  value" line each, under perf's names. */
void event_attr_describe(const struct perf_event_attr *attr, struct buf *out);
