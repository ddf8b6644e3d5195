/* Finds the kernel's tracepoints. */
#pragma once

#include "lib/base/error.h"
#include "lib/event/directory.h"

/*
 * Opens the root of tracefs. Where it is not mounted, this makes a mount that is attached nowhere
 * and ends with the descriptor.
 */
struct error *tracefs_open(int *fd) MUST_USE;
/* Appends "SYSTEM:NAME" for each tracepoint that matches both wildcard patterns, in any case. */
void tracefs_match(int tracefs, const char *system_pattern, const char *name_pattern,
		   struct arena *arena, name_vec *out);
/* Describes the tracepoint "SYSTEM:NAME" as tracepoint_parse_format() does. */
struct event;
struct error *tracefs_describe(int tracefs, const char *name, struct arena *arena,
			       struct event *event) MUST_USE;
