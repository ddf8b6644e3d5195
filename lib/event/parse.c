/* The syntax of -e: commas, groups and modifiers. */
#include <ctype.h>
#include <strings.h>

#include "lib/clr/keywords.h"
#include "lib/event/generic.h"
#include "lib/event/probe.h"
#include "lib/event/quirks.h"

#define MODIFIERS "ukhpPGHIDeWS"

enum { MAX_PRECISE = 3 };

void event_list_release(struct event_list *list)
{
	vec_release(&list->specs);
	arena_release(&list->arena);
}

static struct error *check_modifiers(const char *letters, const struct event_spec *spec)
{
	const char *accepted = spec->event.kind == EVENT_PERF ? MODIFIERS : "uk";
	char refused = letters[strspn(letters, accepted)];

	if (refused)
		return error_usage("no modifier '%c'; this event takes %s", refused,
				   spec->event.kind == EVENT_PERF ? "u k h p P G H I D e" : "u k");
	if (strchr(letters, 'S'))
		return error_usage("trc does not read counters with samples (:S)");
	return NULL;
}

static struct error *apply_modifiers(const char *letters, struct event_spec *spec)
{
	struct perf_event_attr *attr = &spec->attr;
	unsigned int precise = 0;

	TRY(check_modifiers(letters, spec));
	if (strpbrk(letters, "ukh")) {
		spec->modes_given = true;
		attr->exclude_user = !strchr(letters, 'u');
		attr->exclude_kernel = !strchr(letters, 'k');
		attr->exclude_hv = !strchr(letters, 'h');
	}
	if (strpbrk(letters, "GH")) {
		attr->exclude_guest = !strchr(letters, 'G');
		attr->exclude_host = !strchr(letters, 'H');
	}
	attr->exclude_idle = !!strchr(letters, 'I');
	attr->pinned = !!strchr(letters, 'D');
	attr->exclusive = !!strchr(letters, 'e');
	for (const char *letter = letters; *letter; letter++)
		precise += *letter == 'p';
	if (precise > MAX_PRECISE)
		return error_usage("the highest precision is :ppp");
	spec->precise_max = strchr(letters, 'P');
	attr->precise_ip = spec->precise_max ? MAX_PRECISE : precise;
	return NULL;
}

