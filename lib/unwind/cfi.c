#include "lib/unwind/cfi.h"

#include <dwarf.h>

enum { MAX_OPERANDS = 16 };

/* Where the caller's value of a register is. With no operations, it is lost or unchanged. */
struct location {
	Dwarf_Op storage[3], *ops;
	size_t count;
};

static bool locate(Dwarf_Frame *row, int number, struct location *location)
{
	return !dwarf_frame_register(row, number, location->storage, &location->ops,
				     &location->count);
}

/* Whether it is unchanged (offset 0) or saved at a small offset from the CFA. */
static bool compact_location(const struct location *location, s16 *offset)
{
	const Dwarf_Op *ops = location->ops;

	*offset = 0;
	if (!location->count)
		return true;
	if (location->count != 2 || ops[0].atom != DW_OP_call_frame_cfa ||
	    ops[1].atom != DW_OP_plus_uconst)
		return false;
	*offset = (s16)ops[1].number;
	return *offset && *offset == (s64)ops[1].number;
}

/* libdw gives the stack pointer's usual rule, that it is the CFA, in either of two ways. */
static bool is_cfa(const struct location *location)
{
	return !location->count ||
	       (location->count == 2 && location->ops[0].atom == DW_OP_call_frame_cfa &&
		location->ops[1].atom == DW_OP_stack_value);
}

struct rule cfi_compact(const struct arch *arch, Dwarf_Frame *row)
{
	struct rule rule = { 0 }, general = { .kind = RULE_GENERAL };
	struct location ra, fp, sp;
	Dwarf_Op *cfa;
	size_t count;
	bool signal;
	int ra_number = dwarf_frame_info(row, NULL, NULL, &signal);

	if (!locate(row, ra_number, &ra) || !locate(row, arch->fp, &fp) ||
	    !locate(row, arch->sp, &sp) || dwarf_frame_cfa(row, &cfa, &count))
		return general;
	if (!ra.count && ra.ops)
		return (struct rule){ .kind = RULE_ENTRY };
	if (signal || count != 1 || cfa->atom != DW_OP_bregx || !is_cfa(&sp) ||
	    (cfa->number != arch->sp && cfa->number != arch->fp) ||
	    (s32)cfa->number2 != (s64)cfa->number2 || !compact_location(&ra, &rule.ra_offset) ||
	    !compact_location(&fp, &rule.fp_offset) || (!ra.count && ra_number != arch->link))
		return general;
	rule.kind = cfa->number == arch->sp ? RULE_SP : RULE_FP;
	rule.cfa_offset = (s32)cfa->number2;
	return rule;
}

struct machine {
	const struct arch *arch;
	struct memory *memory;
	const struct registers *regs;
	u64 cfa;
	u64 operands[MAX_OPERANDS];
	size_t depth;
};

static enum step_result push(struct machine *machine, u64 value)
{
	if (machine->depth == MAX_OPERANDS)
		return STEP_NO_RULE;
	machine->operands[machine->depth++] = value;
	return STEP_OK;
}

static enum step_result push_register(struct machine *machine, u64 number, u64 offset)
{
	/* The program counter is numbered after the others. */
	if (number == machine->arch->reg_count)
		return push(machine, machine->regs->pc + offset);
	if (!registers_has(machine->regs, number))
		return STEP_NO_REGISTER;
	return push(machine, machine->regs->values[number] + offset);
}

static bool combine(u8 atom, u64 *left, u64 right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_or:
		*left |= right;
		return true;
	case DW_OP_shl:
		*left = right < 64 ? *left << right : 0;
		return true;
	case DW_OP_shr:
		*left = right < 64 ? *left >> right : 0;
		return true;
	case DW_OP_ge:
		*left = (s64)*left >= (s64)right;
		return true;
	case DW_OP_drop:
		return true;
	default:
		return false;
	}
}

/* Knows the operations that compilers, linkers and assembly code use in CFI. */
static enum step_result operate(struct machine *machine, const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return push(machine, op->atom - DW_OP_lit0);
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return push(machine, op->number);
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return push_register(machine, op->atom - DW_OP_breg0, op->number);
	if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
		return push_register(machine, op->number,
				     op->atom == DW_OP_bregx ? op->number2 : 0);
	if (op->atom == DW_OP_call_frame_cfa)
		return push(machine, machine->cfa);
	if (!machine->depth)
		return STEP_NO_RULE;

	u64 *top = &machine->operands[machine->depth - 1];

	switch (op->atom) {
	case DW_OP_stack_value:
		return STEP_OK;
	case DW_OP_dup:
		return push(machine, *top);
	case DW_OP_plus_uconst:
		*top += op->number;
		return STEP_OK;
	case DW_OP_deref:
		return memory_read(machine->memory, *top, top) ? STEP_OK : STEP_NO_MEMORY;
	default:
		return --machine->depth && combine(op->atom, top - 1, *top) ? STEP_OK :
									      STEP_NO_RULE;
	}
}

static enum step_result evaluate(struct machine *machine, const Dwarf_Op *ops, size_t count,
				 u64 *value)
{
	machine->depth = 0;
	for (size_t i = 0; i < count; i++) {
		enum step_result result = operate(machine, &ops[i]);

		if (result != STEP_OK)
			return result;
	}
	if (!machine->depth)
		return STEP_NO_RULE;
	*value = machine->operands[machine->depth - 1];
	return STEP_OK;
}

/* The caller's value of a register. `preserved` says what it means that CFI is silent on it. */
static enum step_result recover(struct machine *machine, Dwarf_Frame *row, int number,
				bool preserved, u64 *value)
{
	const struct registers *regs = machine->regs;
	struct location location;

	if (!locate(row, number, &location))
		return STEP_NO_RULE;
	if (location.count) {
		enum step_result result = evaluate(machine, location.ops, location.count, value);
		u8 last = location.ops[location.count - 1].atom;

		if (result != STEP_OK || last == DW_OP_stack_value || last == DW_OP_regx ||
		    memory_read(machine->memory, *value, value))
			return result;
		/* An epilogue has popped it already. */
		if (*value >= regs->values[machine->arch->sp])
			return STEP_NO_MEMORY;
	}
	if (!preserved || !registers_has(regs, number))
		return STEP_NO_REGISTER;
	*value = regs->values[number];
	return STEP_OK;
}

enum step_result cfi_step(const struct arch *arch, Dwarf_Frame *row, struct memory *memory,
			  struct registers *regs, bool *signal)
{
	struct machine machine = { .arch = arch, .memory = memory, .regs = regs };
	struct registers caller = { 0 };
	int ra_number = dwarf_frame_info(row, NULL, NULL, signal);
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(row, &ops, &count))
		return STEP_NO_RULE;

	enum step_result result = evaluate(&machine, ops, count, &machine.cfa);

	if (result == STEP_OK)
		result = recover(&machine, row, ra_number, true, &caller.pc);
	if (result != STEP_OK)
		return result;
	caller.pc &= arch->address_mask;
	registers_set(&caller, arch->sp, machine.cfa);
	for (int number = 0; number < arch->reg_count; number++) {
		u64 value;

		if (recover(&machine, row, number, arch->callee_saved & BIT(number), &value) ==
		    STEP_OK)
			registers_set(&caller, number, value);
	}
	if (caller.pc == regs->pc && caller.values[arch->sp] == regs->values[arch->sp])
		return STEP_BAD_FRAME;
	*regs = caller;
	return STEP_OK;
}
