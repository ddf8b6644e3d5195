#include "filter/emit.h"

#include <linux/perf_event.h>

#include "filter/cgroup.h"
#include "filter/registers.h"

/* Up to this many ranges are tested one after another. Text is tested a byte at a time. */
enum { CHAIN_LIMIT = 3, TEXT_SIZE_LIMIT = 256 };

enum { R0, R1, R2, R3, R4, R5 };

struct emitter {
	struct assembler *as;
	const struct places *places;
};

static const char *leaf_obstacle(const struct places *places, const struct cond *leaf)
{
	const struct field *field = leaf->operand.field;
	int source = leaf->operand.source;

	if (leaf->kind == COND_SYMBOL || leaf->kind == COND_OBJECT)
		return "the kernel does not know symbols and files";
	if (!place_serves(&places->of[source], leaf))
		return places_lack(places, leaf) ? "BPF can read this only from Linux 6.3 on" :
						   "BPF cannot read this";
	if (field && !field_is_integer(field) &&
	    (field->kind != FIELD_CHARS || field->size > TEXT_SIZE_LIMIT))
		return "BPF cannot test a field of this kind";
	if (source == COL_CGROUP && (leaf->glob || !cgroup_unified_id(leaf->pattern)))
		return "BPF knows only version 2 cgroups that exist now";
	if (leaf->kind == COND_TEXT && !emit_can_match(leaf))
		return "the pattern is too complex";
	return NULL;
}

const char *emit_obstacle(const struct places *places, const struct cond *cond)
{
	const char *obstacle = cond_is_group(cond) ? NULL : leaf_obstacle(places, cond);

	cond_for_each(member, cond)
		obstacle = obstacle ?: emit_obstacle(places, member);
	return obstacle;
}

static enum reach judge(const struct cond *leaf, const void *places)
{
	return leaf_obstacle(places, leaf) ? REACH_NONE : REACH_EXACT;
}

enum reach emit_reach(const struct places *places, const struct cond *cond)
{
	return cond_reach(cond, judge, places);
}

static struct place place_of(const struct emitter *emitter, const struct operand *operand)
{
	struct place place = emitter->places->of[operand->source];

	if (operand->field) {
		place.offset += operand->field->offset;
		place.size = operand->field->size;
	}
	return place;
}

static bool is_signed(const struct operand *operand)
{
	return operand->field && operand->field->kind == FIELD_SIGNED;
}

/* Narrows r0, which holds a number of `size` bytes. */
static void extract(struct assembler *as, struct bits bits, u32 size)
{
	if (!bits.width || (!bits.shift && bits.width >= 8 * size))
		return;
	if (bits.high_width) {
		as_alu_reg(as, BPF_MOV, R1, R0);
		as_alu(as, BPF_RSH, R1, bits.high_shift - bits.width);
		as_alu(as, BPF_AND, R1, (BIT(bits.high_width) - 1) << bits.width);
	}
	as_alu(as, BPF_RSH, R0, bits.shift);
	if (bits.width == 32)
		as_insn(as, BPF_ALU | BPF_MOV | BPF_X, R0, R0, 0, 0);
	else
		as_alu(as, BPF_AND, R0, BIT(bits.width) - 1);
	if (bits.high_width)
		as_alu_reg(as, BPF_OR, R0, R1);
}

/* Leaves the number in r0, sign-extended if it is signed. */
static void load(const struct emitter *emitter, const struct operand *operand)
{
	struct assembler *as = emitter->as;
	struct place place = place_of(emitter, operand);
	struct bits bits = operand->bits;
	struct label user = { 0 };

	if (place.kind == PLACE_LEVEL) {
		as_load(as, R1, place.base, place.offset, sizeof(u64));
		as_alu(as, BPF_AND, R1, LEVEL_MASK);
		as_alu(as, BPF_MOV, R0, PERF_RECORD_MISC_USER);
		as_jump_if(as, BPF_JEQ, R1, LEVEL_USER, &user);
		as_alu(as, BPF_MOV, R0, PERF_RECORD_MISC_KERNEL);
		as_label(as, &user);
	} else if (place.kind == PLACE_HELPER) {
		as_call(as, place.helper);
		bits.shift += 8 * place.offset;
		extract(as, bits, sizeof(u64));
	} else {
		as_load(as, R0, place.base, place.offset, place.size);
		extract(as, bits, place.size);
	}
	if (is_signed(operand)) {
		as_alu(as, BPF_LSH, R0, 64 - 8 * place.size);
		as_alu(as, BPF_ARSH, R0, 64 - 8 * place.size);
	}
}

