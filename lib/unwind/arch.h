/* What unwinding needs to know of an architecture. Each works on any host. */
#pragma once

#include "lib/unwind/code.h"
#include "lib/unwind/rule.h"

enum call_kind { CALL_NONE, CALL_DIRECT, CALL_INDIRECT };

enum { NO_REG = 0xff };

struct arch {
	u16 elf_machine;
	/* DWARF numbers. `link` is NO_REG where a call pushes its return address. */
	u8 reg_count, sp, fp, link;
	u64 callee_saved;
	u64 address_mask; /* clears the bits that sign a return address */
	u8 perf_pc, perf_regs[MAX_REGS]; /* the bit of sample_regs_user for each register */
	u16 signal_pc, signal_regs[MAX_REGS]; /* where each lies in the kernel's signal frame */

	/* Whether this is the code that a signal handler returns to. */
	bool (*is_sigreturn)(struct code code);
	/* How far into the function that starts here its frame pointer is set up; 0 if never. */
	u32 (*prologue_size)(struct code code);
	/* What kind of call returns here. Gives a direct one's target as an offset in the image. */
	enum call_kind (*call_before)(struct code code, u64 *target);
	/* Works out a rule from the instructions ahead, as for PLT stubs and the C runtime's. */
	bool (*infer_rule)(struct code code, enum frame_kind kind, struct rule *rule);
	/* Whether this function's return address stays in the link register. NULL without one. */
	bool (*is_frameless)(struct code code, u64 size);
	/* The rule for a Go function that has moved its stack pointer by `frame_size`. */
	struct rule (*go_rule)(s32 frame_size);
};

extern const struct arch arch_x86_64, arch_arm64;
