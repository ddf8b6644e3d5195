#include "lib/clr/layouts.h"
#include "lib/clr/nettrace.h"
#include "tests/fuzz/harness.h"

static void convert(UNUSED void *context, const struct nettrace_event *raw)
{
	AUTO_RELEASE(arena) struct arena arena = { 0 };
	AUTO_RELEASE(buf) struct buf payload = { 0 };
	struct event event = { 0 };

	if (raw->id >= CLR_EVENT_IDS || !clr_layouts[raw->id].name)
		return;
	clr_layout_describe(&clr_layouts[raw->id], &arena, &event);
	clr_layout_convert(&clr_layouts[raw->id], &event, raw->payload, raw->pointer_size,
			   &payload);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO(nettrace) struct nettrace *stream = nettrace_new(convert, NULL);
	size_t cut = size ? hash_bytes(data, size) % size : 0;

	error_free(nettrace_feed(stream, data, cut) ?:
						      nettrace_feed(stream, data + cut, size - cut));
	return 0;
}
