/* Fetches files by build-id from the debuginfod servers in DEBUGINFOD_URLS. */
#pragma once

#include "lib/model/tables.h"

enum download { DOWNLOAD_PROGRAM, DOWNLOAD_DEBUG };

/* The path of the file in debuginfod's cache, to be freed; or NULL. */
char *download(enum download kind, const struct identity *identity);
