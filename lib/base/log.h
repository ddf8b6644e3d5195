/*
 * Messages on stderr about things that do not stop a command. Control characters other than
 * newlines are replaced, so names from traced programs may be passed as they are. Any thread may
 * log.
 */
#pragma once

#include "lib/base/base.h"

enum log_level {
	LOG_LEVEL_ERROR,
	LOG_LEVEL_WARN, /* shown under -q too */
	LOG_LEVEL_INFO, /* the default */
	LOG_LEVEL_DEBUG, /* -v */
};

extern enum log_level log_level;

/* Prints "trc: MESSAGE\n". */
void log_at(enum log_level level, const char *format, ...) PRINTF(2, 3);

#define log_warn(...) log_at(LOG_LEVEL_WARN, __VA_ARGS__)
#define log_info(...) log_at(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_at(LOG_LEVEL_DEBUG, __VA_ARGS__)
