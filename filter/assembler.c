#include "filter/assembler.h"

#define LOAD_WIDE (BPF_LD | BPF_DW | BPF_IMM)

void assembler_release(struct assembler *as)
{
	vec_release(&as->code);
	vec_release(&as->earlier_jumps);
	buf_release(&as->constants);
}

void as_insn(struct assembler *as, u8 code, u8 dst, u8 src, s16 offset, s32 imm)
{
	if (!as->unreachable)
		vec_push(&as->code, (struct bpf_insn){ code, dst, src, offset, imm });
}

static void load_wide(struct assembler *as, u8 dst, u8 kind, u64 value)
{
	as_insn(as, LOAD_WIDE, dst, kind, 0, (s32)value);
	as_insn(as, 0, 0, 0, 0, (s32)(value >> 32));
}

static bool fits_immediate(u64 value)
{
	return value == (u64)(s32)value;
}

void as_alu_reg(struct assembler *as, u8 op, u8 dst, u8 src)
{
	as_insn(as, BPF_ALU64 | op | BPF_X, dst, src, 0, 0);
}

void as_alu(struct assembler *as, u8 op, u8 dst, u64 operand)
{
	if (!operand && op != BPF_MOV && op != BPF_AND)
		return;
	if (fits_immediate(operand)) {
		as_insn(as, BPF_ALU64 | op | BPF_K, dst, 0, 0, (s32)operand);
	} else if (op == BPF_MOV) {
		load_wide(as, dst, 0, operand);
	} else {
		load_wide(as, BPF_REG_2, 0, operand);
		as_alu_reg(as, op, dst, BPF_REG_2);
	}
}

static u8 size_code(u32 size)
{
	return size == 1 ? BPF_B : size == 2 ? BPF_H : size == 4 ? BPF_W : BPF_DW;
}

void as_load(struct assembler *as, u8 dst, u8 base, int offset, u32 size)
{
	as_insn(as, BPF_LDX | BPF_MEM | size_code(size), dst, base, offset, 0);
}

void as_store(struct assembler *as, u8 base, int offset, u32 size, u8 src)
{
	as_insn(as, BPF_STX | BPF_MEM | size_code(size), base, src, offset, 0);
}

