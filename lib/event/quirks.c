#include "lib/event/quirks.h"

#define MEMORY_FIELDS (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_STRUCT)

enum {
	IBS_PERIOD_STEP = 16,
	INTEL_EVENT_AND_UMASK = 0xffff,
};

typedef VEC(struct event_spec) spec_vec;

/* The PMU that counts the event, if that is one in sysfs. */
static const struct pmu *pmu_of(struct event_lookup *lookup, const struct event_spec *spec)
{
	if (!spec->pmu && spec->attr.type != PERF_TYPE_RAW)
		return NULL;
	return pmus_find(event_lookup_pmus(lookup), spec->pmu ?: "cpu");
}

/* Whether the event is the PMU's event of this name, however it was spelt. */
static bool is_alias(struct event_lookup *lookup, const struct event_spec *spec, const char *alias)
{
	const struct pmu *pmu = pmu_of(lookup, spec);
	struct arena *arena = &lookup->list->arena;
	struct event_spec named = { 0 };

	if (!pmu || !pmu->core || spec->attr.type != pmu->type ||
	    !pmu_find_alias(pmu, alias, arena))
		return false;

	AUTO(error) struct error *error = terms_apply(alias, pmu, arena, &named);

	return !error && !((named.attr.config ^ spec->attr.config) & INTEL_EVENT_AND_UMASK);
}

static struct error *finish_ibs(struct event_lookup *lookup, struct event_spec *spec)
{
	const struct pmu *pmu = pmu_of(lookup, spec);

	spec->period_step = IBS_PERIOD_STEP;
	if (strcmp(pmu->name, "ibs_op") == 0)
		spec->attr.sample_type |= MEMORY_FIELDS;
	if (!spec->modes_given)
		return NULL;
	if (pmu_find_term(pmu, "swfilt", &lookup->list->arena))
		return pmu_set_term(pmu, "swfilt", 1, &spec->attr);
	return error_hint(error_usage("on this kernel %s takes neither :u nor :k", pmu->name),
			  "Use --filter 'mode == user' or 'mode == kernel'.");
}

/* Some Intel cores tell where a load was served only in a group that mem-loads-aux leads. */
static struct error *add_aux_leader(struct event_lookup *lookup, const struct event_spec *loads)
{
	const struct pmu *pmu = pmu_of(lookup, loads);
	struct event_list *list = lookup->list;

	if (!pmu_find_alias(pmu, "mem-loads-aux", &list->arena))
		return NULL;

	struct event_spec *aux = event_list_add(list, EVENT_PERF, "%s/mem-loads-aux/", pmu->name);

	aux->attr.type = pmu->type;
	aux->attr.exclude_user = loads->attr.exclude_user;
	aux->attr.exclude_kernel = loads->attr.exclude_kernel;
	aux->attr.exclude_hv = loads->attr.exclude_hv;
	aux->modes_given = loads->modes_given;
	aux->pmu = pmu->name;
	aux->cpus = pmu->cpus;
	aux->auxiliary = true;
	return terms_apply("mem-loads-aux", pmu, &list->arena, aux);
}

/* Appends the members as one group. */
static struct error *add_group(struct event_lookup *lookup, spec_vec *members)
{
	struct event_list *list = lookup->list;
	size_t leader = list->specs.count;
	bool has_aux = false;

	vec_for_each(spec, members) {
		bool loads = is_alias(lookup, spec, "mem-loads");

		if (spec->pmu && starts_with(spec->pmu, "ibs_"))
			TRY(finish_ibs(lookup, spec));
		if (loads || is_alias(lookup, spec, "mem-stores")) {
			spec->attr.sample_type |= MEMORY_FIELDS;
			/* Without PEBS these events count nothing. */
			if (!spec->attr.precise_ip) {
				spec->attr.precise_ip = 3;
				spec->precise_max = true;
			}
		}
		if (members->count > 1 && is_alias(lookup, spec, "mem-loads-aux")) {
			spec->auxiliary = has_aux = true;
			spec->attr.precise_ip = 0;
			spec->precise_max = false;
		}
		if (loads && !has_aux) {
			TRY(add_aux_leader(lookup, spec));
			has_aux = true;
		}
	}
	vec_for_each(spec, members)
		vec_push(&list->specs, *spec);
	for (size_t i = leader; i < list->specs.count; i++) {
		struct event_spec *spec = &list->specs.items[i];

		spec->leader = leader;
		if (i > leader)
			spec->attr.pinned = spec->attr.exclusive = 0;
	}
	return NULL;
}

/* "" for an event that runs on every CPU. */
static const char *cpus_of(struct event_lookup *lookup, const struct event_spec *spec)
{
	if (!spec->cpus)
		return "";
	return pmu_of(lookup, spec)->core && pmus_count_cores(&lookup->pmus) == 1 ? "" : spec->cpus;
}

/* A group runs only where all of its members can, so each set of CPUs gets one of its own. */
struct error *quirks_finish_group(struct event_lookup *lookup, size_t first)
{
	struct event_list *list = lookup->list;
	AUTO_VEC spec_vec waiting = { 0 };

	for (size_t i = first; i < list->specs.count; i++)
		vec_push(&waiting, list->specs.items[i]);
	list->specs.count = first;
	while (waiting.count) {
		AUTO_VEC spec_vec members = { 0 };
		const char *cpus = cpus_of(lookup, &waiting.items[0]);
		size_t left = 0;

		vec_for_each(spec, &waiting) {
			if (strcmp(cpus_of(lookup, spec), cpus) == 0)
				vec_push(&members, *spec);
			else
				waiting.items[left++] = *spec;
		}
		waiting.count = left;
		TRY(add_group(lookup, &members));
	}
	return NULL;
}
