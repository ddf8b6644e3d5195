#include "lib/event/resolve.h"

#include <ctype.h>
#include <linux/hw_breakpoint.h>
#include <stdio.h>
#include <strings.h>

#include "lib/base/parse.h"
#include "lib/event/generic.h"
#include "lib/event/tracefs.h"

void event_lookup_release(struct event_lookup *lookup)
{
	vec_release(&lookup->pmus);
	close_cleanup(&lookup->tracefs);
}

const pmu_vec *event_lookup_pmus(struct event_lookup *lookup)
{
	if (!lookup->pmus_read)
		pmus_read(&lookup->list->arena, &lookup->pmus);
	lookup->pmus_read = true;
	return &lookup->pmus;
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

/* Adds the event NAME/TERMS/MODIFIERS, with its terms in lower case and without blanks. */
static struct event_spec *add_with_terms(struct event_list *list, enum event_kind kind,
					 const char *name, const char *terms, const char *modifiers)
{
	AUTO_RELEASE(buf) struct buf tidy = { 0 };

	for (; *terms; terms++)
		if (!isspace((u8)*terms))
			buf_char(&tidy, (char)tolower((u8)*terms));
	return event_list_add(list, kind, "%s/%s/%s", name, buf_cstr(&tidy), modifiers);
}

static struct event_spec *add_named(struct event_lookup *lookup, enum event_kind kind,
				    const char *name, const struct event_words *words)
{
	if (words->terms)
		return add_with_terms(lookup->list, kind, name, words->terms, words->modifiers);
	return event_list_add(lookup->list, kind, "%s%s%s", name, *words->modifiers ? ":" : "",
			      words->modifiers);
}

static struct error *apply_common_terms(struct event_lookup *lookup,
					const struct event_words *words, struct event_spec *spec)
{
	return terms_apply(words->terms ?: "", NULL, &lookup->list->arena, spec);
}

/* PMU/TERMS/, with `event` as one more term in front unless it is "". */
static struct error *add_on_pmu(struct event_lookup *lookup, const struct pmu *pmu,
				const char *event, const struct event_words *words)
{
	const char *more = words->terms ?: "";
	AUTO_FREE char *terms = xasprintf("%s%s%s", event, *event && *more ? "," : "", more);
	struct event_spec *spec =
		add_with_terms(lookup->list, EVENT_PERF, pmu->name, terms, words->modifiers);

	spec->attr.type = pmu->type;
	spec->pmu = pmu->name;
	spec->cpus = pmu->cpus;
	return terms_apply(terms, pmu, &lookup->list->arena, spec);
}

static struct error *add_generic(struct event_lookup *lookup, const struct generic_event *generic,
				 const struct event_words *words)
{
	bool hybrid =
		generic_event_needs_pmu(generic) && pmus_count_cores(event_lookup_pmus(lookup)) > 1;

	if (hybrid) {
		vec_for_each(pmu, &lookup->pmus)
			if (pmu->core)
				TRY(add_on_pmu(lookup, pmu, generic->name, words));
		return NULL;
	}

	struct event_spec *spec = add_named(lookup, generic->kind, generic->name, words);

	spec->attr.type = generic->type;
	spec->attr.config = generic->config;
	return apply_common_terms(lookup, words, spec);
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

static struct error *unknown_event(struct event_lookup *lookup, const struct event_words *words)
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
	vec_for_each(pmu, event_lookup_pmus(lookup)) {
		pmu_aliases(pmu, &lookup->list->arena, &names);
		if (words->terms)
			vec_push(&names, pmu->name);
	}
	vec_for_each(name, &names)
		nearest_offer(&nearest, *name);
	return error_unknown_name(words->terms ? "PMU or event" : "event", &nearest,
				  "'trc list' shows what this machine has");
}

/* A PMU's name, or an event that sysfs lists for one or more of them. */
static struct error *add_from_sysfs(struct event_lookup *lookup, const struct event_words *words)
{
	struct event_list *list = lookup->list;
	size_t first = list->specs.count;

	vec_for_each(pmu, event_lookup_pmus(lookup))
		if (words->terms && names_pmu(words->name, pmu))
			TRY(add_on_pmu(lookup, pmu, "", words));
	if (list->specs.count > first)
		return NULL;
	vec_for_each(pmu, &lookup->pmus) {
		const char *alias = pmu_find_alias(pmu, words->name, &list->arena);

		if (alias)
			TRY(add_on_pmu(lookup, pmu, alias, words));
	}
	return list->specs.count > first ? NULL : unknown_event(lookup, words);
}

static struct error *unknown_tracepoint(struct event_lookup *lookup, const char *name)
{
	AUTO_VEC name_vec all = { 0 };
	struct nearest nearest = { .word = name };

	tracefs_match(lookup->tracefs, "*", "*", &lookup->list->arena, &all);
	vec_for_each(candidate, &all)
		nearest_offer(&nearest, *candidate);
	return error_unknown_name("tracepoint", &nearest, "'trc list tracepoint' shows them");
}

static struct error *add_tracepoints(struct event_lookup *lookup, const struct event_words *words)
{
	struct arena *arena = &lookup->list->arena;
	AUTO_FREE char *system = xstrndup(words->name, strcspn(words->name, ":"));
	AUTO_VEC name_vec names = { 0 };

	if (lookup->tracefs < 0)
		TRY(tracefs_open(&lookup->tracefs));
	tracefs_match(lookup->tracefs, system, words->name + strlen(system) + 1, arena, &names);
	if (!names.count)
		return unknown_tracepoint(lookup, words->name);
	vec_for_each(name, &names) {
		struct event_spec *spec = add_named(lookup, EVENT_PERF, *name, words);
		const char *full_name = spec->event.name;

		TRY(tracefs_describe(lookup->tracefs, *name, arena, &spec->event));
		spec->event.name = full_name;
		spec->attr.type = PERF_TYPE_TRACEPOINT;
		spec->attr.config = spec->event.config;
		spec->attr.sample_type = PERF_SAMPLE_RAW;
		spec->every_hit = true;
		TRY(apply_common_terms(lookup, words, spec));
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
static struct error *add_breakpoint(struct event_lookup *lookup, const struct event_words *words)
{
	struct event_spec *spec = add_named(lookup, EVENT_PERF, words->name, words);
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
	return apply_common_terms(lookup, words, spec);
}

struct error *resolve_event(struct event_lookup *lookup, const struct event_words *words)
{
	struct generic_event generic = { .type = PERF_TYPE_RAW };

	if (strncasecmp(words->name, "mem:", 4) == 0)
		return add_breakpoint(lookup, words);
	if (strchr(words->name, ':'))
		return add_tracepoints(lookup, words);
	if (raw_event_config(words->name, &generic.config)) {
		snprintf(generic.name, sizeof(generic.name), "%s", words->name);
		return add_generic(lookup, &generic, words);
	}
	if (generic_event_find(words->name, &generic))
		return add_generic(lookup, &generic, words);
	return add_from_sysfs(lookup, words);
}
