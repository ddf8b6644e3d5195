#include "format/readprofile.h"

#include "lib/base/text.h"
#include "lib/symbol/kallsyms.h"

void tick_table_add(struct tick_table *table, u64 addr, u64 ticks)
{
	struct found_symbol function;
	const char *module;

	if (!kernel_symbols_find(table->symbols, addr, &function, &module)) {
		table->unknown += ticks;
		return;
	}

	u32 *row = u32_map_slot(&table->by_start, function.start);

	if (!*row) {
		function.name = arena_strdup(&table->names, function.name);
		*row = vec_push(&table->rows, (struct tick_row){ function, 0 }) + 1;
	}
	table->rows.items[*row - 1].ticks += ticks;
}

struct error *tick_table_add_profile(struct tick_table *table, struct cursor profile)
{
	u64 step = cursor_u32(&profile), count = cursor_left(&profile) / sizeof(u32);

	if (!count || !step || step & (step - 1))
		return error_new("it is not a copy of /proc/profile");
	if (count != table->text_size / step)
		return error_hint(
			error_new("it covers %llu bytes of code, but the symbols cover %llu",
				  count * step, table->text_size),
			"give that kernel's System.map or /proc/kallsyms with --map, and "
			"check that the copy is whole");
	for (u64 i = 0; i < count; i++) {
		u32 ticks = cursor_u32(&profile);

		/* Older kernels put ticks outside their text, such as in modules, in the last. */
		if (i == count - 1)
			table->unknown += ticks;
		else if (ticks)
			tick_table_add(table, table->text_start + i * step, ticks);
	}
	return NULL;
}

static bool take_alias(void *context, const struct kallsyms_line *line)
{
	struct tick_table *table = context;
	const u32 *row = u32_map_find(&table->by_start, line->addr);

	/* These mark sections, and would hide the functions that they start with. */
	if (row && !ends_with(line->name, "text_start") && !ends_with(line->name, "text_end"))
		table->rows.items[*row - 1].function.name = arena_strdup(&table->names, line->name);
	return true;
}

void tick_table_take_last_aliases(struct tick_table *table, const char *map)
{
	kallsyms_scan(map, take_alias, table);
}

static int compare_rows(const void *first, const void *second)
{
	const struct tick_row *a = first, *b = second;

	return COMPARE(a->function.start, b->function.start);
}

static void print_row(struct buf *out, u64 ticks, const char *name, u64 bytes)
{
	AUTO_RELEASE(buf) struct buf printable = { 0 };

	text_printable(&printable, name);
	buf_printf(out, "%6llu %-40s %8.4f\n", ticks, buf_cstr(&printable),
		   bytes ? (double)ticks / (double)bytes : 0);
}

void tick_table_print(struct tick_table *table, struct buf *out)
{
	u64 total = 0;

	vec_sort(&table->rows, compare_rows);
	vec_for_each(row, &table->rows) {
		print_row(out, row->ticks, row->function.name, row->function.size);
		total += row->ticks;
	}
	buf_printf(out, "%6llu *unknown*\n", table->unknown);
	print_row(out, total, "total", table->text_size);
}

void tick_table_release(struct tick_table *table)
{
	kernel_symbols_free(table->symbols);
	vec_release(&table->rows);
	u32_map_release(&table->by_start);
	arena_release(&table->names);
}
