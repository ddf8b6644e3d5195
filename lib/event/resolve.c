#include "lib/event/resolve.h"

#include <ctype.h>
#include <linux/hw_breakpoint.h>
#include <stdio.h>
#include <strings.h>

#include "lib/base/parse.h"
#include "lib/event/generic.h"
#include "lib/event/tracefs.h"

void resolver_release(struct resolver *resolver)
{
	vec_release(&resolver->pmus);
	close_cleanup(&resolver->tracefs);
}

const pmu_vec *resolver_pmus(struct resolver *resolver)
{
	if (!resolver->pmus_read)
		pmus_read(&resolver->list->arena, &resolver->pmus);
	resolver->pmus_read = true;
	return &resolver->pmus;
}

struct event_spec *event_list_add(struct event_list *list, enum event_kind kind,
				  const char *name_format, ...)
{
	AUTO_FREE char *name = FORMAT_ARGS(name_format);
	struct event_spec spec = {
		.event = { .name = arena_strdup(&list->arena, name),
			   .filter = "",
			   .format = "",
			   .kind = kind },
		.attr.size = sizeof(spec.attr),
		.leader = list->specs.count,
	};

	vec_push(&list->specs, spec);
	return &vec_last(&list->specs);
}

struct error *error_unknown_name(const char *what, const struct nearest *nearest,
				 const char *advice)
{
	if (nearest->best)
		return error_usage("no %s '%s'; did you mean '%s'?", what, nearest->word,
				   nearest->best);
	return error_usage("no %s '%s'; %s", what, nearest->word, advice);
}

/* Adds an event under its proper name, followed by the terms and modifiers as they were typed. */
static struct event_spec *add_named(struct resolver *resolver, enum event_kind kind,
				    const char *name, const struct event_words *words)
{
	if (words->terms)
		return event_list_add(resolver->list, kind, "%s/%s/%s", name, words->terms,
				      words->modifiers);
	return event_list_add(resolver->list, kind, "%s%s%s", name, *words->modifiers ? ":" : "",
			      words->modifiers);
}

static struct error *apply_common_terms(struct resolver *resolver, const struct event_words *words,
					struct event_spec *spec)
{
	return terms_apply(words->terms ?: "", NULL, &resolver->list->arena, spec);
}

/* PMU/TERMS/, with `event` as one more term in front unless it is "". */
static struct error *add_on_pmu(struct resolver *resolver, const struct pmu *pmu, const char *event,
				const struct event_words *words)
{
	const char *more = words->terms ?: "";
	AUTO_FREE char *terms = xasprintf("%s%s%s", event, *event && *more ? "," : "", more);
	struct event_spec *spec = event_list_add(resolver->list, EVENT_PERF, "%s/%s/%s", pmu->name,
						 terms, words->modifiers);

	spec->attr.type = pmu->type;
	spec->pmu = pmu->name;
	spec->cpus = pmu->cpus;
	return terms_apply(terms, pmu, &resolver->list->arena, spec);
}

static struct error *add_generic(struct resolver *resolver, const struct generic_event *generic,
				 const struct event_words *words)
{
	bool hybrid =
		generic_event_needs_pmu(generic) && pmus_count_cores(resolver_pmus(resolver)) > 1;

	if (hybrid) {
		vec_for_each(pmu, &resolver->pmus)
			if (pmu->core)
				TRY(add_on_pmu(resolver, pmu, generic->name, words));
		return NULL;
	}

	struct event_spec *spec = add_named(resolver, generic->kind, generic->name, words);

	spec->attr.type = generic->type;
	spec->attr.config = generic->config;
	return apply_common_terms(resolver, words, spec);
}

/* Whether the name is that of the PMU, or of the set that it is in: imc for uncore_imc_0. */
static bool names_pmu(const char *name, const struct pmu *pmu)
{
	const char *stem = pmu->name;
	size_t length = strlen(name);

	if (starts_with(stem, "uncore_") && strncasecmp(name, "uncore_", 7) != 0)
		stem += strlen("uncore_");
	return strncasecmp(stem, name, length) == 0 &&
	       (!stem[length] || (stem[length] == '_' && isdigit((u8)stem[length + 1])));
}

static struct error *unknown_event(struct resolver *resolver, const struct event_words *words)
{
	AUTO_VEC generic_event_vec generics = { 0 };
	AUTO_VEC name_vec names = { 0 };
	struct nearest nearest = { .word = words->name };

	generic_events(&generics);
	vec_for_each(generic, &generics) {
		vec_push(&names, generic->name);
		if (generic->alias)
			vec_push(&names, generic->alias);
	}
	vec_for_each(pmu, resolver_pmus(resolver)) {
		pmu_aliases(pmu, &resolver->list->arena, &names);
		if (words->terms)
			vec_push(&names, pmu->name);
	}
	vec_for_each(name, &names)
		nearest_offer(&nearest, *name);
	return error_unknown_name(words->terms ? "PMU or event" : "event", &nearest,
				  "'trc list' shows what this machine has");
}

