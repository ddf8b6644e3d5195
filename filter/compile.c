#include "filter/compile.h"

#include <bpf/bpf.h>

#include "filter/probe.h"
#include "lib/capture/target.h"
#include "lib/capture/wire.h"

u32 drop_counter_count(void)
{
	u32 count = 1, cpus = cpus_possible();

	while (count < cpus)
		count *= 2;
	return count;
}

bool hook_wants_creds(const struct filter_hook *hook)
{
	return hook->type == BPF_PROG_TYPE_PERF_EVENT && hook->creds_map_fd > 0 &&
	       hook->event->columns & (BIT(COL_UID) | BIT(COL_GID));
}

void find_places(const struct plan *plan, const struct filter_hook *hook, struct places *places)
{
	bool lacking = hook_wants_creds(hook);

	if (hook->type != BPF_PROG_TYPE_PERF_EVENT) {
		(hook->arguments ? places_of_probe : places_of_wire)(places);
		return;
	}
	places_of_context(places);
	vec_for_each(part, &plan->parts)
		lacking |= places_lack(places, part->cond);
	if (lacking)
		places_add_sample_data(places);
}

static void stack_address(struct assembler *as, u8 dst, int offset)
{
	as_alu_reg(as, BPF_MOV, dst, BPF_REG_10);
	as_alu(as, BPF_ADD, dst, offset);
}

static void find_wire_sample(struct assembler *as, int map_fd, struct label *missing)
{
	struct bpf_map_info map = { 0 };
	u32 size = sizeof(map);

	if (map_fd > 0 && bpf_obj_get_info_by_fd(map_fd, &map, &size) == 0 &&
	    map.type == BPF_MAP_TYPE_TASK_STORAGE) {
		as_call(as, BPF_FUNC_get_current_task_btf);
		as_alu_reg(as, BPF_MOV, BPF_REG_2, BPF_REG_0);
		as_map(as, BPF_REG_1, MAP_SAMPLE);
		as_alu(as, BPF_MOV, BPF_REG_3, 0);
		as_alu(as, BPF_MOV, BPF_REG_4, 0);
		as_call(as, BPF_FUNC_task_storage_get);
	} else {
		as_alu(as, BPF_MOV, BPF_REG_1, 0);
		as_store(as, BPF_REG_10, -4, sizeof(u32), BPF_REG_1);
		as_map(as, BPF_REG_1, MAP_SAMPLE);
		stack_address(as, BPF_REG_2, -4);
		as_call(as, BPF_FUNC_map_lookup_elem);
	}
	as_jump_if(as, BPF_JEQ, BPF_REG_0, 0, missing);
	as_alu_reg(as, BPF_MOV, REG_SAMPLE, BPF_REG_0);
}

/* Sent with every kept sample: events share the CPU's state in the decoder, and rings overflow. */
static void send_creds(struct assembler *as, const struct places *places)
{
	const struct place *time = &places->of[COL_TIME];
	int record = -(int)sizeof(struct wire_creds);

#define AT(member) (record + (int)offsetof(struct wire_creds, member))
	/* A kernel that has not yet taken the sample's time takes it after this. */
	if (time->kind == PLACE_MEMORY)
		as_load(as, BPF_REG_0, time->base, time->offset, time->size);
	else
		as_call(as, BPF_FUNC_ktime_get_ns);
	as_alu(as, BPF_SUB, BPF_REG_0, 1);
	as_store(as, BPF_REG_10, AT(head.time_ns), sizeof(u64), BPF_REG_0);
	as_alu(as, BPF_MOV, BPF_REG_0, WIRE_CREDS);
	as_store(as, BPF_REG_10, AT(head.kind), sizeof(u32), BPF_REG_0);
	/* These two also cover the gid and the padding. */
	as_call(as, BPF_FUNC_get_current_uid_gid);
	as_store(as, BPF_REG_10, AT(uid), sizeof(u64), BPF_REG_0);
	as_call(as, BPF_FUNC_get_smp_processor_id);
	as_store(as, BPF_REG_10, AT(cpu), sizeof(u64), BPF_REG_0);

	as_alu_reg(as, BPF_MOV, BPF_REG_1, REG_CONTEXT);
	as_map(as, BPF_REG_2, MAP_CREDS);
	as_alu(as, BPF_MOV, BPF_REG_3, BPF_F_CURRENT_CPU);
	stack_address(as, BPF_REG_4, AT(head.kind));
	as_alu(as, BPF_MOV, BPF_REG_5, -AT(head.kind));
	as_call(as, BPF_FUNC_perf_event_output);
#undef AT
}

static void count_drop(struct assembler *as, enum bpf_prog_type type)
{
	as_call(as, BPF_FUNC_get_smp_processor_id);
	as_alu(as, BPF_AND, BPF_REG_0, drop_counter_count() - 1);
	as_alu(as, BPF_LSH, BPF_REG_0, DROP_STRIDE_SHIFT);
	as_map_value(as, BPF_REG_1, MAP_DROPS, 0);
	as_alu_reg(as, BPF_ADD, BPF_REG_1, BPF_REG_0);
	/* A CPU runs one perf-event program at a time. Other kinds can be preempted. */
	if (type == BPF_PROG_TYPE_PERF_EVENT) {
		as_load(as, BPF_REG_0, BPF_REG_1, 0, sizeof(u64));
		as_alu(as, BPF_ADD, BPF_REG_0, 1);
		as_store(as, BPF_REG_1, 0, sizeof(u64), BPF_REG_0);
	} else {
		as_alu(as, BPF_MOV, BPF_REG_0, 1);
		as_insn(as, BPF_STX | BPF_ATOMIC | BPF_DW, BPF_REG_1, BPF_REG_0, 0, BPF_ADD);
	}
}

void compile(const struct plan *plan, const struct filter_hook *hook, const struct places *places,
	     struct assembler *as)
{
	struct label keep = { 0 }, drop = { 0 };

	as_alu_reg(as, BPF_MOV, REG_CONTEXT, BPF_REG_1);
	if (hook->arguments) {
		emit_probe_arguments(as, plan, hook->arguments);
	} else if (hook->type != BPF_PROG_TYPE_PERF_EVENT) {
		find_wire_sample(as, hook->sample_map_fd, &keep);
	} else if (places->cast_kfunc) {
		as_insn(as, BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, places->cast_kfunc);
		as_load(as, REG_SAMPLE, BPF_REG_0, places->data_offset, sizeof(u64));
	}
	vec_for_each(part, &plan->parts)
		emit_cond(as, places, part->cond, &drop);

	as_label(as, &keep);
	if (hook_wants_creds(hook))
		send_creds(as, places);
	if (hook->next_fd > 0) {
		as_alu_reg(as, BPF_MOV, BPF_REG_1, REG_CONTEXT);
		as_map(as, BPF_REG_2, MAP_NEXT);
		as_alu(as, BPF_MOV, BPF_REG_3, 0);
		as_call(as, BPF_FUNC_tail_call);
	}
	as_return(as, 1);

	as_label(as, &drop);
	count_drop(as, hook->type);
	as_return(as, 0);
}

void describe_plan(const struct plan *plan, const struct places *places, const char *indent,
		   struct buf *out)
{
	vec_for_each(part, &plan->parts)
		part_describe(part, emit_reach(places, part->cond),
			      emit_obstacle(places, part->cond), indent, out);
}
