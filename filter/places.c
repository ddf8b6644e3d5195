#include "filter/places.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "filter/registers.h"
#include "lib/capture/pid_namespace.h"
#include "lib/capture/wire.h"

/* clang-format off */
#define MEMBER(reg, type, member) \
	PLACE_MEMORY, reg, offsetof(type, member), .size = sizeof(((type *)0)->member)
#define WIRE(member) { MEMBER(REG_SAMPLE, struct wire_sample, member) }
#define CONTEXT(member) MEMBER(REG_CONTEXT, struct bpf_perf_event_data, member)
#define HELPER(name, from, bytes) \
	{ PLACE_HELPER, .offset = (from), .size = (bytes), .helper = BPF_FUNC_##name }
/* clang-format on */

void places_of_wire(struct places *places)
{
	*places = (struct places){
		.of = {
			[COL_TIME] = WIRE(head.time_ns),
			[COL_CPU] = WIRE(cpu),
			[COL_PERIOD] = WIRE(period),
			[COL_MODE] = WIRE(mode),
			[COL_ADDR] = WIRE(addr),
			[COL_DATA_SRC] = WIRE(data_src),
			[COL_CGROUP] = WIRE(cgroup_id),
			[COL_UID] = WIRE(uid),
			[COL_GID] = WIRE(gid),
			[COL_PAYLOAD] = { PLACE_MEMORY, REG_SAMPLE,
					  .offset = sizeof(struct wire_sample) },
			[SOURCE_IP] = WIRE(ip),
			[SOURCE_PID] = WIRE(pid),
			[SOURCE_TID] = WIRE(tid),
			[SOURCE_COMM] = WIRE(comm),
		},
	};
}

void places_of_context(struct places *places)
{
	*places = (struct places){
		.of = {
			[COL_CPU] = HELPER(get_smp_processor_id, 0, 8),
			[COL_PERIOD] = { CONTEXT(sample_period) },
			[COL_MODE] = { PLACE_LEVEL, REG_CONTEXT,
				       .offset = offsetof(struct bpf_perf_event_data, CONTEXT_LEVEL) },
			/* Linux 6.1 and 6.2 set it only when it is not 0. */
			[COL_ADDR] = { CONTEXT(addr), .garbage_for_zero = true },
			[COL_CGROUP] = HELPER(get_current_cgroup_id, 0, 8),
			[COL_UID] = HELPER(get_current_uid_gid, 0, 4),
			[COL_GID] = HELPER(get_current_uid_gid, 4, 4),
			[SOURCE_IP] = { CONTEXT(CONTEXT_IP) },
			[SOURCE_COMM] = HELPER(get_current_comm, 0, 16),
		},
	};
	/* The helper for other namespaces fails for a task in a nested one. */
	if (in_initial_pid_namespace()) {
		places->of[SOURCE_TID] = (struct place)HELPER(get_current_pid_tgid, 0, 4);
		places->of[SOURCE_PID] = (struct place)HELPER(get_current_pid_tgid, 4, 4);
	}
}

static const struct data_member {
	const char *name;
	u32 offset, size; /* within it */
} data_members[SOURCES] = {
	[COL_TIME] = { "time", 0, 8 },
	[COL_ADDR] = { "addr", 0, 8 },
	[COL_DATA_SRC] = { "data_src", 0, 8 },
	[COL_WEIGHT] = { "weight", 0, 8 },
	[COL_TRANSACTION] = { "txn", 0, 8 },
	[COL_PHYS_ADDR] = { "phys_addr", 0, 8 },
	[COL_DATA_PAGE_SIZE] = { "data_page_size", 0, 8 },
	[COL_CODE_PAGE_SIZE] = { "code_page_size", 0, 8 },
	[COL_ID] = { "id", 0, 8 },
	[SOURCE_PID] = { "tid_entry", 0, 4 },
	[SOURCE_TID] = { "tid_entry", 4, 4 },
};

/* In bytes, or -1. */
static int member_offset(const struct btf *btf, int type_id, const char *name)
{
	const struct btf_type *type = type_id > 0 ? btf__type_by_id(btf, type_id) : NULL;

	for (u32 i = 0; type && i < btf_vlen(type); i++) {
		if (strcmp(btf__name_by_offset(btf, btf_members(type)[i].name_off), name) == 0)
			return btf_member_bit_offset(type, i) / 8;
	}
	return -1;
}

void places_add_sample_data(struct places *places)
{
	/* A kernel without BTF is no cause for libbpf's warning. */
	libbpf_print_fn_t print = libbpf_set_print(NULL);
	struct btf *btf = btf__parse_raw("/sys/kernel/btf/vmlinux");

	libbpf_set_print(print);
	if (!btf)
		return;

	int cast = btf__find_by_name_kind(btf, "bpf_cast_to_kern_ctx", BTF_KIND_FUNC);
	int data = btf__find_by_name_kind(btf, "perf_sample_data", BTF_KIND_STRUCT);
	int context = btf__find_by_name_kind(btf, "bpf_perf_event_data_kern", BTF_KIND_STRUCT);
	int data_offset = member_offset(btf, context, "data");

	/* dyn_size came with the change that fills the sample before the program runs. */
	if (cast > 0 && data_offset >= 0 && member_offset(btf, data, "dyn_size") >= 0) {
		places->cast_kfunc = cast;
		places->data_offset = data_offset;
	}
	for (int source = 0; places->cast_kfunc && source < SOURCES; source++) {
		const struct data_member *member = &data_members[source];
		int offset = member->name ? member_offset(btf, data, member->name) : -1;

		if (offset >= 0)
			places->of[source] =
				(struct place){ PLACE_MEMORY, REG_SAMPLE, offset + member->offset,
						.size = member->size };
	}
	btf__free(btf);
}

bool place_serves(const struct place *place, const struct cond *leaf)
{
	bool keeps_zero = leaf->kind == COND_RANGES ? !leaf->set.items[0].low : leaf->negated;

	return place->kind != PLACE_NONE && !(place->garbage_for_zero && keeps_zero);
}

bool places_lack(const struct places *places, const struct cond *cond)
{
	int source = cond->operand.source;

	cond_for_each(member, cond) {
		if (places_lack(places, member))
			return true;
	}
	return !cond_is_group(cond) && data_members[source].name &&
	       !place_serves(&places->of[source], cond);
}
