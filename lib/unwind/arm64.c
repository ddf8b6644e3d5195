#include <elf.h>

#include "lib/unwind/arch.h"

#define FRAMELESS_SIZE_LIMIT 4096

static const u32 MOV_X8_SIGRETURN = 0xd2801168, SVC = 0xd4000001;
static const u32 RET = 0xd65f03c0, BR_X17 = 0xd61f0220;

/* The instruction `index` places on, or 0, which is none. */
static u32 instruction(struct code code, int index)
{
	const u8 *bytes = code_bytes(code, index * 4L, 4);
	u32 word = 0;

	if (bytes)
		memcpy(&word, bytes, sizeof(word));
	return word;
}

static bool is_sigreturn(struct code code)
{
	for (int at = 0; at >= -2; at--) {
		if (instruction(code, at) == MOV_X8_SIGRETURN && instruction(code, at + 1) == SVC)
			return true;
	}
	return false;
}

static u32 prologue_size(struct code code)
{
	for (int at = 0; at < 16 && instruction(code, at) != RET; at++) {
		if ((instruction(code, at) & 0xffc003ff) == 0x910003fd) /* add x29, sp, #n */
			return (at + 1) * 4;
	}
	return 0;
}

static enum call_kind call_kind_of(u32 word)
{
	if (word >> 26 == 0x25) /* bl */
		return CALL_DIRECT;
	return (word & 0xfefff000) == 0xd63f0000 ? CALL_INDIRECT : CALL_NONE; /* blr, blraa */
}

static enum call_kind call_before(struct code code, u64 *target)
{
	u32 call = instruction(code, -1);

	*target = code.at - 4 + ((s32)(call << 6) >> 4);
	return call_kind_of(call);
}

/* Whether it leaves sp, x29 and x30 alone, and control goes on to the next. */
static bool is_plain(u32 word)
{
	bool computes = (word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000;
	bool loads = (word & 0xbfc00000) == 0xb9400000;
	bool compares = (word & 0x3100001f) == 0x3100001f || (word & 0x3f00001f) == 0x2b00001f;
	bool may_branch = word >> 24 == 0x54 || (word & 0x7c000000) == 0x34000000;
	bool hint = (word & 0xfffff01f) == 0xd503201f;

	return ((computes || loads) && (word & 31) < 29) || compares || may_branch || hint ||
	       word == SVC;
}

/* Knows code that reaches its return, or a PLT's jump, without touching the stack. */
static bool infer_rule(struct code code, enum frame_kind kind, struct rule *rule)
{
	int at = 0;

	while (at < 32 && is_plain(instruction(code, at)))
		at++;
	if (kind != FRAME_PC || (instruction(code, at) != RET && instruction(code, at) != BR_X17))
		return false;
	*rule = (struct rule){ .kind = RULE_SP };
	/* The PLT's header starts with stp x16, x30, [sp, #-16]!, for the lazy resolver. */
	if (instruction(code, at) == BR_X17 && instruction(code, at - 4) == 0xa9bf7bf0)
		rule->cfa_offset = 16;
	return true;
}

static bool needs_frame(u32 word)
{
	bool accesses_stack = (word & 0x0a0003e0) == 0x080003e0;
	bool moves_sp = (word & 0xbf80001f) == 0x9100001f || (word & 0xbfe0001f) == 0x8b20001f;

	return call_kind_of(word) != CALL_NONE || accesses_stack || moves_sp;
}

/* The vDSO has no CFI, and its functions are of this kind. A function's cold part has no return. */
static bool is_frameless(struct code code, u64 size)
{
	bool returns = false;

	if (size > FRAMELESS_SIZE_LIMIT)
		return false;
	for (int at = 0; at < (int)size / 4; at++) {
		u32 word = instruction(code, at);

		if (needs_frame(word))
			return false;
		returns |= word == RET;
	}
	return returns;
}

/* Go saves the link register at the bottom of a frame, and the frame pointer just below. */
static struct rule go_rule(s32 frame_size)
{
	if (frame_size > INT16_MAX - 8)
		return (struct rule){ .kind = RULE_GO_FP };
	return (struct rule){ frame_size, (s16)-frame_size, (s16)(frame_size ? -frame_size - 8 : 0),
			      RULE_GO_LEAF, 0 };
}

#define EIGHT(first, step)                                                        \
	(first), (first) + (step), (first) + 2 * (step), (first) + 3 * (step),    \
		(first) + 4 * (step), (first) + 5 * (step), (first) + 6 * (step), \
		(first) + 7 * (step)

const struct arch arch_arm64 = {
	.elf_machine = EM_AARCH64,
	.reg_count = 32,
	.sp = 31,
	.fp = 29,
	.link = 30,
	.callee_saved = BIT(30) - BIT(19),
	.address_mask = BIT(48) - 1,
	.perf_pc = 32,
	.perf_regs = { EIGHT(0, 1), EIGHT(8, 1), EIGHT(16, 1), EIGHT(24, 1) },
	.signal_pc = 568,
	.signal_regs = { EIGHT(312, 8), EIGHT(376, 8), EIGHT(440, 8), EIGHT(504, 8) },
	.is_sigreturn = is_sigreturn,
	.prologue_size = prologue_size,
	.call_before = call_before,
	.infer_rule = infer_rule,
	.is_frameless = is_frameless,
	.go_rule = go_rule,
};
