#include "lib/base/status.h"

char *status_read(int tid)
{
	return file_read_text("/proc/%d/status", tid);
}

/* A task's name cannot pass for a label: newlines in it are escaped. */
const char *status_value(const char *status, const char *label)
{
	size_t length = strlen(label);

	for (const char *line = status; line && (line = strchr(line, '\n'));) {
		if (starts_with(++line, label) && starts_with(line + length, ":\t"))
			return line + length + 2;
	}
	return "";
}

long status_number(const char *status, const char *label, long fallback)
{
	const char *value = status_value(status, label);

	return *value ? strtol(value, NULL, 10) : fallback;
}

long status_last_number(const char *status, const char *label, long fallback)
{
	const char *value = status_value(status, label);

	return *value ? strtol(memrchr(value, '\t', strcspn(value, "\n")) ?: value, NULL, 10) :
			fallback;
}
