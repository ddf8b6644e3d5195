#include "lib/clr/keywords.h"

#include <ctype.h>
#include <strings.h>

#include "lib/base/parse.h"
#include "lib/clr/layouts.h"
#include "lib/event/resolve.h"

const struct clr_keyword clr_keywords[] = {
	{ "gc", CLR_GC, "Garbage collections; with @verbose, allocations too" },
	{ "contention", CLR_CONTENTION, "Waits for a lock" },
	{ "exception", CLR_EXCEPTION, "Exceptions thrown and handled" },
	{ "threading", CLR_THREADING, "Threads and the thread pool" },
	{ "jit", CLR_JIT, "Methods compiled; with @verbose, by name" },
	{ "compilation", CLR_COMPILATION, "Tiered compilation" },
	{ "loader", CLR_LOADER, "Assemblies and modules loaded" },
	{ "binder", CLR_BINDER, "The search for assemblies" },
	{ "gchandle", CLR_GC_HANDLE, "GC handles set and destroyed" },
	{ "waithandle", CLR_WAIT_HANDLE, "With @verbose, waits on a handle" },
	{ 0 },
};

static const struct clr_keyword levels[] = {
	{ .name = "critical", .bit = CLR_CRITICAL },
	{ .name = "error", .bit = CLR_ERROR },
	{ .name = "warning", .bit = CLR_WARNING },
	{ .name = "informational", .bit = CLR_INFO },
	{ .name = "info", .bit = CLR_INFO },
	{ .name = "verbose", .bit = CLR_VERBOSE },
	{ 0 },
};

/* Takes a name from the table or a number up to `max`, and appends it to `name`. */
static struct error *parse_word(const char *what, const struct clr_keyword *table, u64 max,
				const char *word, struct buf *name, u64 *value)
{
	AUTO_RELEASE(buf) struct buf advice = { 0 };
	struct nearest nearest = { .word = word };

	if (isdigit((u8)*word)) {
		buf_str(name, word);
		return parse_number(word, 1, max, value);
	}
	for (; table->name; table++) {
		if (strcasecmp(word, table->name) == 0) {
			buf_str(name, table->name);
			*value = table->bit;
			return NULL;
		}
		nearest_offer(&nearest, table->name);
		buf_printf(&advice, "%s%s", advice.size ? ", " : "there are ", table->name);
	}
	return error_unknown_name(what, &nearest, buf_cstr(&advice));
}

static void add_event(struct event_list *list, const char *name, u32 id, u64 keywords, u32 level)
{
	struct event_spec *spec = event_list_add(list, EVENT_CLR, "clr:%s", name);

	spec->attr.config = id;
	spec->every_hit = true;
	spec->clr_keywords = keywords;
	spec->clr_level = level;
	clr_layout_describe(&clr_layouts[id], &list->arena, &spec->event);
}

struct error *event_list_add_clr(struct event_list *list, const char *text)
{
	AUTO_RELEASE(buf) struct buf name = { 0 };
	AUTO_FREE char *copy = xstrdup(text);
	char *level_word = copy, *words = strsep(&level_word, "@");
	u64 keywords = 0, level = CLR_INFO, keyword;

	for (char *word; (word = strsep(&words, "+")); keywords |= keyword) {
		if (name.size)
			buf_char(&name, '+');
		TRY(parse_word("keyword", clr_keywords, UINT64_MAX, text_trim(word), &name,
			       &keyword));
	}
	if (level_word) {
		buf_char(&name, '@');
		TRY(parse_word("level", levels, CLR_VERBOSE, text_trim(level_word), &name, &level));
	}
	add_event(list, buf_cstr(&name), 0, keywords, level);
	for (u32 id = 1; id < CLR_EVENT_IDS; id++)
		if ((clr_layouts[id].keywords & keywords) && clr_layouts[id].level <= level)
			add_event(list, clr_layouts[id].name, id, keywords, level);
	return NULL;
}
