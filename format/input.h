/* Reads traces and perf.data files, told apart by their content. */
#pragma once

#include "format/source.h"

/*
 * Reads each path ("-" is standard input) into the sink, as struct source describes. Several are
 * read one after another, earliest first, and events of the same name become one.
 */
struct error *input_read(const char *const *paths, size_t count, const struct read_options *options,
			 struct recording *recording, struct sink *sink) MUST_USE;
