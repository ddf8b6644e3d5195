#include <unistd.h>

#include "lib/event/event.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	AUTO_RELEASE(event_list) struct event_list list = { 0 };
	AUTO_RELEASE(buf) struct buf description = { 0 };

	/* Searching tracefs takes as long as a thousand other inputs, so most go without the right
	 * to. */
	bool lowered = geteuid() == 0 && hash_bytes(data, size) % 1024 && seteuid(65534) == 0;

	error_free(event_list_parse(&list, text));
	if (lowered && seteuid(0) != 0)
		abort();
	vec_for_each(spec, &list.specs)
		event_attr_describe(&spec->attr, &description);
	return 0;
}
