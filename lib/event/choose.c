/* The events that are recorded when none is named. */
#include "lib/base/file.h"
#include "lib/event/event.h"
#include "lib/event/pmu.h"

/* Faster loads than this hit L1 or L2, and would crowd out the ones that matter. */
#define LOAD_LATENCY "ldlat=30"

struct error *event_list_add_default(struct event_list *list)
{
	AUTO_VEC pmu_vec pmus = { 0 };

	pmus_read(&list->arena, &pmus);

	bool has_cycles = pmus_count_cores(&pmus) &&
			  (pmus_are_foreign() ||
			   kernel_can_sample(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES));

	return event_list_parse(list, has_cycles ? "cycles" : "cpu-clock");
}

static void name_pebs_events(const struct pmu *pmu, struct arena *arena, struct buf *names)
{
	if (pmu_find_alias(pmu, "mem-loads", arena))
		buf_printf(names, ",%s/mem-loads%s/P", pmu->name,
			   pmu_find_term(pmu, "ldlat", arena) ? "," LOAD_LATENCY : "");
	if (pmu_find_alias(pmu, "mem-stores", arena))
		buf_printf(names, ",%s/mem-stores/P", pmu->name);
}

struct error *event_list_add_memory(struct event_list *list)
{
	AUTO_RELEASE(buf) struct buf names = { 0 };
	AUTO_VEC pmu_vec pmus = { 0 };

	pmus_read(&list->arena, &pmus);
	if (pmus_find(&pmus, "ibs_op"))
		return event_list_parse(list, "ibs_op//");
	vec_for_each(pmu, &pmus) {
		/* A virtual machine may list the events and yet have no PEBS. */
		if (pmu->core && file_read_number(1, "%s/caps/max_precise", pmu->path) > 0)
			name_pebs_events(pmu, &list->arena, &names);
	}
	return event_list_parse(list, names.size ? buf_cstr(&names) + 1 : "mem-faults");
}
