/* A chunk's payload is a list of parts: compressed bytes, or a compressed column of numbers. */
#pragma once

#include <zstd.h>

#include "lib/base/buf.h"
#include "lib/base/cursor.h"
#include "lib/base/error.h"
#include "lib/base/vec.h"

enum { PART_IDS = 32, PART_MAX_BYTES = 256 * MIB };

/* What a column's values are likely to be. Any values are stored exactly under any of these. */
enum shape {
	SHAPE_PLAIN,
	SHAPE_STEPS, /* each is near the one before, plus a constant */
	SHAPE_LANES, /* the same within each lane, such as a CPU */
	SHAPE_IDS, /* each is either one seen before or a little above all of those */
	SHAPES
};

enum { LANES = 4096 };

/* Scratch memory and zstd's state, for one thread. A zeroed one is ready. */
struct coder {
	int level;
	ZSTD_CCtx *compressor;
	ZSTD_DCtx *decompressor;
	u64_vec numbers, old_ids;
	struct buf planes, body, packed;
};

void coder_release(struct coder *coder);

void part_put_bytes(struct coder *coder, struct buf *out, u32 id, const void *data, size_t size);
/* `lanes` has each value's lane under SHAPE_LANES, and is otherwise NULL. */
void part_put_numbers(struct coder *coder, struct buf *out, u32 id, enum shape shape,
		      const u64 *values, const u64 *lanes, size_t count);
/* Whichever of SHAPE_PLAIN, SHAPE_STEPS and, with `lanes`, SHAPE_LANES suits the values best. */
enum shape part_choose_shape(const u64 *values, const u64 *lanes, size_t count);

struct parts {
	struct cursor bodies[PART_IDS];
	u32 present; /* a bit for each id */
};

/*
 * Finds the parts. Ids from `known` on are skipped; one of those that is marked as required is an
 * error. A malformed list leaves `payload` overrun.
 */
struct error *parts_index(struct cursor *payload, u32 known, struct parts *parts) MUST_USE;

/* The rest return false if the part is malformed. An absent part is empty, or all zeros. */
bool part_get_bytes(struct coder *coder, const struct parts *parts, u32 id, struct buf *out);
/* How many numbers it has. */
u64 part_count(const struct parts *parts, u32 id);
bool part_has_lanes(const struct parts *parts, u32 id);
bool part_get_numbers(struct coder *coder, const struct parts *parts, u32 id, const u64 *lanes,
		      u64 *values, size_t count);
