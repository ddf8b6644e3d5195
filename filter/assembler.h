/* Builds a BPF program that only jumps forward, and lists one. */
#pragma once

#include <linux/bpf.h>

#include "lib/base/buf.h"
#include "lib/base/vec.h"

/* The maps that a program can refer to before they exist. */
enum map_slot { MAP_CONSTANTS, MAP_DROPS, MAP_NEXT, MAP_SAMPLE, MAP_CREDS, MAP_SLOTS };

/* A place in the code. A zeroed one has no jumps to it yet. */
struct label {
	u32 last_jump; /* counts from 1; each jump's entry in `earlier_jumps` leads to the one
			  before */
};

/* A zeroed assembler is empty. It leaves out what cannot be reached, as the verifier demands. */
struct assembler {
	VEC(struct bpf_insn) code;
	u32_vec earlier_jumps; /* by instruction */
	struct buf constants; /* the value of MAP_CONSTANTS */
	bool unreachable;
	bool too_long; /* a jump does not reach */
};

void assembler_release(struct assembler *as);

void as_insn(struct assembler *as, u8 code, u8 dst, u8 src, s16 offset, s32 imm);
/* `op` is such as BPF_ADD or BPF_MOV. An operand that does not fit in 32 bits goes through r2. */
void as_alu(struct assembler *as, u8 op, u8 dst, u64 operand);
void as_alu_reg(struct assembler *as, u8 op, u8 dst, u8 src);
void as_load(struct assembler *as, u8 dst, u8 base, int offset, u32 size);
void as_store(struct assembler *as, u8 base, int offset, u32 size, u8 src);
void as_call(struct assembler *as, enum bpf_func_id helper);
void as_return(struct assembler *as, int result);

/* `op` is such as BPF_JEQ. An operand that does not fit in 32 bits goes through r2. */
void as_jump_if(struct assembler *as, u8 op, u8 reg, u64 operand, struct label *to);
void as_jump_if_reg(struct assembler *as, u8 op, u8 reg, u8 other, struct label *to);
void as_jump(struct assembler *as, struct label *to);
void as_label(struct assembler *as, struct label *label);

void as_map(struct assembler *as, u8 dst, enum map_slot map);
/* The address of a byte of the map's one value. */
void as_map_value(struct assembler *as, u8 dst, enum map_slot map, u32 offset);
/* Adds to the constants, and returns the offset. */
u32 as_constant(struct assembler *as, const void *data, size_t size);
/* Puts descriptors in place of the slots. */
void as_link(struct assembler *as, const int fds[MAP_SLOTS]);

/* Appends one line for each instruction, before as_link(). */
void as_list(const struct assembler *as, const char *indent, struct buf *out);
