#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);

	run_command(cmd_filter, (const char *[]){ "--", text, NULL });
	run_command(cmd_report,
		    (const char *[]){ "-i", SAMPLE_TRACE, "--stat", "--filter", text, NULL });
	return 0;
}
