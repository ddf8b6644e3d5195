#include <strings.h>

#include "format/export/export.h"
#include "lib/base/text.h"

const struct export_format export_formats[] = {
	{
		.name = "folded",
		.summary = "a line for each stack, for flamegraph.pl",
		.suffixes = { ".folded", ".collapsed" },
		.one_metric = true,
		.contexts = { .comm = true },
		.write = export_folded,
	},
	{
		.name = "html",
		.summary = "a page with a flame graph and a timeline",
		.suffixes = { ".html", ".htm" },
		.binary = true,
		.timed = true,
		.slices = 4096,
		.write = export_html,
	},
	{
		.name = "pprof",
		.summary = "for pprof, Pyroscope and Parca",
		.suffixes = { ".pb.gz", ".pprof", ".pb" },
		.binary = true,
		.gzip = true,
		.detail = DETAIL_ADDRESSES,
		.contexts = { .comm = true, .pid = true, .tid = true },
		.write = export_pprof,
	},
	{
		.name = "firefox",
		.summary = "for the Firefox Profiler",
		.suffixes = { ".firefox.json", ".json" },
		.one_metric = true,
		.timed = true,
		.write = export_firefox,
	},
	{
		.name = "speedscope",
		.summary = "for speedscope",
		.suffixes = { ".speedscope.json" },
		.timed = true,
		.slices = 64,
		.write = export_speedscope,
	},
	{
		.name = "perfview",
		.summary = "for PerfView; zipped as .trace.zip",
		.suffixes = { ".perf.data.txt", ".data.txt", ".zip" },
		.one_metric = true,
		.timed = true,
		.write = export_perfview,
	},
	{
		.name = "perf",
		.summary = "for perf and hotspot",
		.suffixes = { ".perf.data", ".data", ".perf" },
		.binary = true,
		.stream = export_perf,
	},
	{ 0 },
};

struct error *export_format_named(const char *name, const struct export_format **out)
{
	AUTO_RELEASE(buf) struct buf names = { 0 };
	struct nearest nearest = { .word = name };

	for (*out = export_formats; (*out)->name; ++*out) {
		if (strcasecmp((*out)->name, name) == 0)
			return NULL;
		nearest_offer(&nearest, (*out)->name);
		buf_printf(&names, "%s%s", names.size ? ", " : "", (*out)->name);
	}
	if (nearest.best)
		return error_usage("no format '%s'; did you mean '%s'?", name, nearest.best);
	return error_usage("no format '%s'; there are %s", name, buf_cstr(&names));
}

bool export_has_suffix(const char *path, const char *suffix)
{
	size_t length = strlen(path), suffix_length = strlen(suffix);

	return length >= suffix_length && strcasecmp(path + length - suffix_length, suffix) == 0;
}

const struct export_format *export_format_of_file(const char *path)
{
	/* With the dot, "speedscope.json" has the suffix ".speedscope.json". */
	AUTO_FREE char *name = xasprintf(".%s", path_basename(path));
	const struct export_format *best = NULL;
	size_t longest = 0;

	if (export_has_suffix(name, ".gz"))
		*strrchr(name, '.') = '\0';
	for (const struct export_format *format = export_formats; format->name; format++) {
		for (const char *const *suffix = format->suffixes; *suffix; suffix++) {
			if (strlen(*suffix) > longest && export_has_suffix(name, *suffix)) {
				best = format;
				longest = strlen(*suffix);
			}
		}
	}
	return best;
}
