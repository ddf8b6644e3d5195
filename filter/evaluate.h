/*
 * Runs conditions over the columns of a batch. A pattern is matched once for each distinct thread,
 * symbol, object or stack node, and plans of one filter for several events share the answers.
 */
#pragma once

#include "filter/plan.h"
#include "lib/symbol/symbolizer.h"

/* What has become of one pattern. */
struct memo {
	const struct cond *cond;
	VEC(u8) by_id; /* of a thread, string, symbol or object */
	VEC(u8) by_node;
	bool tried, matched;
};

/* A zeroed evaluator is ready. The conditions that it is given must outlive it. */
struct evaluator {
	struct symbolizer *symbolizer; /* optional: names frames that the recorder could not */
	VEC(struct memo) memos;
	struct u32_map memo_of_value;
	struct buf text;
	u32_vec path;
};

/*
 * Clears verdicts[row], which starts as 1, for each of these rows that the plan drops, and returns
 * how many it keeps. The plan has no COND_KERNEL.
 */
size_t evaluate(struct evaluator *evaluator, const struct plan *plan, const struct batch *batch,
		const u32 *rows, size_t count, u8 *verdicts);
/* The ids of the tables are about to be reused. */
void evaluator_end_segment(struct evaluator *evaluator);
void evaluator_release(struct evaluator *evaluator);
