/*
 * Unwind rules from the function table of Go 1.18 and later. Unlike Go's .debug_frame, it survives
 * stripping and says which functions switch stacks.
 */
#pragma once

#include "lib/base/cursor.h"
#include "lib/unwind/arch.h"

/* Points into the file. A zeroed one has no functions. */
struct go_table {
	struct cursor data;
	u64 count, text_vaddr;
	u64 names, programs, functions; /* offsets in `data` */
	u8 quantum, flags_offset;
};

/* `text_vaddr` is used if the table does not say where its code starts. */
void go_table_init(struct go_table *table, struct cursor data, u64 text_vaddr);
/* False outside Go code. For a return address, `vaddr` is one less. */
bool go_find_rule(const struct go_table *table, const struct arch *arch, u64 vaddr,
		  enum frame_kind kind, struct rule *rule);
