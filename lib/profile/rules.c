#include "lib/profile/rules.h"

#include "lib/base/text.h"
#include "lib/profile/pattern.h"

struct rule {
	struct pattern *pattern;
	char *name; /* of a group */
	bool entry;
};

typedef VEC(struct rule) rule_vec;

struct rules {
	rule_vec groups, folds, includes, excludes;
	struct buf name, next, entry_group;
};

static struct error *add_plain(rule_vec *rules, char *text)
{
	struct rule rule = { 0 };

	TRY(pattern_new(text, &rule.pattern));
	vec_push(rules, rule);
	return NULL;
}

/* Skips a title such as "[group modules]", but not a name such as that of "[blocked]->waiting". */
static char *skip_title(char *text)
{
	char *end = *text == '[' ? strchr(text, ']') : NULL;

	if (!end)
		return text;
	end = text_trim(end + 1);
	return strchr("-=|!", *end) ? text : end;
}

static struct error *add_group(rule_vec *rules, char *text)
{
	char *arrow = text = skip_title(text);
	const char *name = "$&";
	bool entry = false;

	while (*arrow && !starts_with(arrow, "->") && !starts_with(arrow, "=>"))
		arrow++;
	if (*arrow) {
		entry = *arrow == '=';
		name = text_trim(arrow + 2);
		*arrow = '\0';
	}
	TRY(add_plain(rules, text_trim(text)));
	vec_last(rules).name = xstrdup(name);
	vec_last(rules).entry = entry;
	return pattern_check_format(vec_last(rules).pattern, name);
}

static struct error *add_lists(rule_vec *rules, const text_vec *lists,
			       struct error *(*add)(rule_vec *, char *))
{
	vec_for_each(list, lists) {
		AUTO_FREE char *copy = xstrdup(*list);

		for (char *rest = copy; rest;) {
			char *text = text_trim(strsep(&rest, ";\n"));

			if (*text)
				TRY(add(rules, text));
		}
	}
	return NULL;
}

struct error *rules_new(const struct view_options *options, struct rules **out)
{
	AUTO(rules) struct rules *rules = NEW(struct rules);

	TRY(error_wrap(add_lists(&rules->groups, &options->group_pats, add_group), "--group-pats"));
	TRY(error_wrap(add_lists(&rules->folds, &options->fold_pats, add_plain), "--fold-pats"));
	TRY(error_wrap(add_lists(&rules->includes, &options->inc_pats, add_plain), "--inc-pats"));
	TRY(error_wrap(add_lists(&rules->excludes, &options->exc_pats, add_plain), "--exc-pats"));
	if (rules->includes.count > MAX_INCLUDE_PATTERNS)
		return error_usage("--inc-pats: more than %d patterns; ';' is AND, and '|' is OR",
				   MAX_INCLUDE_PATTERNS);
	*out = MOVE(rules);
	return NULL;
}

static void release_list(rule_vec *rules)
{
	vec_for_each(rule, rules) {
		pattern_free(rule->pattern);
		free(rule->name);
	}
	vec_release(rules);
}

void rules_free(struct rules *rules)
{
	release_list(&rules->groups);
	release_list(&rules->folds);
	release_list(&rules->includes);
	release_list(&rules->excludes);
	buf_release(&rules->name);
	buf_release(&rules->next);
	buf_release(&rules->entry_group);
	free(rules);
}

/* Each rule sees the name that the rules before it made. */
static void find_group(struct rules *rules, const char *name, struct verdict *verdict)
{
	vec_for_each(rule, &rules->groups) {
		if (!pattern_matches(rule->pattern, name))
			continue;
		if (!*rule->name)
			return;

		struct buf *made = rule->entry ? &rules->entry_group : &rules->next;

		made->size = 0;
		pattern_expand(rule->pattern, name, rule->name, made);
		if (rule->entry) {
			verdict->entry_group = buf_cstr(made);
			rules->next.size = 0;
			buf_printf(&rules->next, "%s <<%s>>", verdict->entry_group, name);
		}

		struct buf spare = rules->name;

		rules->name = rules->next;
		rules->next = spare;
		name = verdict->group = buf_cstr(&rules->name);
		if (rule->entry)
			return;
	}
}

static bool any_matches(const rule_vec *rules, const char *name)
{
	vec_for_each(rule, rules) {
		if (pattern_matches(rule->pattern, name))
			return true;
	}
	return false;
}

struct verdict rules_judge(struct rules *rules, const char *name)
{
	struct verdict verdict = { 0 };

	find_group(rules, name, &verdict);
	if (verdict.group)
		name = verdict.group;
	verdict.excluded = any_matches(&rules->excludes, name);
	verdict.folded = any_matches(&rules->folds, name);
	for (size_t i = 0; i < rules->includes.count; i++)
		verdict.included |= (u64)pattern_matches(rules->includes.items[i].pattern, name)
				    << i;
	return verdict;
}

u64 rules_required(const struct rules *rules)
{
	return rules->includes.count ? UINT64_MAX >> (64 - rules->includes.count) : 0;
}
