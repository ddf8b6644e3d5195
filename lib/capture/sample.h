/* One sample as the kernel wrote it, taken apart but not yet resolved. Points into its record. */
#pragma once

#include <linux/perf_event.h>

#include "lib/base/cursor.h"
#include "lib/capture/wire.h"
#include "lib/model/batch.h"
#include "lib/unwind/unwind.h"

/* Addresses, leaf first. */
struct raw_chain {
	const u64 *addrs;
	size_t depth;
};

struct raw_sample {
	s32 pid, tid;
	u64 ip, cgroup_id;
	/* The columns that need no resolving: time, cpu, period, mode, addr, data_src and so on. */
	u64 values[COLUMNS];
	struct cursor payload;
	struct cursor read_values; /* PERF_SAMPLE_READ */
	struct raw_chain kernel_chain, user_chain;
	struct user_stack user;
};

/* The columns that samples with this attribute have. */
u64 sample_columns(const struct perf_event_attr *attr);
/* Sets the fields that the attribute has and no others. False if the record is too short. */
bool sample_parse(const struct perf_event_attr *attr, const struct perf_event_header *record,
		  struct raw_sample *sample);
bool sample_parse_wire(const struct wire_sample *wire, struct raw_sample *sample);

/*
 * Where a record keeps a field, in 8-byte words after its header or before its end; 0 if nowhere.
 */
struct field_place {
	u8 in_sample, from_end;
};

struct field_place sample_id_place(const struct perf_event_attr *attr);
struct field_place sample_time_place(const struct perf_event_attr *attr);

/* The field's value, or `absent`. */
static inline u64 record_field(const struct perf_event_header *record, struct field_place place,
			       u64 absent)
{
	size_t words = record->size / sizeof(u64);
	size_t at = record->type == PERF_RECORD_SAMPLE ? place.in_sample : words - place.from_end;
	u64 value = absent;

	if (at && at < words)
		memcpy(&value, (const char *)record + at * sizeof(u64), sizeof(value));
	return value;
}

static inline struct cursor record_body(const struct perf_event_header *record)
{
	return cursor_over(record + 1, record->size - sizeof(*record));
}
