/* One sample as the kernel wrote it, taken apart but not yet resolved. Points into its record. */
#pragma once

#include <linux/perf_event.h>

#include "lib/base/cursor.h"
#include "lib/model/batch.h"
#include "lib/unwind/unwind.h"

struct raw_sample {
	s32 pid, tid;
	u64 ip, cgroup_id;
	/* The columns that need no resolving: time, cpu, period, mode, addr, data_src and so on. */
	u64 values[COLUMNS];
	struct cursor payload;
	struct cursor read_values; /* PERF_SAMPLE_READ */
	const u64 *chain; /* leaf first, with the kernel's PERF_CONTEXT_* marks */
	size_t chain_size;
	size_t kernel_depth; /* of a wire sample's chain, which has no marks */
	struct user_stack user;
};

/* The columns that samples with this attribute have. */
u64 sample_columns(const struct perf_event_attr *attr);
/* Fills in the fields that the attribute has. Returns false if the record is too short. */
bool sample_parse(const struct perf_event_attr *attr, const struct perf_event_header *record,
		  struct raw_sample *sample);
