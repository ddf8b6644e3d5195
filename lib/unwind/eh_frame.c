#include "lib/unwind/eh_frame.h"

#include <dwarf.h>

#include "lib/symbol/elf_file.h"

#define PC_RELATIVE_S32 (DW_EH_PE_pcrel | DW_EH_PE_sdata4)
#define OPERAND_MASK 0x3f

enum { MAX_REMEMBERED = 8 };

/* Stand in for an offset from the CFA. Any other register that is not saved has 0. */
#define UNDEFINED INT64_MIN
#define ELSEWHERE INT64_MAX

struct row {
	u64 cfa_register;
	s64 cfa_offset, ra, fp, sp;
};

struct program {
	const struct arch *arch;
	u64 code_scale, ra_register;
	s64 data_scale;
	u64 location, target;
	struct row row, initial, remembered[MAX_REMEMBERED];
	size_t depth;
};

void eh_frame_init(struct eh_frame *eh_frame, Elf *elf)
{
	static const u8 usual[] = { 1, PC_RELATIVE_S32, DW_EH_PE_udata4,
				    DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	Elf_Scn *table = elf_section_named(elf, ".eh_frame");
	Elf_Scn *index = elf_section_named(elf, ".eh_frame_hdr");
	GElf_Shdr table_header, index_header;

	if (!gelf_getshdr(table, &table_header) || !gelf_getshdr(index, &index_header))
		return;

	struct cursor in = elf_section_bytes(index);
	const void *encodings = cursor_bytes(&in, sizeof(usual));

	cursor_u32(&in); /* where the table is */

	size_t count = cursor_u32(&in);
	const u8 *pairs = cursor_array(&in, count, 2 * sizeof(s32));

	if (!in.overrun && count && memcmp(encodings, usual, sizeof(usual)) == 0)
		*eh_frame = (struct eh_frame){ elf_section_bytes(table), table_header.sh_addr,
					       index_header.sh_addr, pairs, count };
}

static u64 index_word(const struct eh_frame *eh_frame, size_t word)
{
	s32 offset;

	memcpy(&offset, eh_frame->index + word * sizeof(offset), sizeof(offset));
	return eh_frame->index_vaddr + offset;
}

/* An entry of the table, after its length. */
static struct cursor entry_at(const struct eh_frame *eh_frame, u64 offset)
{
	struct cursor in = eh_frame->table;

	cursor_bytes(&in, offset);
	return cursor_slice(&in, cursor_u32(&in));
}

static s64 signed_varint(struct cursor *in)
{
	const u8 *start = in->at;
	u64 value = cursor_varint(in), bits = 7 * (in->at - start);

	return (s64)(bits && bits < 64 && value & BIT(bits - 1) ? value | UINT64_MAX << bits :
								  value);
}

/* Where the row keeps the rule of a register; NULL for one that compact rules do not track. */
static s64 *slot(const struct program *program, struct row *row, u64 number)
{
	if (number == program->ra_register)
		return &row->ra;
	if (number == program->arch->fp)
		return &row->fp;
	return number == program->arch->sp ? &row->sp : NULL;
}

static void set_rule(struct program *program, u64 number, s64 rule)
{
	s64 *place = slot(program, &program->row, number);

	if (place)
		*place = rule;
}

static void set_offset(struct program *program, u64 number, u64 units)
{
	set_rule(program, number, (s64)(units * program->data_scale) ?: ELSEWHERE);
}

static void restore_rule(struct program *program, u64 number)
{
	const s64 *initial = slot(program, &program->initial, number);

	set_rule(program, number, initial ? *initial : 0);
}

/* Linkers give all the stubs of x86-64's PLT one expression: a word more after the stub's push. */
static bool take_plt_expression(struct program *program, struct cursor in)
{
	static const u8 expression[] = { DW_OP_breg7, 8,	 DW_OP_breg16, 0,
					 DW_OP_lit15, DW_OP_and, DW_OP_lit11,  DW_OP_ge,
					 DW_OP_lit3,  DW_OP_shl, DW_OP_plus };

	program->row.cfa_register = program->arch->sp;
	program->row.cfa_offset = program->target % 16 >= 11 ? 16 : 8;
	return program->arch->sp == 7 && cursor_left(&in) == sizeof(expression) &&
	       memcmp(in.at, expression, sizeof(expression)) == 0;
}

/* Returns false for an instruction that it does not know. */
static bool execute(struct program *program, u8 code, struct cursor *in)
{
	struct row *row = &program->row;
	u64 number;

	switch (code & ~OPERAND_MASK ?: code) {
	case DW_CFA_advance_loc:
		program->location += (code & OPERAND_MASK) * program->code_scale;
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		number = 0;
		cursor_copy(in, &number, BIT(code - DW_CFA_advance_loc1));
		program->location += number * program->code_scale;
		return true;
	case DW_CFA_offset:
		set_offset(program, code & OPERAND_MASK, cursor_varint(in));
		return true;
	case DW_CFA_restore:
		restore_rule(program, code & OPERAND_MASK);
		return true;
	case DW_CFA_undefined:
		set_rule(program, cursor_varint(in), UNDEFINED);
		return true;
	case DW_CFA_offset_extended:
		number = cursor_varint(in);
		set_offset(program, number, cursor_varint(in));
		return true;
	case DW_CFA_restore_extended:
		restore_rule(program, cursor_varint(in));
		return true;
	case DW_CFA_remember_state:
		program->remembered[program->depth % MAX_REMEMBERED] = *row;
		return program->depth++ < MAX_REMEMBERED;
	case DW_CFA_restore_state:
		if (!program->depth)
			return false;
		*row = program->remembered[--program->depth];
		return true;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_register:
	case DW_CFA_def_cfa_offset:
		row->cfa_register =
			code == DW_CFA_def_cfa_offset ? row->cfa_register : cursor_varint(in);
		row->cfa_offset =
			code == DW_CFA_def_cfa_register ? row->cfa_offset : (s64)cursor_varint(in);
		return true;
	case DW_CFA_def_cfa_expression:
		return take_plt_expression(program, cursor_slice(in, cursor_varint(in)));
	case DW_CFA_GNU_args_size:
		cursor_varint(in);
		return true;
	default:
		/* On arm64, the second only says whether the return address is signed. */
		return code == DW_CFA_nop || code == DW_CFA_AARCH64_negate_ra_state;
	}
}

static bool run(struct program *program, struct cursor in)
{
	while (cursor_left(&in) && program->location <= program->target) {
		if (!execute(program, cursor_u8(&in), &in))
			return false;
	}
	return !in.overrun;
}

/* Takes the common entry of compilers' usual functions: "zR", or "zPLR" with exceptions. */
static bool start_program(struct program *program, struct cursor in)
{
	if (cursor_u32(&in) != 0 || cursor_u8(&in) != 1)
		return false;

	const char *augmentation = cursor_cstr(&in);

	program->code_scale = cursor_varint(&in);
	program->data_scale = signed_varint(&in);
	program->ra_register = cursor_u8(&in);

	struct cursor data = cursor_slice(&in, cursor_varint(&in));

	if ((strcmp(augmentation, "zR") != 0 && strcmp(augmentation, "zPLR") != 0) ||
	    !cursor_left(&data) || data.end[-1] != PC_RELATIVE_S32 || !run(program, in))
		return false;
	program->initial = program->row;
	return true;
}

static bool compact(const struct program *program, struct rule *rule)
{
	const struct arch *arch = program->arch;
	const struct row *row = &program->row;

	if (row->ra == UNDEFINED) {
		*rule = (struct rule){ .kind = RULE_ENTRY };
		return true;
	}
	*rule = (struct rule){ (s32)row->cfa_offset, (s16)row->ra, (s16)row->fp,
			       row->cfa_register == arch->sp ? RULE_SP : RULE_FP, 0 };
	return (row->cfa_register == arch->sp || row->cfa_register == arch->fp) && !row->sp &&
	       rule->cfa_offset == row->cfa_offset && rule->ra_offset == row->ra &&
	       rule->fp_offset == row->fp && (row->ra || program->ra_register == arch->link);
}

enum eh_frame_answer eh_frame_find(const struct eh_frame *eh_frame, const struct arch *arch,
				   u64 vaddr, struct rule *rule)
{
	struct program program = { .arch = arch, .target = vaddr, .row.cfa_register = UINT64_MAX };
	size_t first = 0;

	if (!eh_frame->count)
		return EH_FRAME_ASK_LIBDW;
	for (size_t left = eh_frame->count; left > 1; left -= left / 2)
		first += index_word(eh_frame, 2 * (first + left / 2)) <= vaddr ? left / 2 : 0;

	u64 start = index_word(eh_frame, 2 * first);
	u64 offset = index_word(eh_frame, 2 * first + 1) - eh_frame->table_vaddr;
	struct cursor in = entry_at(eh_frame, offset);

	if (!start_program(&program, entry_at(eh_frame, offset + sizeof(u32) - cursor_u32(&in))))
		return EH_FRAME_ASK_LIBDW;
	cursor_u32(&in); /* the start, again */
	if (vaddr - start >= cursor_u32(&in))
		return EH_FRAME_NONE;
	cursor_bytes(&in, cursor_varint(&in)); /* for exceptions */
	program.location = start;
	return run(&program, in) && compact(&program, rule) ? EH_FRAME_RULE : EH_FRAME_ASK_LIBDW;
}
