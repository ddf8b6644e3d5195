/* Follows the records that describe processes and code: names, forks, exits and mappings. */
#pragma once

#include <linux/perf_event.h>

#include "lib/base/buf.h"
#include "lib/capture/intern.h"

struct sideband {
	bool live;
	struct search_options search;
	struct interner *interner;
	struct tasks tasks;
	struct binaries *binaries;
	struct strings names; /* of files and cgroups; they outlive segments */
	struct u32_map identity_ids, cgroups; /* by the path's id; by the cgroup's id */
	VEC(struct identity) identities;
	u64 kernel_epoch;
};

/* Also gives the interner its sources of JIT and kernel symbols, which the sideband owns. */
void sideband_init(struct sideband *sideband, struct interner *interner, bool live,
		   const struct search_options *search);
void sideband_release(struct sideband *sideband);
void sideband_add_identity(struct sideband *sideband, const char *path,
			   const struct identity *identity);
void sideband_add_cgroup(struct sideband *sideband, u64 id, const char *path);
/* "" if unknown. */
const char *sideband_cgroup(const struct sideband *sideband, u64 id);

/* As soon as a record arrives: opens what a mapping refers to, while its process may still live. */
void sideband_prepare(struct sideband *sideband, const struct perf_event_header *record,
		      u64 time_ns);
/* In time order. Ignores other types of record. False if the record is too short. */
bool sideband_apply(struct sideband *sideband, const struct perf_event_header *record, u64 time_ns);

/* Each appends the record that the kernel would write, less its sample_id. */
void sideband_write_comm(struct buf *out, s32 pid, s32 tid, const char *comm);
void sideband_write_mapping(struct buf *out, const struct mapped_file *mapped);
