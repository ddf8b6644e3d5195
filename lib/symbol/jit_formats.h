/*
 * Parsers for the two files in which runtimes name their code. Each takes a piece of a file that
 * may still be growing, and returns how far to advance: not into an entry that is incomplete.
 */
#pragma once

#include "lib/base/cursor.h"
#include "lib/symbol/jit_code.h"

/* A piece of this size always makes progress. No name may be longer. */
#define JIT_PIECE_SIZE (256 * KIB)
/* Returned for a file that cannot be read any further. */
#define JIT_GIVE_UP UINT64_MAX

/* Lines of "START SIZE NAME". They have no times, so the caller estimates them. */
struct perf_map_piece {
	u64 time_ns;
	u64 last_line_ns; /* for a line that ends the piece */
	bool final; /* take a last line without a newline too */
};

u64 perf_map_parse(struct jit_code *code, struct cursor in, const struct perf_map_piece *piece);

/* Zero it before the first piece of a file. */
struct jitdump_state {
	bool past_header;
	bool own_clock; /* its times are not those of the samples, and `time_ns` stands in */
	u64 time_ns;
};

/* May advance beyond the piece, over the machine code in a record. */
u64 jitdump_parse(struct jit_code *code, struct cursor in, struct jitdump_state *state);