/* Each of these tests r0, and jumps to `to` if its outcome is `when`. This one keeps r0. */
static void test_range(struct assembler *as, const struct operand *operand, struct range range,
		       bool when, struct label *to)
{
	struct range domain = operand_domain(operand);
	u64 sign = is_signed(operand) ? KEY_SIGN : 0;
	u8 at_most = sign ? (when ? BPF_JSLE : BPF_JSGT) : (when ? BPF_JLE : BPF_JGT);
	u8 at_least = sign ? (when ? BPF_JSGE : BPF_JSLT) : (when ? BPF_JGE : BPF_JLT);

	if (range.low == range.high) {
		as_jump_if(as, when ? BPF_JEQ : BPF_JNE, R0, range.low ^ sign, to);
	} else if (range.low == domain.low) {
		as_jump_if(as, at_most, R0, range.high ^ sign, to);
	} else if (range.high == domain.high) {
		as_jump_if(as, at_least, R0, range.low ^ sign, to);
	} else {
		as_alu_reg(as, BPF_MOV, R1, R0);
		as_alu(as, BPF_SUB, R1, range.low ^ sign);
		as_jump_if(as, when ? BPF_JLE : BPF_JGT, R1, range.high - range.low, to);
	}
}

static void test_chain(struct assembler *as, const struct operand *operand,
		       const struct range *ranges, size_t count, bool when, struct label *to)
{
	struct label inside = { 0 };

	for (size_t i = 0; i + 1 < count; i++)
		test_range(as, operand, ranges[i], true, when ? to : &inside);
	test_range(as, operand, ranges[count - 1], when, to);
	as_label(as, &inside);
}

static void test_bitmap(struct assembler *as, const struct cond *cond, bool when, struct label *to)
{
	struct range hull = ranges_hull(&cond->set);
	u64 last = hull.high - hull.low;
	struct label outside = { 0 };

	as_alu(as, BPF_SUB, R0, hull.low ^ (is_signed(&cond->operand) ? KEY_SIGN : 0));
	as_jump_if(as, BPF_JGT, R0, last, when ? &outside : to);
	if (last < 64) {
		as_alu(as, BPF_MOV, R1, cond->set.bitmap[0]);
	} else {
		as_map_value(as, R1, MAP_CONSTANTS,
			     as_constant(as, cond->set.bitmap, (last / 64 + 1) * sizeof(u64)));
		as_alu_reg(as, BPF_MOV, R2, R0);
		as_alu(as, BPF_RSH, R2, 3);
		as_alu_reg(as, BPF_ADD, R1, R2);
		as_load(as, R1, R1, 0, 1);
		as_alu(as, BPF_AND, R0, 7);
	}
	as_alu_reg(as, BPF_RSH, R1, R0);
	as_alu(as, BPF_AND, R1, 1);
	as_jump_if(as, when ? BPF_JNE : BPF_JEQ, R1, 0, to);
	as_label(as, &outside);
}

/* Sets r2 to whether r0 >= r2. If their top bits differ r2's decides, or else the difference's. */
static void at_least_without_jump(struct assembler *as)
{
	as_alu_reg(as, BPF_MOV, R4, R0);
	as_alu_reg(as, BPF_SUB, R4, R2);
	as_alu_reg(as, BPF_MOV, R5, R0);
	as_alu_reg(as, BPF_XOR, R5, R2);
	as_alu_reg(as, BPF_XOR, R2, R4);
	as_alu_reg(as, BPF_AND, R2, R5);
	as_alu_reg(as, BPF_XOR, R2, R4);
	as_alu(as, BPF_RSH, R2, 63);
	as_alu(as, BPF_XOR, R2, 1);
}

