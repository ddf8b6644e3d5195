/* How to get from a frame to its caller's, and the state that such a step works on. */
#pragma once

#include "lib/unwind/unwind.h"

enum rule_kind {
	RULE_UNSET,
	/* The canonical frame address (CFA), the caller's stack pointer, is `cfa_offset` past: */
	RULE_SP,
	RULE_FP,
	RULE_GO_LEAF, /* as RULE_SP, but the frame pointer is saved only if it points at its slot */
	RULE_GO_FP, /* the frame pointer, which Go keeps even across a switch of stacks */
	RULE_GENERAL, /* DWARF expressions or other registers: see cfi_step() */
	RULE_SIGNAL, /* the kernel's signal frame is at the stack pointer */
	RULE_ENTRY, /* the thread began here */
	RULE_GUESS, /* no unwind information: try the frame pointer */
	RULE_NONE, /* nor is the frame pointer yet the function's own */
	RULE_NO_FILE,
};

enum rule_flags {
	RULE_INFERRED = 1 << 0, /* from the instructions: check the return address */
	RULE_HAS_PROLOGUE = 1 << 1, /* RULE_GUESS: the function sets up a frame pointer */
	RULE_NO_PROLOGUE = 1 << 2, /* or it does not. With neither, its start is unknown. */
};

struct rule {
	s32 cfa_offset;
	/* Where the return address and the frame pointer are saved, from the CFA; 0 if not. */
	s16 ra_offset, fp_offset;
	u8 kind, flags;
};

enum { MAX_REGS = 32 };

/* Registers by their DWARF numbers. */
struct registers {
	u64 pc;
	u64 known; /* a bit for each */
	u64 values[MAX_REGS];
};

/* The copied parts of a stack. */
struct memory {
	const struct stack_piece *pieces;
	size_t count;
	size_t recent; /* the piece that was found last: a walk goes on from there */
};

static inline bool piece_read(const struct stack_piece *piece, u64 addr, u64 *value)
{
	u64 offset = addr - piece->addr;

	if (unlikely(offset >= piece->size || piece->size - offset < sizeof(*value)))
		return false;
	memcpy(value, piece->data + offset, sizeof(*value));
	return true;
}

/* The piece that holds `addr`, or NULL. */
static inline const struct stack_piece *memory_find(struct memory *memory, u64 addr)
{
	size_t at = memory->recent - (memory->recent > 0);

	for (size_t left = memory->count; left; left--, at = at + 1 < memory->count ? at + 1 : 0) {
		if (addr - memory->pieces[at].addr < memory->pieces[at].size) {
			memory->recent = at;
			return &memory->pieces[at];
		}
	}
	return NULL;
}

static inline bool memory_read(struct memory *memory, u64 addr, u64 *value)
{
	const struct stack_piece *piece = memory_find(memory, addr);

	return piece && piece_read(piece, addr, value);
}

static inline bool registers_has(const struct registers *regs, u64 number)
{
	return number < MAX_REGS && regs->known & BIT(number);
}

static inline void registers_set(struct registers *regs, u32 number, u64 value)
{
	regs->values[number] = value;
	regs->known |= BIT(number);
}
