/* A file's instructions, read a block at a time for the few rules that depend on them. */
#pragma once

#include "lib/base/map.h"
#include "lib/symbol/binary.h"

enum { CODE_MAX_BYTES = 32 };

DEFINE_MAP(block_map, u64, const Elf_Data *, hash_u64, map_equal)

struct image {
	struct binary *binary;
	u64 size; /* up to the end of its last segment */
	struct block_map blocks; /* libelf owns them */
};

/* A place in an image. */
struct code {
	struct image *image;
	u64 at;
};

/* The `size` bytes, at most CODE_MAX_BYTES, that start `delta` from the place; or NULL. */
const u8 *code_bytes(struct code code, s64 delta, u64 size);
