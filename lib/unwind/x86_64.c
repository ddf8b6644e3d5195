#include <elf.h>

#include "lib/unwind/arch.h"

enum {
	RSP = 4, /* as instructions number them */
	RBP = 5,
	MAX_INSTRUCTION = 16,
	MAX_SCAN = 48, /* instructions */
};

static bool code_is(struct code code, s64 delta, const char *bytes, size_t size)
{
	const u8 *found = code_bytes(code, delta, size);

	return found && !memcmp(found, bytes, size);
}

#define CODE_IS(code, delta, literal) code_is(code, delta, literal, sizeof(literal) - 1)

static s32 read_s32(const u8 *bytes)
{
	s32 value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static bool is_sigreturn(struct code code)
{
	/* mov $15, %rax; syscall. A sample in the call has its address just past them. */
	static const char call[] = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05";

	return CODE_IS(code, 0, call) || CODE_IS(code, -7, call) || CODE_IS(code, -9, call);
}

static bool sets_frame_pointer(struct code code, s64 delta)
{
	return CODE_IS(code, delta, "\x48\x89\xe5") || CODE_IS(code, delta, "\x48\x8b\xec");
}

/* Compilers put other instructions before push %rbp, and between it and mov %rsp, %rbp. */
static u32 prologue_size(struct code code)
{
	bool pushed = false;

	for (int at = 0; at < 32; at++) {
		if (pushed && sets_frame_pointer(code, at))
			return at + 3;
		/* A short function without one may be followed by another with one. */
		if (CODE_IS(code, at, "\xc3"))
			break;
		pushed |= CODE_IS(code, at, "\x55");
	}
	return 0;
}

/* The size of a ModRM byte with its index byte and displacement. */
static int operand_size(const u8 *modrm)
{
	int mod = modrm[0] >> 6, base = modrm[0] & 7, size = 1;

	if (mod == 3)
		return size;
	if (base == RSP) {
		base = modrm[1] & 7;
		size++;
	}
	return size + (mod == 1 ? 1 : mod == 2 || base == RBP ? 4 : 0);
}

static enum call_kind call_before(struct code code, u64 *target)
{
	const u8 *bytes = code_bytes(code, -7, 8);

	if (!bytes)
		return CALL_NONE;

	const u8 *end = bytes + 7;

	*target = code.at + read_s32(end - 4);
	if (end[-5] == 0xe8 && *target < code.image->size)
		return CALL_DIRECT;
	for (int size = 2; size <= 7; size++) {
		const u8 *call = end - size;

		if (call[0] == 0xff && (call[1] >> 3 & 7) == 2 &&
		    1 + operand_size(call + 1) == size)
			return CALL_INDIRECT;
	}
	return CALL_NONE;
}

/* Follows one path to the function's end. Offsets count from the stack pointer at the start. */
struct scan {
	struct code code;
	s32 sp;
	s32 fp_slot; /* where %rbp was popped from, or -1 */
	s32 own_fp_slot; /* where the scan itself pushed %rbp, or 1 */
	s32 call_sp; /* at the first call, or 1 */
	bool fp_changed;
};

enum scan_result { SCAN_ON, SCAN_RETURNS, SCAN_UNKNOWN };

/* The size of an instruction that has no bearing on the stack, from its opcode on; or 0. */
static int plain_size(struct scan *scan, const u8 *op, u8 rex)
{
	int reg = (op[1] >> 3 & 7) | (rex & 4) << 1;
	int rm = op[1] >> 6 == 3 ? (op[1] & 7) | (rex & 1) << 3 : -1;
	int size = 1 + operand_size(op + 1), written;

	if (op[0] == 0x0f && (op[1] == 0x1e || op[1] == 0x1f)) /* endbr64, nop */
		return 2 + operand_size(op + 2);
	if (op[0] == 0x0f && op[1] == 0x05) /* syscall */
		return 2;
	if (op[0] == 0x0f && op[1] >> 4 == 8) /* a conditional jump, not taken */
		return 6;
	if (op[0] >> 4 == 7)
		return 2;
	if (op[0] == 0x90)
		return 1;
	if (op[0] == 0xe8)
		return 5;

	if (op[0] >> 3 == 0xb8 >> 3) { /* mov $n, %reg */
		written = (op[0] & 7) | (rex & 1) << 3;
		size = rex & 8 ? 9 : 5;
	} else if (op[0] == 0x39 || op[0] == 0x3b || op[0] == 0x85 || (op[0] == 0xff && reg == 2)) {
		written = -1; /* cmp, test, call */
	} else if (op[0] == 0x8b || op[0] == 0x8d || (op[0] < 0x40 && (op[0] & 7) == 3)) {
		written = reg;
	} else if (op[0] == 0x89 || op[0] == 0xd1 || (op[0] < 0x40 && (op[0] & 7) == 1)) {
		written = rm;
	} else if (op[0] == 0x80 || op[0] == 0x83 || op[0] == 0xc1 || op[0] == 0xc6) {
		written = rm;
		size++;
	} else if (op[0] == 0x81 || op[0] == 0xc7) {
		written = rm;
		size += 4;
	} else {
		return 0;
	}
	scan->fp_changed |= written == RBP;
	return written == RSP ? 0 : size;
}

static void scan_push_or_pop(struct scan *scan, bool push, bool is_fp)
{
	if (push) {
		scan->sp -= 8;
		if (is_fp && !scan->fp_changed)
			scan->own_fp_slot = scan->sp;
		return;
	}
	if (is_fp) {
		scan->fp_changed = scan->sp < 0 && scan->sp != scan->own_fp_slot;
		if (scan->sp >= 0)
			scan->fp_slot = scan->sp;
	}
	scan->sp += 8;
}

static enum scan_result scan_instruction(struct scan *scan)
{
	const u8 *start = code_bytes(scan->code, 0, MAX_INSTRUCTION), *op = start;

	if (!start)
		return SCAN_UNKNOWN;
	op += *op == 0xf2 || *op == 0xf3 || (*op == 0x66 && (op[1] == 0x0f || op[1] == 0x90));

	u8 rex = *op >> 4 == 4 ? *op++ : 0;
	s64 size;

	/* ret; or a tail call, test %rax, %rax; je; jmp *%rax, which a switch would not test so. */
	if (op[0] == 0xc3 ||
	    (CODE_IS(scan->code, 0, "\xff\xe0") && CODE_IS(scan->code, -5, "\x48\x85\xc0\x74")))
		return SCAN_RETURNS;
	/* In a prologue, the return address is just above the frame pointer that was pushed. */
	if (sets_frame_pointer(scan->code, 0) &&
	    (scan->sp == scan->own_fp_slot || CODE_IS(scan->code, -1, "\x55"))) {
		scan->sp += 8;
		return SCAN_RETURNS;
	}
	if (scan->call_sp == 1 && (op[0] == 0xe8 || (op[0] == 0xff && (op[1] >> 3 & 7) == 2)))
		scan->call_sp = scan->sp;
	if (op[0] == 0xff && op[1] == 0x25) { /* a PLT's jump */
		/* The one to the lazy resolver follows two pushes, which that takes off again. */
		if (CODE_IS(scan->code, -6, "\xff\x35"))
			scan->sp += 16;
		return SCAN_RETURNS;
	}
	if (op[0] >> 4 == 5) {
		scan_push_or_pop(scan, op[0] < 0x58, (op[0] & 7) == RBP && !(rex & 1));
		size = 1;
	} else if (op[0] == 0x68 || (op[0] == 0xff && op[1] == 0x35)) {
		scan_push_or_pop(scan, true, false);
		size = op[0] == 0x68 ? 5 : 6;
	} else if (rex == 0x48 && op[0] == 0x83 && (op[1] == 0xc4 || op[1] == 0xec)) {
		scan->sp += op[1] == 0xc4 ? (s8)op[2] : -(s8)op[2];
		size = 3;
	} else if (op[0] == 0xe9 || op[0] == 0xeb) {
		size = op[0] == 0xe9 ? 5 + (s64)read_s32(op + 1) : 2 + (s8)op[1];
	} else {
		size = plain_size(scan, op, rex);
		if (!size)
			return SCAN_UNKNOWN;
	}
	scan->code.at += op - start + size;
	return SCAN_ON;
}

static bool infer_rule(struct code code, enum frame_kind kind, struct rule *rule)
{
	struct scan scan = { code, .fp_slot = -1, .own_fp_slot = 1,
			     .call_sp = kind != FRAME_RETURN };
	enum scan_result result = SCAN_ON;

	for (int i = 0; i < MAX_SCAN && result == SCAN_ON; i++)
		result = scan_instruction(&scan);
	if (result != SCAN_RETURNS || scan.sp < 0 || scan.fp_changed)
		return false;
	/*
	 * Calls are made with the stack aligned to 16 bytes. This fails where one never returns,
	 * and the scan has run on into the next function.
	 */
	if (scan.call_sp != 1 && (scan.sp - scan.call_sp) % 16 != 8)
		return false;
	*rule = (struct rule){ .kind = RULE_SP, .cfa_offset = scan.sp + 8, .ra_offset = -8 };
	if (scan.fp_slot >= 0)
		rule->fp_offset = (s16)(scan.fp_slot - rule->cfa_offset);
	return true;
}

static struct rule go_rule(s32 frame_size)
{
	return (struct rule){ frame_size + 8, -8, frame_size ? -16 : 0, RULE_GO_LEAF, 0 };
}

const struct arch arch_x86_64 = {
	.elf_machine = EM_X86_64,
	.reg_count = 16,
	.sp = 7,
	.fp = 6,
	.link = NO_REG,
	.callee_saved = BIT(3) | BIT(6) | BIT(12) | BIT(13) | BIT(14) | BIT(15),
	.address_mask = UINT64_MAX,
	/* ax, dx, cx, bx, si, di, bp, sp, r8 to r15 */
	.perf_pc = 8,
	.perf_regs = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23 },
	.signal_pc = 168,
	.signal_regs = { 144, 136, 152, 128, 112, 104, 120, 160, 40, 48, 56, 64, 72, 80, 88, 96 },
	.is_sigreturn = is_sigreturn,
	.prologue_size = prologue_size,
	.call_before = call_before,
	.infer_rule = infer_rule,
	.go_rule = go_rule,
};
