#include "filter/plan.h"

#include "filter/check.h"
#include "lib/base/text.h"

enum { PART_TEXT_LIMIT = 200 };

/* Negates at the leaves, so that a set is turned over once however deep it lies. */
static struct error *lower(struct checker *checker, const struct expr *expr, bool negated,
			   struct cond **out)
{
	struct cond *members = NULL, **end = &members;

	if (expr->kind == EXPR_NOT)
		return lower(checker, expr->first, !negated, out);
	if (expr->kind == EXPR_TEST) {
		TRY(check_test(checker, expr, out));
		*out = negated ? cond_negate(checker->arena, *out) : *out;
		return NULL;
	}
	for (const struct expr *operand = expr->first; operand; operand = operand->next) {
		TRY(lower(checker, operand, negated, end));
		end = &(*end)->next;
	}
	*out = cond_group(checker->arena, (expr->kind == EXPR_AND) != negated ? COND_ALL : COND_ANY,
			  members);
	return NULL;
}

static void add_part(struct plan *plan, const struct expr *expr, struct cond *cond)
{
	AUTO_RELEASE(buf) struct buf text = { 0 };
	struct part *part = NULL;

	vec_for_each(earlier, &plan->parts) {
		if (cond_can_join(earlier->cond, cond))
			part = earlier;
	}
	if (part) {
		buf_printf(&text, "%s, ", part->text);
		part->cond->next = cond;
		part->cond = cond_group(&plan->arena, COND_ALL, part->cond);
	} else {
		vec_push(&plan->parts, (struct part){ .cond = cond });
		part = &vec_last(&plan->parts);
	}
	syntax_print(expr, &text);
	if (text.size > PART_TEXT_LIMIT) {
		text.size = PART_TEXT_LIMIT;
		buf_str(&text, "...");
	}
	part->text = arena_strdup(&plan->arena, buf_cstr(&text));
}

static void add_bitmaps(struct arena *arena, struct cond *cond)
{
	if (cond->kind == COND_RANGES && !cond->set.bitmap)
		ranges_add_bitmap(arena, &cond->set);
	for (struct cond *member = cond->first; member; member = member->next)
		add_bitmaps(arena, member);
}

struct error *plan_make(const struct filter *filter, const struct event *event, struct plan *plan)
{
	struct checker checker = { .filter = filter, .event = event, .arena = &plan->arena };

	if (!filter)
		return NULL;
	for (const struct expr *expr = filter->root->kind == EXPR_AND ? filter->root->first :
									filter->root;
	     expr; expr = expr->next) {
		struct cond *cond;

		TRY(lower(&checker, expr, false, &cond));
		if (filter->behind_kernel != filter || !cond_contains(cond, COND_KERNEL))
			add_part(plan, expr, cond);
	}
	vec_for_each(part, &plan->parts)
		add_bitmaps(&plan->arena, part->cond);
	return NULL;
}

void plan_release(struct plan *plan)
{
	vec_release(&plan->parts);
	arena_release(&plan->arena);
}

void part_describe(const struct part *part, enum reach reach, const char *why, const char *indent,
		   struct buf *out)
{
	static const char *const places[] = {
		[REACH_NONE] = "user space",
		[REACH_SUPERSET] = "kernel in part, then user space",
		[REACH_EXACT] = "kernel",
	};

	buf_printf(out, "%s%s: ", indent, places[reach]);
	text_printable(out, part->text);
	if (reach != REACH_EXACT)
		buf_printf(out, "  (%s)", why);
	buf_char(out, '\n');
}
