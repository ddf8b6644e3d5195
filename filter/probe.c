#include "filter/probe.h"

#include "filter/assembler.h"
#include "filter/places.h"

#define NOT_PAYLOAD BIT(63)

enum { WORD = sizeof(u64), PAYLOAD_ON_STACK = -PROBE_MAX_ARGUMENTS * WORD };

static u64 words_of_cond(const struct cond *cond)
{
	u64 words = 0;

	if (!cond_is_group(cond))
		return cond->operand.field ? BIT(MIN(cond->operand.field->offset / WORD, 63U)) :
					     NOT_PAYLOAD;
	cond_for_each(member, cond)
		words |= words_of_cond(member);
	return words;
}

/* A bit for each word of the payload that is tested. */
static u64 words_of_plan(const struct plan *plan)
{
	u64 words = 0;

	vec_for_each(part, &plan->parts)
		words |= words_of_cond(part->cond);
	return words;
}

bool filter_tests_only_payload(const struct filter *filter, const struct event *event)
{
	AUTO_RELEASE(plan) struct plan plan = { 0 };
	AUTO(error) struct error *error = plan_make(filter, event, &plan);
	u64 words = error ? 0 : words_of_plan(&plan);

	return words && !(words & NOT_PAYLOAD);
}

void places_of_probe(struct places *places)
{
	*places = (struct places){
		.of[COL_PAYLOAD] = { PLACE_MEMORY, BPF_REG_10, .offset = PAYLOAD_ON_STACK },
	};
}

static void add_register(struct assembler *as, u8 number, u8 scale)
{
	if (number == PROBE_NO_REGISTER)
		return;
	as_load(as, BPF_REG_1, REG_CONTEXT, number * WORD, WORD);
	if (scale)
		as_alu(as, BPF_LSH, BPF_REG_1, scale);
	as_alu_reg(as, BPF_ADD, BPF_REG_3, BPF_REG_1);
}

static void emit_argument(struct assembler *as, const struct probe_argument *argument, int slot)
{
	u32 unused_bits = 64 - 8 * argument->size;

	as_alu(as, BPF_MOV, BPF_REG_3, argument->offset);
	add_register(as, argument->base, 0);
	add_register(as, argument->index, argument->scale);
	if (argument->flags & ARGUMENT_IN_MEMORY) {
		as_alu_reg(as, BPF_MOV, BPF_REG_1, BPF_REG_10);
		as_alu(as, BPF_ADD, BPF_REG_1, slot);
		as_alu(as, BPF_MOV, BPF_REG_2, argument->size);
		as_call(as, BPF_FUNC_probe_read_user);
		as_load(as, BPF_REG_3, BPF_REG_10, slot, argument->size);
	}
	if (argument->flags & ARGUMENT_HIGH_BYTE)
		as_alu(as, BPF_RSH, BPF_REG_3, 8);
	if (unused_bits) {
		as_alu(as, BPF_LSH, BPF_REG_3, unused_bits);
		as_alu(as, argument->flags & ARGUMENT_SIGNED ? BPF_ARSH : BPF_RSH, BPF_REG_3,
		       unused_bits);
	}
	as_store(as, BPF_REG_10, slot, WORD, BPF_REG_3);
}

void emit_probe_arguments(struct assembler *as, const struct plan *plan,
			  const struct probe_arguments *arguments)
{
	u64 words = words_of_plan(plan);

	for (int i = 0; i < PROBE_MAX_ARGUMENTS; i++)
		if (words & BIT(i))
			emit_argument(as, &arguments->items[i], PAYLOAD_ON_STACK + i * WORD);
}