/* A PMU's name, or an event that sysfs lists for one or more of them. */
static struct error *add_from_sysfs(struct resolver *resolver, const struct event_words *words)
{
	struct event_list *list = resolver->list;
	size_t first = list->specs.count;

	vec_for_each(pmu, resolver_pmus(resolver))
		if (words->terms && names_pmu(words->name, pmu))
			TRY(add_on_pmu(resolver, pmu, "", words));
	if (list->specs.count > first)
		return NULL;
	vec_for_each(pmu, &resolver->pmus) {
		const char *alias = pmu_find_alias(pmu, words->name, &list->arena);

		if (alias)
			TRY(add_on_pmu(resolver, pmu, alias, words));
	}
	return list->specs.count > first ? NULL : unknown_event(resolver, words);
}

static struct error *unknown_tracepoint(struct resolver *resolver, const char *name)
{
	AUTO_VEC name_vec all = { 0 };
	struct nearest nearest = { .word = name };

	tracefs_match(resolver->tracefs, "*", "*", &resolver->list->arena, &all);
	vec_for_each(candidate, &all)
		nearest_offer(&nearest, *candidate);
	return error_unknown_name("tracepoint", &nearest, "'trc list tracepoint' shows them");
}

static struct error *add_tracepoints(struct resolver *resolver, const struct event_words *words)
{
	struct arena *arena = &resolver->list->arena;
	AUTO_FREE char *system = xstrndup(words->name, strcspn(words->name, ":"));
	AUTO_VEC name_vec names = { 0 };

	if (resolver->tracefs < 0)
		TRY(tracefs_open(&resolver->tracefs));
	tracefs_match(resolver->tracefs, system, words->name + strlen(system) + 1, arena, &names);
	if (!names.count)
		return unknown_tracepoint(resolver, words->name);
	vec_for_each(name, &names) {
		struct event_spec *spec = add_named(resolver, EVENT_PERF, *name, words);
		const char *full_name = spec->event.name;

		TRY(tracefs_describe(resolver->tracefs, *name, arena, &spec->event));
		spec->event.name = full_name;
		spec->attr.type = PERF_TYPE_TRACEPOINT;
		spec->attr.config = spec->event.config;
		spec->attr.sample_type = PERF_SAMPLE_RAW;
		spec->every_hit = true;
		TRY(apply_common_terms(resolver, words, spec));
	}
	return NULL;
}

static struct error *parse_access(const char *letters, u32 *access)
{
	for (; *letters; letters++) {
		const char *at = strchr("rwx", tolower((u8)*letters));

		if (!at)
			return error_usage("a breakpoint's access is r, w, rw or x");
		*access |= *at == 'r' ? HW_BREAKPOINT_R :
			   *at == 'w' ? HW_BREAKPOINT_W :
					HW_BREAKPOINT_X;
	}
	if (!*access)
		*access = HW_BREAKPOINT_RW;
	if ((*access & HW_BREAKPOINT_X) && *access != HW_BREAKPOINT_X)
		return error_usage("a breakpoint watches either execution or data");
	return NULL;
}

/* mem:ADDR[/LEN][:ACCESS] */
static struct error *add_breakpoint(struct resolver *resolver, const struct event_words *words)
{
	struct event_spec *spec = add_named(resolver, EVENT_PERF, words->name, words);
	struct perf_event_attr *attr = &spec->attr;
	char *access = words->name + strlen("mem:");
	char *length = strsep(&access, ":");
	char *address = strsep(&length, "/");

	attr->type = PERF_TYPE_BREAKPOINT;
	spec->every_hit = true;
	TRY(error_wrap(parse_number(address, 0, UINT64_MAX, &attr->bp_addr), "the address"));
	TRY(parse_access(access ?: "", &attr->bp_type));
	attr->bp_len = attr->bp_type == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;
	if (length)
		TRY(error_wrap(parse_number(length, 1, 8, &attr->bp_len), "the length"));
	return apply_common_terms(resolver, words, spec);
}

struct error *resolve_event(struct resolver *resolver, const struct event_words *words)
{
	struct generic_event generic = { .type = PERF_TYPE_RAW };

	if (strncasecmp(words->name, "mem:", 4) == 0)
		return add_breakpoint(resolver, words);
	if (strchr(words->name, ':'))
		return add_tracepoints(resolver, words);
	if (raw_event_config(words->name, &generic.config)) {
		snprintf(generic.name, sizeof(generic.name), "%s", words->name);
		return add_generic(resolver, &generic, words);
	}
	if (generic_event_find(words->name, &generic))
		return add_generic(resolver, &generic, words);
	return add_from_sysfs(resolver, words);
}
