/* The kernel's /proc/profile, and the table that readprofile prints from it. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/buf.h"
#include "lib/base/cursor.h"
#include "lib/base/error.h"
#include "lib/base/map.h"
#include "lib/symbol/kernel.h"

/* Ticks by kernel function. Set the first three members in a zeroed one. */
struct tick_table {
	struct kernel_symbols *symbols; /* owned */
	u64 text_start, text_size; /* from _stext to _etext */
	VEC(struct tick_row {
		struct found_symbol function;
		u64 ticks;
	}) rows;
	struct u32_map by_start; /* the index of a row, plus 1 */
	u64 unknown;
	struct arena names;
};

void tick_table_add(struct tick_table *table, u64 addr, u64 ticks);
/* Adds the contents of a /proc/profile. Fails unless it is of a kernel with the table's text. */
struct error *tick_table_add_profile(struct tick_table *table, struct cursor profile) MUST_USE;
/* Where the map has several names for a function, takes the last, as readprofile does. */
void tick_table_take_last_aliases(struct tick_table *table, const char *map);
/* Ticks, function and ticks per byte, by address. Nothing may be added afterwards. */
void tick_table_print(struct tick_table *table, struct buf *out);
void tick_table_release(struct tick_table *table);