/* A binary search with no jumps, since the verifier would walk every path of one that had them. */
static void test_table(struct assembler *as, const struct cond *cond, bool when, struct label *to)
{
	const struct ranges *set = &cond->set;
	int levels = 64 - __builtin_clzll(set->count - 1), row_shift = 4;
	u32 table = as->constants.size;

	for (size_t i = 0; i < BIT(levels); i++) {
		struct range range = set->items[MIN(i, set->count - 1)];

		as_constant(as, (u64[]){ range.low, range.high - range.low }, BIT(row_shift));
	}
	as_alu(as, BPF_XOR, R0, is_signed(&cond->operand) ? KEY_SIGN : 0);
	as_alu(as, BPF_MOV, R3, 0);
	for (int shift = levels + row_shift - 1; shift >= row_shift; shift--) {
		as_map_value(as, R1, MAP_CONSTANTS, table + BIT(shift));
		as_alu_reg(as, BPF_ADD, R1, R3);
		as_load(as, R2, R1, 0, sizeof(u64));
		at_least_without_jump(as);
		as_alu(as, BPF_LSH, R2, shift);
		as_alu_reg(as, BPF_ADD, R3, R2);
	}
	as_map_value(as, R1, MAP_CONSTANTS, table);
	as_alu_reg(as, BPF_ADD, R1, R3);
	as_load(as, R2, R1, 0, sizeof(u64));
	as_alu_reg(as, BPF_SUB, R0, R2);
	as_load(as, R2, R1, sizeof(u64), sizeof(u64));
	as_jump_if_reg(as, when ? BPF_JLE : BPF_JGT, R0, R2, to);
}

static void test_set(struct assembler *as, const struct cond *cond, bool when, struct label *to)
{
	const struct ranges *set = &cond->set;
	AUTO_VEC range_vec gaps = { 0 };

	ranges_add_gaps(set, operand_domain(&cond->operand), &gaps);
	if (gaps.count < set->count && gaps.count <= CHAIN_LIMIT)
		test_chain(as, &cond->operand, gaps.items, gaps.count, !when, to);
	else if (set->count <= CHAIN_LIMIT)
		test_chain(as, &cond->operand, set->items, set->count, when, to);
	else if (set->bitmap)
		test_bitmap(as, cond, when, to);
	else
		test_table(as, cond, when, to);
}

static void test_text(const struct emitter *emitter, const struct cond *cond, bool when,
		      struct label *to)
{
	struct assembler *as = emitter->as;
	struct place place = place_of(emitter, &cond->operand);

	if (place.kind == PLACE_HELPER) {
		place.base = BPF_REG_10;
		place.offset = -EMIT_STACK_SIZE;
		as_alu_reg(as, BPF_MOV, R1, place.base);
		as_alu(as, BPF_ADD, R1, place.offset);
		as_alu(as, BPF_MOV, R2, place.size);
		as_call(as, place.helper);
	}
	emit_match(as, &place, cond, when, to);
}

static void test_leaf(const struct emitter *emitter, const struct cond *cond, bool when,
		      struct label *to)
{
	struct assembler *as = emitter->as;

	when ^= cond->negated;
	if (cond->kind == COND_TEXT && cond->operand.source != COL_CGROUP) {
		test_text(emitter, cond, when, to);
		return;
	}
	load(emitter, &cond->operand);
	if (cond->kind == COND_RANGES) {
		test_set(as, cond, when, to);
	} else if (cond->kind == COND_BITS) {
		as_alu(as, BPF_AND, R0, cond->mask);
		as_jump_if(as, when ? BPF_JNE : BPF_JEQ, R0, 0, to);
	} else {
		as_jump_if(as, when ? BPF_JEQ : BPF_JNE, R0, cgroup_unified_id(cond->pattern), to);
	}
}

static void test(const struct emitter *emitter, const struct cond *cond, bool when,
		 struct label *to)
{
	bool decisive = cond->kind == COND_ANY; /* the outcome of a member that settles a group */
	struct label settled = { 0 };

	if (emit_reach(emitter->places, cond) == REACH_NONE) {
		if (when)
			as_jump(emitter->as, to);
	} else if (!cond_is_group(cond)) {
		test_leaf(emitter, cond, when, to);
	} else if (when == decisive) {
		cond_for_each(member, cond)
			test(emitter, member, when, to);
	} else if (!cond->first) {
		as_jump(emitter->as, to);
	} else {
		cond_for_each(member, cond)
			test(emitter, member, member->next ? decisive : when,
			     member->next ? &settled : to);
		as_label(emitter->as, &settled);
	}
}

void emit_cond(struct assembler *as, const struct places *places, const struct cond *cond,
	       struct label *drop)
{
	test(&(struct emitter){ as, places }, cond, false, drop);
}