void as_call(struct assembler *as, enum bpf_func_id helper)
{
	as_insn(as, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

void as_return(struct assembler *as, int result)
{
	as_alu(as, BPF_MOV, BPF_REG_0, result);
	as_insn(as, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
	as->unreachable = true;
}

static void add_jump(struct assembler *as, u8 code, u8 dst, u8 src, s32 imm, struct label *to)
{
	if (as->unreachable)
		return;
	as_insn(as, BPF_JMP | code, dst, src, 0, imm);
	vec_extend(&as->earlier_jumps, as->code.count);
	vec_last(&as->earlier_jumps) = to->last_jump;
	to->last_jump = as->code.count;
}

void as_jump_if_reg(struct assembler *as, u8 op, u8 reg, u8 other, struct label *to)
{
	add_jump(as, op | BPF_X, reg, other, 0, to);
}

void as_jump_if(struct assembler *as, u8 op, u8 reg, u64 operand, struct label *to)
{
	if (fits_immediate(operand)) {
		add_jump(as, op | BPF_K, reg, 0, (s32)operand, to);
	} else {
		load_wide(as, BPF_REG_2, 0, operand);
		as_jump_if_reg(as, op, reg, BPF_REG_2, to);
	}
}

void as_jump(struct assembler *as, struct label *to)
{
	add_jump(as, BPF_JA, 0, 0, 0, to);
	as->unreachable = true;
}

void as_label(struct assembler *as, struct label *label)
{
	for (u32 jump = label->last_jump; jump; jump = as->earlier_jumps.items[jump - 1]) {
		size_t distance = as->code.count - jump;

		as->code.items[jump - 1].off = (s16)distance;
		as->too_long |= distance > INT16_MAX;
		as->unreachable = false;
	}
}

void as_map(struct assembler *as, u8 dst, enum map_slot map)
{
	load_wide(as, dst, BPF_PSEUDO_MAP_FD, map);
}

void as_map_value(struct assembler *as, u8 dst, enum map_slot map, u32 offset)
{
	load_wide(as, dst, BPF_PSEUDO_MAP_VALUE, (u64)offset << 32 | map);
}

u32 as_constant(struct assembler *as, const void *data, size_t size)
{
	buf_add(&as->constants, data, size);
	return as->constants.size - size;
}

void as_link(struct assembler *as, const int fds[MAP_SLOTS])
{
	vec_for_each(insn, &as->code) {
		if (insn->code == LOAD_WIDE && insn->src_reg)
			insn->imm = fds[insn->imm];
	}
}

static void list_number(u64 number, struct buf *out)
{
	buf_printf(out, number + 0xffff <= 2 * 0xffff ? "%lld" : "%#llx", number);
}

static void list_operand(const struct bpf_insn *insn, struct buf *out)
{
	if (BPF_SRC(insn->code) == BPF_X)
		buf_printf(out, "r%u", insn->src_reg);
	else
		list_number(insn->imm, out);
}

static void list_wide(const struct bpf_insn *insn, struct buf *out)
{
	static const char *const maps[MAP_SLOTS] = {
		[MAP_CONSTANTS] = "constants", [MAP_DROPS] = "drops", [MAP_NEXT] = "next",
		[MAP_SAMPLE] = "sample",       [MAP_CREDS] = "creds",
	};

	buf_printf(out, "r%u = ", insn->dst_reg);
	if (insn->src_reg == BPF_PSEUDO_MAP_VALUE)
		buf_printf(out, "&%s + %d", maps[insn->imm], insn[1].imm);
	else if (insn->src_reg)
		buf_printf(out, "map %s", maps[insn->imm]);
	else
		list_number((u64)insn[1].imm << 32 | (u32)insn->imm, out);
}

static void list_jump(const struct bpf_insn *insn, size_t index, struct buf *out)
{
#define HELPER_NAME(name) [BPF_FUNC_##name] = #name
	static const char *const helpers[] = { __BPF_FUNC_MAPPER(HELPER_NAME) };
	static const char *const tests[16] = {
		[BPF_JEQ >> 4] = "==",	 [BPF_JNE >> 4] = "!=",	  [BPF_JGT >> 4] = ">",
		[BPF_JGE >> 4] = ">=",	 [BPF_JLT >> 4] = "<",	  [BPF_JLE >> 4] = "<=",
		[BPF_JSGT >> 4] = "s>",	 [BPF_JSGE >> 4] = "s>=", [BPF_JSLT >> 4] = "s<",
		[BPF_JSLE >> 4] = "s<=", [BPF_JSET >> 4] = "&",
	};
	u8 op = BPF_OP(insn->code);

	if (op == BPF_EXIT) {
		buf_str(out, "exit");
	} else if (op == BPF_CALL) {
		buf_printf(out, "call bpf_%s",
			   insn->src_reg ? "cast_to_kern_ctx" : helpers[insn->imm]);
	} else {
		if (op != BPF_JA) {
			buf_printf(out, "if r%u %s ", insn->dst_reg, tests[op >> 4]);
			list_operand(insn, out);
			buf_char(out, ' ');
		}
		buf_printf(out, "goto %zu", index + 1 + insn->off);
	}
}

void as_list(const struct assembler *as, const char *indent, struct buf *out)
{
	static const char *const operations[16] = {
		[BPF_ADD >> 4] = "+", [BPF_SUB >> 4] = "-",  [BPF_OR >> 4] = "|",
		[BPF_AND >> 4] = "&", [BPF_LSH >> 4] = "<<", [BPF_RSH >> 4] = ">>",
		[BPF_XOR >> 4] = "^", [BPF_MOV >> 4] = "",   [BPF_ARSH >> 4] = "s>>",
	};
	static const u8 widths[] = {
		[BPF_W >> 3] = 32, [BPF_H >> 3] = 16, [BPF_B >> 3] = 8, [BPF_DW >> 3] = 64
	};

	for (size_t i = 0; i < as->code.count; i++) {
		const struct bpf_insn *insn = &as->code.items[i];
		u32 width = widths[BPF_SIZE(insn->code) >> 3];

		buf_printf(out, "%s%3zu: ", indent, i);
		switch (BPF_CLASS(insn->code)) {
		case BPF_LD:
			list_wide(insn, out);
			i++;
			break;
		case BPF_LDX:
			buf_printf(out, "r%u = *(u%u *)(r%u %+d)", insn->dst_reg, width,
				   insn->src_reg, insn->off);
			break;
		case BPF_STX:
			buf_printf(out, "*(u%u *)(r%u %+d) %s r%u", width, insn->dst_reg, insn->off,
				   BPF_MODE(insn->code) == BPF_MEM ? "=" : "+=", insn->src_reg);
			break;
		case BPF_ALU:
			buf_printf(out, "r%u = (u32)r%u", insn->dst_reg, insn->src_reg);
			break;
		case BPF_ALU64:
			buf_printf(out, "r%u %s= ", insn->dst_reg,
				   operations[BPF_OP(insn->code) >> 4]);
			list_operand(insn, out);
			break;
		default:
			list_jump(insn, i, out);
		}
		buf_char(out, '\n');
	}
}
