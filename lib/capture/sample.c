#include "lib/capture/sample.h"

#define BRANCH_ENTRY_SIZE 24
/* PERF_SAMPLE_BRANCH_COUNTERS, which is newer than some systems' headers. */
#define BRANCH_COUNTERS BIT(19)

u64 sample_columns(const struct perf_event_attr *attr)
{
	static const struct {
		u64 bits, columns;
	} fields[] = {
		{ PERF_SAMPLE_TIME, BIT(COL_TIME) },
		{ PERF_SAMPLE_CPU, BIT(COL_CPU) },
		{ PERF_SAMPLE_ADDR, BIT(COL_ADDR) | BIT(COL_DATA) },
		{ PERF_SAMPLE_DATA_SRC, BIT(COL_DATA_SRC) },
		{ PERF_SAMPLE_WEIGHT_TYPE, BIT(COL_WEIGHT) },
		{ PERF_SAMPLE_TRANSACTION, BIT(COL_TRANSACTION) },
		{ PERF_SAMPLE_PHYS_ADDR, BIT(COL_PHYS_ADDR) },
		{ PERF_SAMPLE_DATA_PAGE_SIZE, BIT(COL_DATA_PAGE_SIZE) },
		{ PERF_SAMPLE_CODE_PAGE_SIZE, BIT(COL_CODE_PAGE_SIZE) },
		{ PERF_SAMPLE_ID, BIT(COL_ID) },
		{ PERF_SAMPLE_CGROUP, BIT(COL_CGROUP) },
		{ PERF_SAMPLE_RAW, BIT(COL_PAYLOAD) },
	};
	u64 columns = COLUMNS_ALWAYS;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (attr->sample_type & fields[i].bits)
			columns |= fields[i].columns;
	}
	return columns;
}

static u8 words(const struct perf_event_attr *attr, u64 bits)
{
	return __builtin_popcountll(attr->sample_type & bits);
}

struct field_place sample_id_place(const struct perf_event_attr *attr)
{
	const u64 before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const u64 after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;

	if (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
		return (struct field_place){ 1, attr->sample_id_all };
	if (!(attr->sample_type & PERF_SAMPLE_ID))
		return (struct field_place){ 0 };
	return (struct field_place){ 1 + words(attr, before),
				     attr->sample_id_all ? 1 + words(attr, after) : 0 };
}

struct field_place sample_time_place(const struct perf_event_attr *attr)
{
	const u64 before = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
	const u64 after =
		PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;

	if (!(attr->sample_type & PERF_SAMPLE_TIME))
		return (struct field_place){ 0 };
	return (struct field_place){ 1 + words(attr, before),
				     attr->sample_id_all ? 1 + words(attr, after) : 0 };
}

static struct cursor take_read_values(struct cursor *in, u64 format)
{
	const u64 times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	size_t value_words = 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
	const u8 *start = in->at;
	u64 count = format & PERF_FORMAT_GROUP ? cursor_u64(in) : 1;

	cursor_array(in, __builtin_popcountll(format & times), sizeof(u64));
	cursor_array(in, count, value_words * sizeof(u64));
	return cursor_over(start, in->at - start);
}

/* The kernel marks the start of each part. A chain with no mark is all in the sample's mode. */
static void take_chain(struct cursor *in, struct raw_sample *sample)
{
	u64 count = cursor_u64(in);
	const u64 *addrs = cursor_array(in, count, sizeof(u64));
	u64 context = sample->values[COL_MODE] == PERF_RECORD_MISC_USER ? PERF_CONTEXT_USER :
									  PERF_CONTEXT_KERNEL;

	sample->kernel_chain = sample->user_chain = (struct raw_chain){ 0 };
	for (size_t start = 0, end; addrs && start < count; start = end + 1) {
		for (end = start; end < count && addrs[end] < PERF_CONTEXT_MAX;)
			end++;
		if (context == PERF_CONTEXT_KERNEL)
			sample->kernel_chain = (struct raw_chain){ addrs + start, end - start };
		else if (context == PERF_CONTEXT_USER)
			sample->user_chain = (struct raw_chain){ addrs + start, end - start };
		if (end < count)
			context = addrs[end];
	}
}

static void skip_branches(struct cursor *in, u64 branch_type)
{
	u64 count = cursor_u64(in);

	if (branch_type & PERF_SAMPLE_BRANCH_HW_INDEX)
		cursor_u64(in);
	cursor_array(in, count, BRANCH_ENTRY_SIZE);
	if (branch_type & BRANCH_COUNTERS)
		cursor_array(in, count, sizeof(u64));
}

static const u64 *take_regs(struct cursor *in, u64 mask, u64 *abi)
{
	*abi = cursor_u64(in);
	return *abi ? cursor_array(in, __builtin_popcountll(mask), sizeof(u64)) : NULL;
}

static void take_dump(struct cursor *in, struct user_stack *user)
{
	u64 size = cursor_u64(in);

	user->dump = cursor_bytes(in, size);
	user->dump_size = size ? cursor_u64(in) : 0;
	user->dump_size = MIN(user->dump_size, size);
}

/* The fields that follow the call chain. */
static void parse_tail(const struct perf_event_attr *attr, struct cursor *in,
		       struct raw_sample *sample)
{
	u64 type = attr->sample_type, *values = sample->values, intr_abi;

