#include "tests/fuzz/jit.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_VEC u64_vec changes = { 0 };
	AUTO_RELEASE(jit_code) struct jit_code code = { .changes = &changes };
	u64 done = perf_map_parse(&code, cursor_over(data, size / 2),
				  &(struct perf_map_piece){ 1, 2, false });

	if (done <= size)
		perf_map_parse(&code, cursor_over(data + done, size - done),
			       &(struct perf_map_piece){ 3, 4, true });
	check_lookups(&code);
	return 0;
}
