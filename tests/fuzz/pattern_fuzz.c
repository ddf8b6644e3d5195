#include "tests/fuzz/harness.h"

/* Each line of the input is the value of one option. */
int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const char *const options[] = { "--group-pats", "--fold-pats", "--exc-pats",
					       "--inc-pats",   "--callers",   "--time",
					       "--sort" };
	const char *arguments[4 + 2 * ARRAY_SIZE(options)] = { "-i", SAMPLE_TRACE, "--no-inline" };
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	char *rest = text;

	for (size_t i = 0, count = 3; rest && i < ARRAY_SIZE(options); i++) {
		const char *line = strsep(&rest, "\n");

		if (*line) {
			arguments[count++] = options[i];
			arguments[count++] = line;
		}
	}
	run_command(cmd_report, arguments);
	return 0;
}
