#include "lib/event/catalog.h"

#include "lib/clr/keywords.h"
#include "lib/event/generic.h"
#include "lib/event/pmu.h"
#include "lib/event/tracefs.h"

static const char *const forms[][2] = {
	{ "rNNN", "An event of the CPU by its number, in hex" },
	{ "mem:ADDR[/LEN][:rwx]", "A hardware breakpoint" },
	{ "usdt:PATH:PROVIDER:NAME", "A USDT probe: see trc list --probes PATH" },
	{ "uprobe:PATH:SYMBOL", "Each call of a function" },
};

void catalog_release(struct catalog *catalog)
{
	vec_release(&catalog->entries);
	arena_release(&catalog->arena);
}

PRINTF(4, 5)
static void add(struct catalog *catalog, enum catalog_kind kind, const char *summary,
		const char *name_format, ...)
{
	AUTO_FREE char *name = FORMAT_ARGS(name_format);

	vec_push(&catalog->entries,
		 (struct catalog_entry){ kind, arena_strdup(&catalog->arena, name),
					 arena_strdup(&catalog->arena, summary ?: ""), NULL });
}

static enum catalog_kind kind_of(const struct generic_event *event)
{
	if (event->kind != EVENT_PERF)
		return CATALOG_BPF;
	if (event->type == PERF_TYPE_SOFTWARE)
		return CATALOG_SOFTWARE;
	return event->type == PERF_TYPE_HARDWARE ? CATALOG_HARDWARE : CATALOG_CACHE;
}

static void add_generic_events(struct catalog *catalog, bool has_core_pmu)
{
	AUTO_VEC generic_event_vec events = { 0 };

	generic_events(&events);
	vec_for_each(event, &events) {
		if (generic_event_needs_pmu(event) &&
		    !(has_core_pmu &&
		      (pmus_are_foreign() || kernel_can_sample(event->type, event->config))))
			continue;
		add(catalog, kind_of(event), event->summary, "%s", event->name);
		vec_last(&catalog->entries).alias = event->alias;
	}
}

static void add_pmu(struct catalog *catalog, const struct pmu *pmu)
{
	AUTO_RELEASE(buf) struct buf summary = { 0 };
	AUTO_VEC name_vec aliases = { 0 };
	AUTO_VEC name_vec terms = { 0 };

	pmu_aliases(pmu, &catalog->arena, &aliases);
	vec_for_each(alias, &aliases) {
		AUTO_FREE char *meaning = pmu_alias_terms(pmu, *alias);

		add(catalog, CATALOG_PMU, meaning, "%s/%s/", pmu->name, *alias);
	}
	pmu_terms(pmu, &catalog->arena, &terms);
	vec_for_each(term, &terms)
		buf_printf(&summary, "%s%s", summary.size ? ", " : "Terms: ", *term);
	/* The events of the PMUs for probes need a path, which no term can give. */
	if (terms.count && !ends_with(pmu->name, "probe"))
		add(catalog, CATALOG_PMU, buf_cstr(&summary), "%s/TERM=VALUE,.../", pmu->name);
}

void catalog_add_events(struct catalog *catalog)
{
	AUTO_VEC pmu_vec pmus = { 0 };

	pmus_read(&catalog->arena, &pmus);
	add_generic_events(catalog, pmus_count_cores(&pmus));
	vec_for_each(pmu, &pmus)
		add_pmu(catalog, pmu);
	for (const struct clr_keyword *keyword = clr_keywords; keyword->name; keyword++)
		add(catalog, CATALOG_CLR, keyword->summary, "clr:%s", keyword->name);
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		add(catalog, CATALOG_FORM, forms[i][1], "%s", forms[i][0]);
}

struct error *catalog_add_tracepoints(struct catalog *catalog)
{
	AUTO_VEC name_vec names = { 0 };
	AUTO_CLOSE int tracefs = -1;

	TRY(tracefs_open(&tracefs));
	tracefs_match(tracefs, "*", "*", &catalog->arena, &names);
	vec_for_each(name, &names)
		vec_push(&catalog->entries,
			 (struct catalog_entry){ CATALOG_TRACEPOINT, *name, "", NULL });
	return NULL;
}
