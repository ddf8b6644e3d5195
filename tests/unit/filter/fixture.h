/* A recording of one event whose samples the tests make up, and the stage's verdicts on them. */
#pragma once

#include "tests/unit/unit.h"

#include <linux/perf_event.h>

#include "filter/stage.h"

/* Verdicts are masks of BIT(sample), so there are at most this many. */
enum { MAX_SAMPLES = 64 };

struct fixture {
	struct recording recording;
	struct tables tables;
	struct batch batch;
};

static inline void fixture_init(struct fixture *fixture, struct event event)
{
	*fixture = (struct fixture){ 0 };
	event.name = event.name ?: "test";
	event.columns = event.columns ?: COLUMNS_ALL;
	tables_init(&fixture->tables);
	recording_add_event(&fixture->recording, &event);
	fixture->batch.recording = &fixture->recording;
	fixture->batch.tables = &fixture->tables;
	batch_add_columns(&fixture->batch, COLUMNS_ALL);
}

static inline void fixture_release(struct fixture *fixture)
{
	batch_release(&fixture->batch);
	tables_release(&fixture->tables);
	recording_release(&fixture->recording);
}

static inline struct event *fixture_event(const struct fixture *fixture)
{
	return fixture->recording.events.items;
}

static inline u32 fixture_thread(struct fixture *fixture, s32 pid, s32 tid, const char *comm)
{
	return vec_push(
		&fixture->tables.threads,
		(struct thread){ pid, tid, strings_intern(&fixture->tables.strings, comm), 0 });
}

/* Returns the node of a new frame that `parent` calls. */
static inline u32 fixture_call(struct fixture *fixture, u32 parent, struct frame frame)
{
	return vec_push(&fixture->tables.nodes,
			(struct node){ parent, vec_push(&fixture->tables.frames, frame) });
}

static inline struct error *accept_batch(UNUSED struct sink *sink, UNUSED struct batch *batch)
{
	return NULL;
}

/* Sends a copy of the batch through a stage. The test's samples do not use COL_ID. */
static inline struct error *fixture_apply(struct fixture *fixture, const struct filter *filter,
					  u64 *verdicts)
{
	struct sink end = { .batch = accept_batch };
	AUTO(filter_stage) struct filter_stage *stage = filter_stage_new(&end);
	struct batch copy = fixture->batch;
	u64 columns[COLUMNS][MAX_SAMPLES];

	for (int column = 0; column < COLUMNS; column++)
		copy.columns[column] =
			memcpy(columns[column], copy.columns[column], sizeof(columns[column]));
	for (size_t i = 0; i < copy.count; i++)
		columns[COL_ID][i] = i;
	filter_stage_add(stage, FILTER_EVERY_EVENT, filter);

	struct sink *sink = filter_stage_sink(stage);

	TRY(sink_begin(sink, &fixture->recording));
	TRY(sink->batch(sink, &copy));
	*verdicts = 0;
	for (size_t i = 0; i < copy.count; i++)
		*verdicts |= BIT(columns[COL_ID][i]);
	return NULL;
}

static inline struct error *fixture_try(struct fixture *fixture, const char *text, u64 *verdicts)
{
	AUTO(filter) struct filter *filter = NULL;

	TRY(filter_parse(text, &filter));
	return fixture_apply(fixture, filter, verdicts);
}

static inline u64 fixture_verdicts(struct fixture *fixture, const char *text)
{
	u64 verdicts = 0;

	assert_ok(fixture_try(fixture, text, &verdicts));
	return verdicts;
}
