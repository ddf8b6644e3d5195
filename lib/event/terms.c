/* What stands between the slashes of an event's name. */
#include <ctype.h>
#include <strings.h>

#include "lib/base/parse.h"
#include "lib/event/generic.h"
#include "lib/event/resolve.h"

struct term_target {
	const struct pmu *pmu;
	struct arena *arena;
	struct event_spec *spec;
	bool in_alias;
};

static struct error *set_period(struct term_target *target, const char *value)
{
	target->spec->event.frequency = false;
	return parse_number(value, 1, INT64_MAX, &target->spec->event.rate);
}

static struct error *set_frequency(struct term_target *target, const char *value)
{
	target->spec->event.frequency = true;
	return parse_number(value, 1, INT32_MAX, &target->spec->event.rate);
}

static struct error *set_name(struct term_target *target, const char *value)
{
	size_t length = strlen(value);
	bool quoted = length >= 2 && value[0] == '\'' && value[length - 1] == '\'';

	if (length == 2UL * quoted)
		return error_usage("it is empty");
	target->spec->event.name =
		arena_strndup(target->arena, value + quoted, length - 2 * quoted);
	return NULL;
}

static struct error *set_call_graph(struct term_target *target, const char *value)
{
	static const char *const ways[] = {
		[EVENT_STACKS_NO] = "no", [EVENT_STACKS_FP] = "fp", [EVENT_STACKS_DWARF] = "dwarf"
	};

	for (size_t way = EVENT_STACKS_NO; way < ARRAY_SIZE(ways); way++) {
		if (strcasecmp(value, ways[way]) == 0) {
			target->spec->stacks = way;
			return NULL;
		}
	}
	return error_usage("'%s' is not one of no, fp and dwarf", value);
}

static struct error *set_config(struct term_target *target, const char *value)
{
	return parse_number(value, 0, UINT64_MAX, &target->spec->attr.config);
}

static struct error *set_config1(struct term_target *target, const char *value)
{
	return parse_number(value, 0, UINT64_MAX, &target->spec->attr.config1);
}

static struct error *set_config2(struct term_target *target, const char *value)
{
	return parse_number(value, 0, UINT64_MAX, &target->spec->attr.config2);
}

static const struct common_term {
	const char *name;
	struct error *(*set)(struct term_target *target, const char *value);
	bool needs_pmu;
} common_terms[] = {
	{ "period", set_period, false },  { "freq", set_frequency, false },
	{ "name", set_name, false },	  { "call-graph", set_call_graph, false },
	{ "config", set_config, true },	  { "config1", set_config1, true },
	{ "config2", set_config2, true },
};

static struct error *unknown_term(const struct term_target *target, const char *name)
{
	AUTO_RELEASE(buf) struct buf advice = { 0 };
	AUTO_VEC name_vec names = { 0 };
	struct nearest nearest = { .word = name };

	if (target->pmu)
		pmu_terms(target->pmu, target->arena, &names);
	for (size_t i = 0; i < ARRAY_SIZE(common_terms); i++)
		if (target->pmu || !common_terms[i].needs_pmu)
			vec_push(&names, common_terms[i].name);
	vec_for_each(term, &names)
		buf_printf(&advice, "%s%s", advice.size ? ", " : "it takes ", *term);
	if (target->pmu)
		pmu_aliases(target->pmu, target->arena, &names);
	vec_for_each(term, &names)
		nearest_offer(&nearest, *term);
	return error_unknown_name("term", &nearest, buf_cstr(&advice));
}

static struct error *apply_list(struct term_target *target, const char *terms);

/* A word with no value may name a whole event of the PMU. */
static struct error *apply_event_name(struct term_target *target, const char *name)
{
	const struct pmu *pmu = target->pmu;
	struct perf_event_attr *attr = &target->spec->attr;
	const char *alias = target->in_alias ? NULL : pmu_find_alias(pmu, name, target->arena);
	struct generic_event generic;

	if (alias) {
		AUTO_FREE char *terms = pmu_alias_terms(pmu, alias);
		struct term_target inner = *target;

		if (!terms)
			return error_errno("cannot read %s/events/%s", pmu->path, alias);
		inner.in_alias = true;
		return apply_list(&inner, terms);
	}
	if (pmu->core && generic_event_find(name, &generic) && generic_event_needs_pmu(&generic)) {
		attr->type = generic.type;
		attr->config = generic.config;
		if (pmu->cpus)
			attr->config |= (u64)pmu->type << PERF_PMU_TYPE_SHIFT;
		return NULL;
	}
	return raw_event_config(name, &attr->config) ? NULL : unknown_term(target, name);
}

static struct error *apply_term(struct term_target *target, const char *name, const char *value)
{
	const char *term = target->pmu ? pmu_find_term(target->pmu, name, target->arena) : NULL;
	u64 number = 1;

	/* "?" in an alias leaves the value to the user. */
	if (term && value && target->in_alias && strcmp(value, "?") == 0)
		return NULL;
	if (term) {
		if (value)
			TRY(error_wrap(parse_number(value, 0, UINT64_MAX, &number), "%s", term));
		return pmu_set_term(target->pmu, term, number, &target->spec->attr);
	}
	for (size_t i = 0; i < ARRAY_SIZE(common_terms); i++) {
		const struct common_term *common = &common_terms[i];

		if (strcasecmp(name, common->name) == 0 && (target->pmu || !common->needs_pmu))
			return error_wrap(common->set(target, value ?: ""), "%s", common->name);
	}
	return target->pmu && !value ? apply_event_name(target, name) : unknown_term(target, name);
}

/* Names of events come first, so that ldlat=30 overrides mem-loads on either side of it. */
static struct error *apply_list(struct term_target *target, const char *terms)
{
	for (int with_value = 0; with_value < 2; with_value++) {
		AUTO_FREE char *copy = xstrdup(terms);

		for (char *term = copy, *next; term; term = next) {
			char *end = term + span_outside_quotes(term, ",");

			next = *end ? end + 1 : NULL;
			*end = '\0';

			char *name = text_trim(strsep(&term, "="));

			if ((*name || term) && !!term == with_value)
				TRY(apply_term(target, name, term ? text_trim(term) : NULL));
		}
	}
	return NULL;
}

struct error *terms_apply(const char *terms, const struct pmu *pmu, struct arena *arena,
			  struct event_spec *spec)
{
	return apply_list(&(struct term_target){ pmu, arena, spec, false }, terms);
}

size_t span_outside_quotes(const char *text, const char *stops)
{
	bool quoted = false;
	size_t length = 0;

	for (; text[length] && (quoted || !strchr(stops, text[length])); length++)
		quoted ^= text[length] == '\'';
	return length;
}

bool raw_event_config(const char *name, u64 *config)
{
	if (tolower((u8)*name++) != 'r')
		return false;
	if (strncasecmp(name, "0x", 2) == 0)
		name += 2;
	if (!*name || strlen(name) > 16 || name[strspn(name, "0123456789abcdefABCDEF")])
		return false;
	*config = strtoull(name, NULL, 16);
	return true;
}
