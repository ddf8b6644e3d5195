#include <fnmatch.h>
#include <strings.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/parse.h"
#include "lib/base/text.h"
#include "lib/capture/target.h"
#include "lib/event/catalog.h"
#include "lib/event/probe.h"
#include "lib/event/probe_survey.h"

enum { KEY_PROBES = 256, NAME_COLUMNS = 38 };

static const struct kind {
	const char *label, *words[2];
} kinds[CATALOG_KINDS] = {
	[CATALOG_HARDWARE] = { "Hardware event", { "hw", "hardware" } },
	[CATALOG_CACHE] = { "Hardware cache event", { "cache", "hwcache" } },
	[CATALOG_SOFTWARE] = { "Software event", { "sw", "software" } },
	[CATALOG_BPF] = { "BPF event", { "bpf" } },
	[CATALOG_PMU] = { "Kernel PMU event", { "pmu" } },
	[CATALOG_CLR] = { ".NET events", { "clr", "dotnet" } },
	[CATALOG_FORM] = { "Form", { "form" } },
	[CATALOG_TRACEPOINT] = { "Tracepoint event", { "tracepoint" } },
};

struct listing {
	const char *probes_path;
	u64 pid;
	char **words; /* ends with NULL */
	struct out out;
	size_t shown;
};

static void listing_release(struct listing *listing)
{
	out_release(&listing->out);
}

static const struct argp_option option_table[] = {
	{ "probes", KEY_PROBES, "PATH", 0, "List the USDT probes of a program or library", 0 },
	{ "pid", 'p', "PID", 0, "List the USDT probes of a process, and which are on now", 0 },
	{ 0 },
};

static struct error *handle_option(void *state, int key, char *arg)
{
	struct listing *listing = state;

	if (listing->probes_path || listing->pid)
		return error_usage("give one --probes or one -p");
	if (key == 'p')
		return parse_number(arg, 1, MAX_PID, &listing->pid);
	listing->probes_path = arg;
	return NULL;
}

/* CATALOG_KINDS if the word names none. */
static enum catalog_kind kind_named(const char *word)
{
	enum catalog_kind kind = 0;

	while (kind < CATALOG_KINDS && strcasecmp(word, kinds[kind].words[0]) != 0 &&
	       strcasecmp(word, kinds[kind].words[1] ?: "") != 0)
		kind++;
	return kind;
}

static bool name_matches(const char *word, const char *name)
{
	if (!name)
		return false;
	return strpbrk(word, "*?[") ? fnmatch(word, name, FNM_CASEFOLD) == 0 :
				      !!strcasestr(name, word);
}

static bool entry_is_wanted(char **words, const struct catalog_entry *entry)
{
	for (char **word = words; *word; word++) {
		enum catalog_kind kind = kind_named(*word);

		if (kind < CATALOG_KINDS ?
			    kind == entry->kind :
			    name_matches(*word, entry->name) || name_matches(*word, entry->alias))
			return true;
	}
	return !*words;
}

static void print_entry(const struct catalog_entry *entry, struct buf *out)
{
	AUTO_FREE char *names =
		xasprintf("%s%s%s", entry->name, entry->alias ? " OR " : "", entry->alias ?: "");

	buf_printf(out, "  %-*s [%s]%s%s\n", NAME_COLUMNS, names, kinds[entry->kind].label,
		   *entry->summary ? " " : "", entry->summary);
}

static struct error *list_events(struct listing *listing)
{
	AUTO_RELEASE(catalog) struct catalog catalog = { 0 };
	bool may_match = !*listing->words, required = false;

	catalog_add_events(&catalog);
	for (char **word = listing->words; *word; word++) {
		may_match |= kind_named(*word) == CATALOG_KINDS;
		required |= kind_named(*word) == CATALOG_TRACEPOINT;
	}
	if (required) {
		TRY(catalog_add_tracepoints(&catalog));
	} else if (may_match) {
		AUTO(error) struct error *error = catalog_add_tracepoints(&catalog);

		if (error)
			log_info("%s", error->message);
	}
	vec_for_each(entry, &catalog.entries) {
		if (entry_is_wanted(listing->words, entry)) {
			print_entry(entry, &listing->out.buf);
			listing->shown++;
		}
	}
	return NULL;
}

static void print_probe(void *context, const struct surveyed_probe *probe)
{
	struct listing *listing = context;
	struct buf *out = &listing->out.buf;
	const struct usdt_note *first = probe->sites;
	AUTO_FREE char *name =
		xasprintf("usdt:%s:%s:%s", probe->path, first->provider, first->name);
	bool wanted = !*listing->words;

	for (char **word = listing->words; *word; word++)
		wanted |= name_matches(*word, name) || name_matches(*word, first->name);
	if (!wanted)
		return;
	listing->shown++;
	if (listing->pid)
		buf_str(out, probe->patched || probe->semaphore ? "on   " : "off  ");
	text_printable(out, name);
	if (first->semaphore_vaddr && listing->pid)
		buf_printf(out, "  semaphore=%u", probe->semaphore);
	else if (first->semaphore_vaddr)
		buf_str(out, "  semaphore");
	if (probe->site_count > 1)
		buf_printf(out, "  sites=%zu", probe->site_count);

	const char *rest = first->arguments;

	for (u32 i = 0; *rest; i++) {
		AUTO_FREE char *argument = usdt_take_argument(&rest);

		buf_printf(out, "  arg%u=", i);
		text_printable(out, argument);
	}
	buf_char(out, '\n');
}

struct error *cmd_list(int argc, char **argv, UNUSED int *status)
{
	static const struct usage usage = {
		.operands = "[KIND|PATTERN...]",
		.summary =
			"List the events of this machine, or the probes of a file or a process."
			"\vA KIND is hw, cache, sw, bpf, pmu, clr, form or tracepoint. A PATTERN "
			"is a part of a name, or a whole one with wildcards.",
	};
	AUTO_RELEASE(listing) struct listing listing = { .out = OUT_STDOUT };
	struct option_group group = { NULL, option_table, handle_option, &listing };
	int first;

	TRY(options_parse(&usage, &group, 1, argc, argv, &first));
	listing.words = argv + first;

	AUTO_FREE char *path = listing.probes_path ? probe_find_file(listing.probes_path) : NULL;

	if (path)
		TRY(probe_survey_file(path, print_probe, &listing));
	else if (listing.pid)
		TRY(probe_survey_process((int)listing.pid, print_probe, &listing));
	else
		TRY(list_events(&listing));
	if (!listing.shown)
		log_info("found no %s", path || listing.pid ? "USDT probes" : "such events here");
	return out_flush(&listing.out);
}
