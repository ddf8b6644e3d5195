/* The unwind rules of one binary, each worked out on first use and kept. */
#pragma once

#include "lib/base/map.h"
#include "lib/unwind/cfi.h"
#include "lib/unwind/eh_frame.h"
#include "lib/unwind/go.h"

DEFINE_MAP(rule_map, u64, struct rule, hash_u64, map_equal)
DEFINE_MAP(row_map, u64, Dwarf_Frame *, hash_u64, map_equal)

enum { RECENT_RULES = 1024 };

struct recent_rule {
	u64 file_offset;
	struct rule rule;
};

struct rules {
	/*
	 * By frame kind and file offset. Apart, the few return addresses stay in the CPU's cache.
	 */
	struct rule_map cache[FRAME_RETURN + 1];
	struct row_map rows; /* the few that were needed in full, by address */
	const struct arch *arch;
	struct image image; /* empty if the file is missing, or of another architecture */
	bool generated; /* it is not ELF, but a file that a runtime keeps its code in */
	u64 entry_vaddr, entry_size; /* the code that starts a process, if it has no CFI */
	struct eh_frame plain;
	Dwarf_CFI *eh_frame, *debug_frame;
	Dwarf *dwarf; /* owns debug_frame */
	bool sought_debug_frame;
	struct go_table go;
	struct recent_rule recent[RECENT_RULES]; /* of return addresses, by stack pointer */
};

/* The binary owns them. They last until a mapping is next added to its set. */
struct rules *rules_of(const struct arch *arch, struct binary *binary);

const struct rule *rules_add(struct rules *rules, u64 file_offset, enum frame_kind kind);

/* The pointer lasts until the next call. */
static inline const struct rule *rules_find(struct rules *rules, u64 file_offset,
					    enum frame_kind kind)
{
	const struct rule *rule = rule_map_find(&rules->cache[kind], file_offset);

	return likely(rule) ? rule : rules_add(rules, file_offset, kind);
}

/* The row of CFI behind a rule, or NULL. `rules` owns it. */
Dwarf_Frame *rules_find_row(struct rules *rules, u64 file_offset, enum frame_kind kind);

static inline struct code rules_code(struct rules *rules, u64 file_offset)
{
	return (struct code){ &rules->image, file_offset };
}