	if (type & PERF_SAMPLE_RAW)
		sample->payload = cursor_slice(in, cursor_u32(in));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(in, attr->branch_sample_type);
	if (type & PERF_SAMPLE_REGS_USER) {
		sample->user = (struct user_stack){ .regs_mask = attr->sample_regs_user };
		sample->user.regs = take_regs(in, attr->sample_regs_user, &sample->user.abi);
	}
	if (type & PERF_SAMPLE_STACK_USER)
		take_dump(in, &sample->user);
	if (type & PERF_SAMPLE_WEIGHT_TYPE)
		values[COL_WEIGHT] = cursor_u64(in);
	if (type & PERF_SAMPLE_DATA_SRC)
		values[COL_DATA_SRC] = cursor_u64(in);
	if (type & PERF_SAMPLE_TRANSACTION)
		values[COL_TRANSACTION] = cursor_u64(in);
	if (type & PERF_SAMPLE_REGS_INTR)
		take_regs(in, attr->sample_regs_intr, &intr_abi);
	if (type & PERF_SAMPLE_PHYS_ADDR)
		values[COL_PHYS_ADDR] = cursor_u64(in);
	if (type & PERF_SAMPLE_CGROUP)
		sample->cgroup_id = cursor_u64(in);
	if (type & PERF_SAMPLE_DATA_PAGE_SIZE)
		values[COL_DATA_PAGE_SIZE] = cursor_u64(in);
	if (type & PERF_SAMPLE_CODE_PAGE_SIZE)
		values[COL_CODE_PAGE_SIZE] = cursor_u64(in);
}

bool sample_parse(const struct perf_event_attr *attr, const struct perf_event_header *record,
		  struct raw_sample *sample)
{
	const u64 head = (PERF_SAMPLE_RAW - 1) | PERF_SAMPLE_IDENTIFIER;
	u64 type = attr->sample_type, *values = sample->values;
	struct cursor in = record_body(record);

	values[COL_MODE] = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (type & PERF_SAMPLE_IDENTIFIER)
		cursor_u64(&in);
	if (type & PERF_SAMPLE_IP)
		sample->ip = cursor_u64(&in);
	if (type & PERF_SAMPLE_TID) {
		sample->pid = (s32)cursor_u32(&in);
		sample->tid = (s32)cursor_u32(&in);
	}
	if (type & PERF_SAMPLE_TIME)
		values[COL_TIME] = cursor_u64(&in);
	if (type & PERF_SAMPLE_ADDR)
		values[COL_ADDR] = cursor_u64(&in);
	if (type & PERF_SAMPLE_ID)
		values[COL_ID] = cursor_u64(&in);
	if (type & PERF_SAMPLE_STREAM_ID)
		cursor_u64(&in);
	if (type & PERF_SAMPLE_CPU)
		values[COL_CPU] = (u32)cursor_u64(&in);
	values[COL_PERIOD] = type & PERF_SAMPLE_PERIOD ? cursor_u64(&in) : attr->sample_period;
	if (type & PERF_SAMPLE_READ)
		sample->read_values = take_read_values(&in, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		take_chain(&in, sample);
	if (type & ~head) {
		struct cursor rest = in;

		parse_tail(attr, &rest, sample);
		return !rest.overrun;
	}
	return !in.overrun;
}

bool sample_parse_wire(const struct wire_sample *wire, struct raw_sample *sample)
{
	struct cursor in = cursor_over(wire, sizeof(wire->head.size) + wire->head.size);

	if (!cursor_bytes(&in, sizeof(*wire)))
		return false;
	*sample = (struct raw_sample){
		.pid = wire->pid,
		.tid = wire->tid,
		.ip = wire->ip,
		.cgroup_id = wire->cgroup_id,
		.values = { [COL_TIME] = wire->head.time_ns,
			    [COL_CPU] = wire->cpu,
			    [COL_PERIOD] = wire->period,
			    [COL_MODE] = wire->mode,
			    [COL_ADDR] = wire->addr,
			    [COL_DATA_SRC] = wire->data_src,
			    [COL_UID] = wire->uid,
			    [COL_GID] = wire->gid },
		.kernel_chain.depth = wire->kernel_depth,
		.user_chain.depth = wire->user_depth,
	};
	sample->payload = cursor_slice(&in, wire->payload_size);
	if (wire->kernel_depth || wire->user_depth)
		cursor_bytes(&in, -wire->payload_size & 7);
	sample->kernel_chain.addrs = cursor_array(&in, wire->kernel_depth, sizeof(u64));
	sample->user_chain.addrs = cursor_array(&in, wire->user_depth, sizeof(u64));
	return !in.overrun;
}
