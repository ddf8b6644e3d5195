#include "lib/unwind/go.h"

enum { FUNC_TOP_FRAME = 1 << 0, FUNC_WRITES_SP = 1 << 1 };

void go_table_init(struct go_table *table, struct cursor data, u64 text_vaddr)
{
	struct cursor in = data;
	u32 magic = cursor_u32(&in);

	table->data = data;
	table->flags_offset = magic == 0xfffffff0 ? 37 : 41;
	table->quantum = cursor_u32(&in) >> 16;
	table->count = cursor_u64(&in);
	cursor_u64(&in);
	table->text_vaddr = cursor_u64(&in) ?: text_vaddr;
	table->names = cursor_u64(&in);
	cursor_bytes(&in, 16);
	table->programs = cursor_u64(&in);
	table->functions = cursor_u64(&in);
	if (in.overrun || (magic != 0xfffffff0 && magic != 0xfffffff1) ||
	    table->count > cursor_left(&data) / 8)
		table->count = 0;
}

static struct cursor table_at(const struct go_table *table, u64 offset)
{
	struct cursor in = table->data;

	cursor_bytes(&in, offset);
	return in;
}

static u32 table_u32(const struct go_table *table, u64 offset)
{
	struct cursor in = table_at(table, offset);

	return cursor_u32(&in);
}

/* Runs a function's list of (change of value, advance of pc). Negative if it ends too soon. */
static s32 value_at(const struct go_table *table, u32 program, u64 offset)
{
	struct cursor in = table_at(table, table->programs + program);
	u32 value = UINT32_MAX;

	for (u64 end = 0; program;) {
		u32 change = cursor_varint(&in);

		if (in.overrun || (!change && end))
			break;
		value += -(change & 1) ^ change >> 1;
		end += cursor_varint(&in) * table->quantum;
		if (offset < end)
			return (s32)value;
	}
	return -1;
}

/* These leave their goroutine for good, and start afresh at the top of the thread's own stack. */
static bool starts_afresh(const struct go_table *table, u64 function)
{
	struct cursor in = table_at(table, table->names + table_u32(table, function + 4));
	const char *name = cursor_cstr(&in);

	return !strcmp(name, "runtime.mcall") || !strcmp(name, "runtime.morestack");
}

bool go_find_rule(const struct go_table *table, const struct arch *arch, u64 vaddr,
		  enum frame_kind kind, struct rule *rule)
{
	u64 offset = vaddr - table->text_vaddr, low = 0, high = table->count;

	if (!high || offset >= table_u32(table, table->functions + high * 8))
		return false;
	while (high - low > 1) {
		u64 middle = low + (high - low) / 2;

		*(table_u32(table, table->functions + middle * 8) <= offset ? &low : &high) =
			middle;
	}

	u64 function = table->functions + table_u32(table, table->functions + low * 8 + 4);
	u8 flags = table_u32(table, function + table->flags_offset);
	s32 frame_size = value_at(table, table_u32(table, function + 16),
				  offset - table_u32(table, function));

	if (frame_size < 0 || frame_size > INT32_MAX / 2)
		return false;
	if (flags & FUNC_TOP_FRAME || (flags & FUNC_WRITES_SP && starts_afresh(table, function)))
		*rule = (struct rule){ .kind = RULE_ENTRY };
	else if (flags & FUNC_WRITES_SP || (kind == FRAME_RETURN && arch->link != NO_REG))
		*rule = (struct rule){ .kind = RULE_GO_FP };
	else
		*rule = arch->go_rule(frame_size);
	return true;
}
