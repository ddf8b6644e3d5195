/* Turns one row of libdw's call frame information into a compact rule, or follows it in full. */
#pragma once

#include <elfutils/libdw.h>

#include "lib/unwind/arch.h"

enum step_result {
	STEP_OK,
	STEP_NO_MEMORY, /* it reads a part of the stack that was not copied */
	STEP_NO_REGISTER, /* it needs one whose value is unknown */
	STEP_NO_RULE,
	STEP_BAD_FRAME,
};

struct rule cfi_compact(const struct arch *arch, Dwarf_Frame *row);
/* Makes `regs` the caller's. Sets `signal` if that was interrupted, and made no call. */
enum step_result cfi_step(const struct arch *arch, Dwarf_Frame *row, struct memory *memory,
			  struct registers *regs, bool *signal);
