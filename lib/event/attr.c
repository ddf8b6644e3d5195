/* What is done to a whole perf_event_attr. */
#include <time.h>

#include "lib/base/buf.h"
#include "lib/event/event.h"

void event_attr_prepare_for_bpf(struct perf_event_attr *attr)
{
	/* The hardware cannot stamp a batch with a clock other than its own. */
	if (attr->precise_ip && !attr->freq) {
		attr->sample_type |= PERF_SAMPLE_TIME;
		if (!attr->use_clockid)
			attr->clockid = CLOCK_MONOTONIC;
		attr->use_clockid = 1;
	}
}

static const char *const sample_bits[] = {
	"IP",
	"TID",
	"TIME",
	"ADDR",
	"READ",
	"CALLCHAIN",
	"ID",
	"CPU",
	"PERIOD",
	"STREAM_ID",
	"RAW",
	"BRANCH_STACK",
	"REGS_USER",
	"STACK_USER",
	"WEIGHT",
	"DATA_SRC",
	"IDENTIFIER",
	"TRANSACTION",
	"REGS_INTR",
	"PHYS_ADDR",
	"AUX",
	"CGROUP",
	"DATA_PAGE_SIZE",
	"CODE_PAGE_SIZE",
	"WEIGHT_STRUCT",
	NULL,
};

static const char *const read_bits[] = {
	"TOTAL_TIME_ENABLED", "TOTAL_TIME_RUNNING", "ID", "GROUP", "LOST", NULL,
};

struct attr_row {
	const char *name;
	u64 value;
	bool hex;
	const char *const *bits;
};

static void describe_row(const struct attr_row *row, struct buf *out)
{
	const char *separator = "";

	buf_printf(out, "  %-26s", row->name);
	if (!row->bits)
		buf_printf(out, row->hex ? "%#llx" : "%llu", row->value);
	for (int bit = 0; row->bits && row->bits[bit]; bit++) {
		if (row->value & BIT(bit)) {
			buf_printf(out, "%s%s", separator, row->bits[bit]);
			separator = "|";
		}
	}
	buf_char(out, '\n');
}

#define NUMBER(member)                                 \
	{                                              \
		.name = #member, .value = attr->member \
	}
#define HEX(member)                                                 \
	{                                                           \
		.name = #member, .value = attr->member, .hex = true \
	}
#define BITS(member, names)                                           \
	{                                                             \
		.name = #member, .value = attr->member, .bits = names \
	}

void event_attr_describe(const struct perf_event_attr *attr, struct buf *out)
{
	bool breakpoint = attr->type == PERF_TYPE_BREAKPOINT;
	const struct attr_row rows[] = {
		NUMBER(type),
		HEX(config),
		{ .name = breakpoint ? "bp_addr" : "config1", .value = attr->config1, .hex = true },
		{ .name = breakpoint ? "bp_len" : "config2", .value = attr->config2, .hex = true },
		NUMBER(bp_type),
		{ .name = attr->freq ? "sample_freq" : "sample_period",
		  .value = attr->sample_period },
		BITS(sample_type, sample_bits),
		BITS(read_format, read_bits),
		NUMBER(disabled),
		NUMBER(inherit),
		NUMBER(pinned),
		NUMBER(exclusive),
		NUMBER(exclude_user),
		NUMBER(exclude_kernel),
		NUMBER(exclude_hv),
		NUMBER(exclude_idle),
		NUMBER(exclude_host),
		NUMBER(exclude_guest),
		NUMBER(exclude_callchain_kernel),
		NUMBER(exclude_callchain_user),
		NUMBER(freq),
		NUMBER(enable_on_exec),
		NUMBER(precise_ip),
		NUMBER(sample_id_all),
		NUMBER(use_clockid),
		NUMBER(clockid),
		HEX(sample_regs_user),
		NUMBER(sample_stack_user),
		NUMBER(sample_max_stack),
	};
	/* In the first two, 0 is a value like any other. */
	enum { ALWAYS_SHOWN = 2 };

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		if (rows[i].value || i < ALWAYS_SHOWN)
			describe_row(&rows[i], out);
}
