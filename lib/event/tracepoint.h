/* A tracepoint's format file: the fields of its payload, and how the kernel would print it. */
#pragma once

#include "lib/base/error.h"
#include "lib/model/recording.h"

/*
 * Sets the event's format, fields and config (the tracepoint's id) from the text, and its name to
 * "SYSTEM:NAME". They live in the arena. The fields include the common_* ones.
 */
struct error *tracepoint_parse_format(const char *system, const char *text, struct arena *arena,
				      struct event *event) MUST_USE;
