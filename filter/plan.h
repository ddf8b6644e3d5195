/*
 * What a filter means for one event: a tree of a few kinds of test, with names, units and fields
 * resolved and every '!' moved into the leaves. The evaluator and both emitters run plans, so
 * whatever they cannot test they may take to hold, and still keep a superset.
 */
#pragma once

#include "filter/ranges.h"
#include "filter/syntax.h"
#include "filter/terms.h"

/* Signed and floating-point fields are compared as keys: unsigned numbers in the same order. */
#define KEY_SIGN BIT(63)

struct operand {
	int source; /* an enum source; COL_PAYLOAD for a field */
	struct bits bits;
	const struct field *field;
};

enum cond_kind {
	COND_ALL, /* true when it has no members */
	COND_ANY, /* false when it has none */
	COND_RANGES, /* the operand's key is in the set, which is neither empty nor full */
	COND_BITS, /* the operand has a bit of the mask */
	COND_TEXT, /* the operand matches the pattern */
	COND_SYMBOL, /* the frame at SOURCE_IP or COL_DATA, or any of COL_STACK, matches it */
	COND_OBJECT,
	COND_KERNEL, /* the pattern is a test that only the kernel's tracepoint filter can make */
};

struct cond {
	enum cond_kind kind;
	bool negated; /* only from COND_BITS on */
	bool glob;
	struct operand operand;
	struct ranges set;
	u64 mask;
	const char *pattern;
	const struct value *value; /* that the pattern came from */
	struct cond *first, *next; /* members, and the next of its parent's */
};

/* A sample is kept when every part holds. */
struct part {
	struct cond *cond;
	const char *text;
};

/* A zeroed plan is empty. It points into its filter and to its event's fields. */
struct plan {
	VEC(struct part) parts;
	struct arena arena;
};

struct error *plan_make(const struct filter *filter, const struct event *event, struct plan *plan)
	MUST_USE;
void plan_release(struct plan *plan);

/* `member` is each member of a COND_ALL or COND_ANY in turn. */
#define cond_for_each(member, group) \
	for (const struct cond *member = (group)->first; member; member = member->next)

static inline bool cond_is_group(const struct cond *cond)
{
	return cond->kind <= COND_ANY;
}

bool cond_contains(const struct cond *cond, enum cond_kind kind);
/* For COND_TEXT, COND_SYMBOL and COND_OBJECT, before any negation. */
bool cond_matches(const struct cond *cond, const char *text);

/* The keys that an operand can have. */
struct range operand_domain(const struct operand *operand);
/* The key of what field_number() gives. */
u64 field_key(const struct field *field, u64 number);

/* How much of a condition the kernel runs. */
enum reach { REACH_NONE, REACH_SUPERSET, REACH_EXACT };

/* From what `judge` says of each leaf. */
enum reach cond_reach(const struct cond *cond,
		      enum reach (*judge)(const struct cond *leaf, const void *context),
		      const void *context);
/* Appends a line that says where the part runs, and unless it is exact, why. */
void part_describe(const struct part *part, enum reach reach, const char *why, const char *indent,
		   struct buf *out);

/* For the checker, which makes the leaves. */
struct cond *cond_new(struct arena *arena, struct cond cond);
/* A constant if the set is empty or full. */
struct cond *cond_ranges(struct arena *arena, const struct operand *operand, range_vec *any);
/* Whether both are small sets of one operand. */
bool cond_can_join(const struct cond *a, const struct cond *b);
/* Groups a list that is linked by `next`, joining the sets of one operand. */
struct cond *cond_group(struct arena *arena, enum cond_kind kind, struct cond *members);
struct cond *cond_negate(struct arena *arena, struct cond *cond);
