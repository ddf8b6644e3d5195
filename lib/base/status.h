/* A task's status file in /proc, whose lines are a label, a colon and values. */
#pragma once

#include "lib/base/file.h"

/* The text, to be freed; or NULL if the task is gone. The other functions take that too. */
char *status_read(int tid);
/* What follows a label such as "State", up to the end of the text; or "". */
const char *status_value(const char *status, const char *label);
/* The first number of a line, such as the real user in "Uid". */
long status_number(const char *status, const char *label, long fallback);
/* The last one, such as the owner of new files in "Uid", or the innermost id in "NSpid". */
long status_last_number(const char *status, const char *label, long fallback);