static bool has_prefix(const char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

/* Events whose names have a syntax of their own after a prefix, with no terms or modifiers. */
static const struct family {
	const char *prefix;
	struct error *(*add)(struct event_list *list, const char *rest);
} families[] = {
	{ "usdt:", event_list_add_usdt },
	{ "uprobe:", event_list_add_uprobe },
	{ "clr:", event_list_add_clr },
};

static const struct family *family_of(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		if (has_prefix(text, families[i].prefix))
			return &families[i];
	return NULL;
}

/* A C++ name may hold commas, between brackets. */
static size_t family_name_length(const char *text)
{
	size_t length = 0;

	for (int depth = 0; text[length] && (depth > 0 || !strchr(",}", text[length])); length++)
		depth += !!strchr("(<{", text[length]) - !!strchr(")>}", text[length]);
	return length;
}

/* The length of the part before the terms. In a breakpoint, a slash and a digit are its length. */
static size_t name_length(const char *text)
{
	size_t length = strcspn(text, "/,{}");

	if (has_prefix(text, "mem:") && text[length] == '/' && isdigit((u8)text[length + 1]))
		length += 1 + strcspn(text + length + 1, "/,{}");
	return length;
}

/* The length of the event that the text starts with. */
static size_t event_length(const char *text)
{
	size_t length = name_length(text);

	if (family_of(text))
		return family_name_length(text);
	if (text[length] != '/')
		return length;
	length += 1 + span_outside_quotes(text + length + 1, "/");
	return length + strcspn(text + length, ",{}");
}

/* Whether what follows the last colon is modifiers, and not the name of a tracepoint. */
static bool ends_with_modifiers(const char *name, const char *colon)
{
	AUTO_FREE char *before = xstrndup(name, colon - name);
	const char *letters = colon + 1 + strspn(colon + 1, " \t");
	struct generic_event generic;

	if (has_prefix(name, "mem:"))
		return colon > name + 3 && !strpbrk(letters, "rwxRX");
	return !letters[strspn(letters, MODIFIERS)] || strchr(before, ':') ||
	       generic_event_find(text_trim(before), &generic);
}

static struct error *split_event(char *text, struct event_words *words)
{
	char *rest = text + name_length(text);

	*words = (struct event_words){ .modifiers = "" };
	if (*rest) {
		char *end = rest + 1 + span_outside_quotes(rest + 1, "/");

		if (!*end)
			return error_usage("its terms lack their closing '/'");
		*rest = *end = '\0';
		words->terms = text_trim(rest + 1);
		words->modifiers = text_trim(end + 1 + (end[1] == ':'));
	} else if ((rest = strrchr(text, ':')) && ends_with_modifiers(text, rest)) {
		*rest = '\0';
		words->modifiers = text_trim(rest + 1);
	}
	words->name = text_trim(text);
	return *words->name ? NULL : error_usage("it has no name");
}

/* Appends what one name stands for. `inherited` is its group's modifiers. */
static struct error *add_event(struct event_lookup *lookup, const char *typed,
			       const char *inherited)
{
	struct event_list *list = lookup->list;
	size_t first = list->specs.count;
	AUTO_FREE char *text = xstrdup(typed);
	const struct family *family = family_of(text);
	struct event_words words;

	if (family)
		return family->add(list, text_trim(text + strlen(family->prefix)));
	TRY(split_event(text, &words));

	AUTO_FREE char *modifiers = xasprintf("%s%s", words.modifiers, inherited);

	words.modifiers = modifiers;
	TRY(resolve_event(lookup, &words));
	for (size_t i = first; i < list->specs.count; i++)
		TRY(apply_modifiers(modifiers, &list->specs.items[i]));
	return NULL;
}

static void skip_blanks(const char **at)
{
	while (isspace((u8) * *at))
		++*at;
}

static struct error *parse_event(struct event_lookup *lookup, const char **at,
				 const char *inherited)
{
	skip_blanks(at);

	AUTO_FREE char *copy = xstrndup(*at, event_length(*at));

	*at += strlen(copy);

	const char *text = text_trim(copy);

	if (!*text)
		return error_usage("an event's name is missing%s%s", **at ? " before " : "", *at);

	struct error *error = add_event(lookup, text, inherited);

	return error && strstr(error->message, text) ? error : error_wrap(error, "%s", text);
}

/* Steps over a group's members and its closing brace. */
static struct error *skip_members(const char **at)
{
	do {
		++*at;
		skip_blanks(at);
		*at += event_length(*at);
	} while (**at == ',');
	if (**at != '}')
		return error_usage(**at ? "groups do not nest" : "a group lacks its closing '}'");
	++*at;
	return NULL;
}

/* {EVENT,...}[:MODIFIERS] */
static struct error *parse_group(struct event_lookup *lookup, const char **at)
{
	struct event_list *list = lookup->list;
	size_t first = list->specs.count;
	const char *member = *at;

	TRY(skip_members(at));
	skip_blanks(at);

	AUTO_FREE char *modifiers = xstrndup(*at + 1, **at == ':' ? strcspn(*at + 1, ",") : 0);

	*at += strlen(modifiers) + (**at == ':');
	do {
		member++;
		TRY(parse_event(lookup, &member, text_trim(modifiers)));
	} while (*member == ',');
	for (size_t i = first; i < list->specs.count; i++)
		if (list->specs.items[i].event.kind != EVENT_PERF)
			return error_usage("%s cannot be in a group",
					   list->specs.items[i].event.name);
	return quirks_finish_group(lookup, first);
}

/* Each event that the name stands for is a group of its own. */
static struct error *parse_lone_event(struct event_lookup *lookup, const char **at)
{
	struct event_list *list = lookup->list;
	size_t first = list->specs.count;

	TRY(parse_event(lookup, at, ""));

	size_t count = list->specs.count - first;
	AUTO_FREE struct event_spec *specs =
		xmemdup(list->specs.items + first, count * sizeof(*specs));

	list->specs.count = first;
	for (size_t i = 0; i < count; i++)
		TRY(quirks_finish_group(lookup, vec_push(&list->specs, specs[i])));
	return NULL;
}

struct error *event_list_parse(struct event_list *list, const char *text)
{
	AUTO_RELEASE(event_lookup) struct event_lookup lookup = { .list = list, .tracefs = -1 };
	size_t first = list->specs.count;

	do {
		skip_blanks(&text);
		TRY(*text == '{' ? parse_group(&lookup, &text) : parse_lone_event(&lookup, &text));
		if (list->specs.count > MAX_EVENTS)
			return error_usage("a recording has at most %d events", MAX_EVENTS);
		if (*text && *text != ',')
			return error_usage("expected a comma before '%s'", text);
	} while (*text++);
	for (size_t i = first; i < list->specs.count; i++) {
		struct event_spec *spec = &list->specs.items[i];

		spec->event.type = spec->attr.type;
		spec->event.config = spec->attr.config;
	}
	return NULL;
}
