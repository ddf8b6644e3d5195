#include "lib/unwind/code.h"

#define BLOCK_SIZE (4 * KIB)

const u8 *code_bytes(struct code code, s64 delta, u64 size)
{
	struct image *image = code.image;
	u64 at = code.at + delta, start = at - at % BLOCK_SIZE;

	if (at > image->size || size > image->size - at)
		return NULL;

	const Elf_Data **block = block_map_slot(&image->blocks, start);

	/* Blocks overlap, so that no request spans two. */
	if (!*block)
		*block = elf_getdata_rawchunk(binary_elf(image->binary), (s64)start,
					      MIN(BLOCK_SIZE + CODE_MAX_BYTES, image->size - start),
					      ELF_T_BYTE);
	return *block ? (const u8 *)(*block)->d_buf + (at - start) : NULL;
}
