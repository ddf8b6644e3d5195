/* Text that is formatted once for each id, and then only copied. A zeroed one is empty. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/buf.h"
#include "lib/base/vec.h"

struct piece {
	char *text; /* NULL until it is set */
	u32 size;
	u32 stamp; /* the user's */
};

struct pieces {
	VEC(struct piece) by_id;
	struct arena arena;
	struct buf draft;
};

static inline struct piece *pieces_get(struct pieces *pieces, u32 id)
{
	vec_extend(&pieces->by_id, (size_t)id + 1);
	return &pieces->by_id.items[id];
}

/* Makes what was appended to `draft` the piece's text. */
static inline void pieces_set(struct pieces *pieces, struct piece *piece)
{
	piece->size = pieces->draft.size;
	piece->text = arena_strndup(&pieces->arena, buf_cstr(&pieces->draft), piece->size);
	pieces->draft.size = 0;
}

static inline void piece_put(struct buf *out, const struct piece *piece)
{
	buf_add(out, piece->text, piece->size);
}

static inline void pieces_release(struct pieces *pieces)
{
	vec_release(&pieces->by_id);
	arena_release(&pieces->arena);
	buf_release(&pieces->draft);
}
