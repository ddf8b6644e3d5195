/*
 * Reads plain rules straight from .eh_frame, by its index. libdw can give every rule, but takes
 * several times as long for each, and where the index follows the table, as gold places it, reads
 * the table from its start instead.
 */
#pragma once

#include <libelf.h>

#include "lib/base/cursor.h"
#include "lib/unwind/arch.h"

/* Points into the file's sections. A zeroed one leaves everything to libdw. */
struct eh_frame {
	struct cursor table;
	u64 table_vaddr, index_vaddr;
	const u8 *index; /* sorted pairs of s32: a function's start and its entry's, from
			    index_vaddr */
	size_t count;
};

enum eh_frame_answer {
	EH_FRAME_RULE,
	EH_FRAME_NONE, /* no entry covers the address */
	EH_FRAME_ASK_LIBDW, /* expressions, signal frames, and whatever else is rare */
};

void eh_frame_init(struct eh_frame *eh_frame, Elf *elf);
enum eh_frame_answer eh_frame_find(const struct eh_frame *eh_frame, const struct arch *arch,
				   u64 vaddr, struct rule *rule);
