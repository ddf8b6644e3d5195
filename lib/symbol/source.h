/* Inlined calls and source lines, from the DWARF of one program. One thread at a time. */
#pragma once

#include "lib/symbol/elf_file.h"
#include "lib/symbol/symbolizer.h"

struct source_index;

typedef VEC(struct source_frame) source_frame_vec;

/* NULL if the file has no DWARF that can be read. */
struct source_index *source_index_new(const struct search_options *options, struct elf_file *file);
void source_index_free(struct source_index *index);

/*
 * Replaces `levels` with those at an address, innermost first; with none if it is not described.
 * Their names are not demangled, and their text lasts as long as the index.
 */
void source_index_find(struct source_index *index, u64 vaddr, bool lines, source_frame_vec *levels);
