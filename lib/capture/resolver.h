/* The decoder's second half: takes records in time order, and fills batches for the sink. */
#pragma once

#include "lib/capture/backlog.h"
#include "lib/capture/decoder.h"
#include "lib/capture/sideband.h"
#include "lib/capture/snapshots.h"

struct stream_state {
	struct stream stream;
	struct field_place time_place;
	/*
	 * Parsing sets the same fields every time, so the others stay zero without being cleared.
	 */
	struct raw_sample sample;
	u64 lost_records, lost_samples; /* a perf.data may tell of one loss in both ways */
	u64 duplicates;
};

/* What a kernel id stands for. Source 0 is for records that belong to no stream. */
struct source_id {
	u64 id;
	u32 stream;
	int cpu; /* for samples that do not say; or -1 */
};

struct resolver {
	struct recording *recording;
	struct sink *sink;
	bool deduplicate;
	VEC(struct stream_state) streams;
	VEC(struct source_id) sources;
	struct u32_map source_by_id;
	struct interner interner;
	struct sideband sideband;
	struct stack_builder stacks;
	struct snapshots *snapshots;
	struct backlog backlog; /* the records of its samples must stay */
	struct u64_map creds; /* by CPU */
	struct u64_map throttled_since, last_values; /* by the kernel's id */
	struct batch batch;
	u8 columns[COLUMNS]; /* those that the batch gets */
	size_t column_count, known_events;
	u64 segment_samples;
};

void resolver_init(struct resolver *resolver, struct recording *recording, struct sink *sink,
		   const struct decoder_options *options);
void resolver_release(struct resolver *resolver);
/* Starts loading what resolver_take() will need for a record a little further on. */
void resolver_prefetch(struct resolver *resolver, const struct perf_event_header *record,
		       u32 source);
struct error *resolver_take(struct resolver *resolver, const struct perf_event_header *record,
			    u32 source, u64 time_ns) MUST_USE;
struct error *resolver_take_wire(struct resolver *resolver, const struct wire_head *record)
	MUST_USE;
/* Empties the backlog into the batch. */
struct error *resolver_catch_up(struct resolver *resolver) MUST_USE;
struct error *resolver_flush(struct resolver *resolver) MUST_USE;
/* Flushes, and restarts the tables. */
struct error *resolver_end_segment(struct resolver *resolver) MUST_USE;
