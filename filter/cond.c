/* Builds conditions in their simplest form, and answers questions about them. */
#include <fnmatch.h>

#include "filter/plan.h"

/* Joining copies both sets, so a large one would be copied once for each of its neighbours. */
enum { JOIN_LIMIT = 64 };

u64 field_key(const struct field *field, u64 number)
{
	if (field->kind == FIELD_DOUBLE)
		return number > KEY_SIGN ? ~number : number | KEY_SIGN;
	return field->kind == FIELD_SIGNED ? number ^ KEY_SIGN : number;
}

struct range operand_domain(const struct operand *operand)
{
	const struct field *field = operand->field;

	if (!field || field->size >= sizeof(u64) || !field->size)
		return (struct range){ 0, bits_max(operand->bits) };

	u64 half = BIT(8 * field->size - 1);

	if (field->kind == FIELD_SIGNED)
		return (struct range){ KEY_SIGN - half, KEY_SIGN + half - 1 };
	return (struct range){ 0, 2 * half - 1 };
}

struct cond *cond_new(struct arena *arena, struct cond cond)
{
	return memcpy(arena_alloc(arena, sizeof(cond)), &cond, sizeof(cond));
}

struct cond *cond_ranges(struct arena *arena, const struct operand *operand, range_vec *any)
{
	struct range domain = operand_domain(operand);
	struct ranges set = ranges_make(arena, any, domain);

	if (!set.count)
		return cond_new(arena, (struct cond){ .kind = COND_ANY });
	if (set.items[0].low == domain.low && set.items[0].high == domain.high)
		return cond_new(arena, (struct cond){ .kind = COND_ALL });
	return cond_new(arena, (struct cond){ COND_RANGES, .operand = *operand, .set = set });
}

struct cond *cond_negate(struct arena *arena, struct cond *cond)
{
	if (cond->kind == COND_RANGES) {
		AUTO_VEC range_vec gaps = { 0 };

		ranges_add_gaps(&cond->set, operand_domain(&cond->operand), &gaps);
		return cond_ranges(arena, &cond->operand, &gaps);
	}
	if (!cond_is_group(cond)) {
		cond->negated = !cond->negated;
		return cond;
	}
	cond->kind = cond->kind == COND_ALL ? COND_ANY : COND_ALL;
	for (struct cond **link = &cond->first; *link; link = &(*link)->next) {
		struct cond *next = (*link)->next;

		*link = cond_negate(arena, *link);
		(*link)->next = next;
	}
	return cond;
}

bool cond_can_join(const struct cond *a, const struct cond *b)
{
	return a->kind == COND_RANGES && b->kind == COND_RANGES &&
	       MAX(a->set.count, b->set.count) <= JOIN_LIMIT &&
	       a->operand.source == b->operand.source && a->operand.field == b->operand.field &&
	       map_equal_structs(a->operand.bits, b->operand.bits);
}

/* Takes the sets of the same operand out of the list that follows `first`, and joins them to it. */
static struct cond *join_sets(struct arena *arena, enum cond_kind kind, struct cond *first)
{
	AUTO_VEC range_vec any = { 0 };
	struct range domain = operand_domain(&first->operand);
	struct cond *same = NULL;

	for (struct cond **link = &first->next; *link;) {
		struct cond *other = *link;

		if (cond_can_join(first, other)) {
			*link = other->next;
			other->next = same;
			same = other;
		} else {
			link = &other->next;
		}
	}
	if (!same)
		return first;

	struct cond *rest = first->next;

	/* An intersection is what no gap covers. */
	first->next = same;
	for (const struct cond *cond = first; cond; cond = cond->next) {
		if (kind == COND_ALL)
			ranges_add_gaps(&cond->set, domain, &any);
		for (size_t i = 0; kind == COND_ANY && i < cond->set.count; i++)
			vec_push(&any, cond->set.items[i]);
	}

	struct cond *joined = cond_ranges(arena, &first->operand, &any);

	joined = kind == COND_ALL ? cond_negate(arena, joined) : joined;
	joined->next = rest;
	return joined;
}

struct cond *cond_group(struct arena *arena, enum cond_kind kind, struct cond *members)
{
	for (struct cond **link = &members; *link;) {
		struct cond *member = *link = join_sets(arena, kind, *link);

		if (!cond_is_group(member) || member->first)
			link = &member->next;
		else if (member->kind == kind)
			*link = member->next;
		else
			return cond_new(arena, (struct cond){ .kind = member->kind });
	}
	if (members && !members->next)
		return members;
	return cond_new(arena, (struct cond){ kind, .first = members });
}

bool cond_contains(const struct cond *cond, enum cond_kind kind)
{
	cond_for_each(member, cond) {
		if (cond_contains(member, kind))
			return true;
	}
	return cond->kind == kind;
}

bool cond_matches(const struct cond *cond, const char *text)
{
	/* Such names as "operator[]" and "[vdso]" are not meant as patterns. */
	bool literal = !cond->glob || cond->kind != COND_TEXT;

	return (literal && strcmp(cond->pattern, text) == 0) ||
	       (cond->glob && fnmatch(cond->pattern, text, 0) == 0);
}

enum reach cond_reach(const struct cond *cond,
		      enum reach (*judge)(const struct cond *leaf, const void *context),
		      const void *context)
{
	enum reach least = REACH_EXACT, most = REACH_NONE;

	if (!cond_is_group(cond))
		return judge(cond, context);
	cond_for_each(member, cond) {
		enum reach reach = cond_reach(member, judge, context);

		least = MIN(least, reach);
		most = MAX(most, reach);
	}
	return least == REACH_NONE && most != REACH_NONE && cond->kind == COND_ALL ?
		       REACH_SUPERSET :
		       least;
}
