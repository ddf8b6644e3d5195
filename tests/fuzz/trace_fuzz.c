#include "format/trace/chunk.h"
#include "tests/fuzz/harness.h"

/* Mends the checksums, so that changes reach the code behind them. */
static void mend(struct cursor in, struct buf *out)
{
	chunk_put_file_header(out);
	cursor_bytes(&in, out->size);
	while (cursor_left(&in)) {
		size_t start = chunk_start(out);
		struct chunk_header header;

		cursor_copy(&in, &header, sizeof(header));

		size_t size = MIN((size_t)header.size, cursor_left(&in));

		buf_add(out, cursor_bytes(&in, size), size);
		chunk_finish(out, start, header);
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_RELEASE(buf) struct buf mended = { 0 };

	if (hash_bytes(data, size) % 16 == 0) {
		read_as_input(data, size);
		return 0;
	}
	mend(cursor_over(data, size), &mended);
	read_as_input(mended.data, mended.size);
	return 0;
}
