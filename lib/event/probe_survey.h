/* Lists the USDT probes of a file, or of a running process and whether they are on in it. */
#pragma once

#include "lib/base/error.h"
#include "lib/event/usdt.h"

/* It lasts until the visitor returns. */
struct surveyed_probe {
	const char *path;
	const struct usdt_note *sites;
	size_t site_count;
	/* In a process: */
	bool patched; /* a tracer has put a breakpoint at one of its sites */
	u16 semaphore;
};

typedef void probe_visitor(void *context, const struct surveyed_probe *probe);

struct error *probe_survey_file(const char *path, probe_visitor *visit, void *context) MUST_USE;
struct error *probe_survey_process(int pid, probe_visitor *visit, void *context) MUST_USE;
