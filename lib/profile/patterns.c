#include "lib/profile/patterns.h"

#include "lib/base/text.h"
#include "lib/profile/pattern.h"

struct rule {
	struct pattern *pattern;
	char *name; /* of a group */
	bool entry;
};

typedef VEC(struct rule) rule_vec;

struct patterns {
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

struct error *patterns_new(const struct view_options *options, struct patterns **out)
{
	AUTO(patterns) struct patterns *patterns = NEW(struct patterns);

	TRY(error_wrap(add_lists(&patterns->groups, &options->group_pats, add_group),
		       "--group-pats"));
	TRY(error_wrap(add_lists(&patterns->folds, &options->fold_pats, add_plain), "--fold-pats"));
	TRY(error_wrap(add_lists(&patterns->includes, &options->inc_pats, add_plain),
		       "--inc-pats"));
	TRY(error_wrap(add_lists(&patterns->excludes, &options->exc_pats, add_plain),
		       "--exc-pats"));
	if (patterns->includes.count > MAX_INCLUDE_PATTERNS)
		return error_usage("--inc-pats: more than %d patterns; ';' is AND, and '|' is OR",
				   MAX_INCLUDE_PATTERNS);
	*out = MOVE(patterns);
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

void patterns_free(struct patterns *patterns)
{
	release_list(&patterns->groups);
	release_list(&patterns->folds);
	release_list(&patterns->includes);
	release_list(&patterns->excludes);
	buf_release(&patterns->name);
	buf_release(&patterns->next);
	buf_release(&patterns->entry_group);
	free(patterns);
}

/* Each rule sees the name that the rules before it made. */
static void find_group(struct patterns *patterns, const char *name, struct verdict *verdict)
{
	vec_for_each(rule, &patterns->groups) {
		if (!pattern_matches(rule->pattern, name))
			continue;
		if (!*rule->name)
			return;

		struct buf *made = rule->entry ? &patterns->entry_group : &patterns->next;

		made->size = 0;
		pattern_expand(rule->pattern, name, rule->name, made);
		if (rule->entry) {
			verdict->entry_group = buf_cstr(made);
			patterns->next.size = 0;
			buf_printf(&patterns->next, "%s <<%s>>", verdict->entry_group, name);
		}

		struct buf spare = patterns->name;

		patterns->name = patterns->next;
		patterns->next = spare;
		name = verdict->group = buf_cstr(&patterns->name);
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

struct verdict patterns_judge(struct patterns *patterns, const char *name)
{
	struct verdict verdict = { 0 };

	find_group(patterns, name, &verdict);
	if (verdict.group)
		name = verdict.group;
	verdict.excluded = any_matches(&patterns->excludes, name);
	verdict.folded = any_matches(&patterns->folds, name);
	for (size_t i = 0; i < patterns->includes.count; i++)
		verdict.included |= (u64)pattern_matches(patterns->includes.items[i].pattern, name)
				    << i;
	return verdict;
}

u64 patterns_required(const struct patterns *patterns)
{
	return patterns->includes.count ? UINT64_MAX >> (64 - patterns->includes.count) : 0;
}
