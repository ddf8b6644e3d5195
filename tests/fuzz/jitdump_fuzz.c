#include "tests/fuzz/jit.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_VEC u64_vec changes = { 0 };
	AUTO_RELEASE(jit_code) struct jit_code code = { .changes = &changes };
	struct jitdump_state state = { 0 };
	u64 done = jitdump_parse(&code, cursor_over(data, size / 2), &state);

	if (done <= size)
		jitdump_parse(&code, cursor_over(data + done, size - done), &state);
	check_lookups(&code);
	return 0;
}
