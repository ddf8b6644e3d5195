/* The performance monitoring units that sysfs describes. All text lives in the caller's arena. */
#pragma once

#include <linux/perf_event.h>

#include "lib/base/error.h"
#include "lib/event/directory.h"

struct pmu {
	const char *name, *path;
	const char *cpus; /* where its events can be opened; NULL for everywhere */
	u32 type;
	bool core; /* it counts the generic hardware events. A hybrid machine has several. */
};

typedef VEC(struct pmu) pmu_vec;

/* Appends the machine's PMUs, or those under $SYSFS_PATH. */
void pmus_read(struct arena *arena, pmu_vec *out);
/* Whether sysfs describes some other machine, so that this kernel cannot vouch for its events. */
bool pmus_are_foreign(void);
size_t pmus_count_cores(const pmu_vec *pmus);
/* In any case. NULL if there is none. */
const struct pmu *pmus_find(const pmu_vec *pmus, const char *name);

/* Append the names of its events, or of the terms that its events are made of. */
void pmu_aliases(const struct pmu *pmu, struct arena *arena, name_vec *out);
void pmu_terms(const struct pmu *pmu, struct arena *arena, name_vec *out);

/* The event of this name, in any case, as sysfs spells it; or NULL. */
const char *pmu_find_alias(const struct pmu *pmu, const char *name, struct arena *arena);
/* The same for a term. */
const char *pmu_find_term(const struct pmu *pmu, const char *name, struct arena *arena);
/* Such as "event=0xcd,umask=0x1,ldlat=3", to be freed. NULL if it cannot be read. */
char *pmu_alias_terms(const struct pmu *pmu, const char *alias);
/* Puts a value into the bits that one of its terms names. */
struct error *pmu_set_term(const struct pmu *pmu, const char *term, u64 value,
			   struct perf_event_attr *attr) MUST_USE;

/* Whether this kernel has the event and can take samples of it, as far as this user can tell. */
bool kernel_can_sample(u32 type, u64 config);
