#include "filter/tracepoint.h"

#include "filter/glob.h"
#include "filter/kernel.h"
#include "lib/capture/pid_namespace.h"

/* The kernel's limits on the text and on a string in it, and ours on a set, which it scans. */
enum { TEXT_LIMIT = 4095, STRING_LIMIT = 250, SET_LIMIT = 32 };

/* What the kernel calls the operand, or NULL. */
static const char *kernel_name(const struct operand *operand)
{
	switch (operand->source) {
	case COL_PAYLOAD:
		return operand->field->kind == FIELD_DOUBLE ? NULL : operand->field->name;
	case COL_CPU:
		return "CPU";
	case SOURCE_COMM:
		return "COMM";
	case SOURCE_TID:
		return in_initial_pid_namespace() ? "common_pid" : NULL;
	default:
		return NULL;
	}
}

/* In Linux 6.1, "[!a]" matches the NUL that ends the text. */
static bool can_write_pattern(const struct cond *leaf)
{
	return strlen(leaf->pattern) <= STRING_LIMIT &&
	       !(strchr(leaf->pattern, '"') && strchr(leaf->pattern, '\'')) &&
	       (!leaf->glob || (glob_length(leaf->pattern) >= 0 && !strstr(leaf->pattern, "[!")));
}

static enum reach judge(const struct cond *leaf, UNUSED const void *context)
{
	if (leaf->kind == COND_KERNEL)
		return REACH_EXACT;
	if (!kernel_name(&leaf->operand))
		return REACH_NONE;
	if (leaf->kind == COND_TEXT)
		return can_write_pattern(leaf) ? REACH_EXACT : REACH_NONE;
	if (leaf->kind == COND_BITS)
		return leaf->operand.source == COL_CPU ? REACH_NONE : REACH_EXACT;
	return leaf->set.count <= SET_LIMIT ? REACH_EXACT : REACH_SUPERSET;
}

/* The kernel reads the number as the field's type, and common_pid is an int. */
static void write_test(const struct operand *operand, const char *op, u64 key, struct buf *out)
{
	const struct field *field = operand->field;

	buf_printf(out, "%s %s ", kernel_name(operand), op);
	if (field && field->kind == FIELD_SIGNED)
		buf_printf(out, "%lld", key ^ KEY_SIGN);
	else
		buf_printf(out, "%llu", key);
}

static void write_range(const struct operand *operand, struct range range, struct range domain,
			struct buf *out)
{
	if (range.low == range.high) {
		write_test(operand, "==", range.low, out);
	} else if (range.high >= domain.high) {
		write_test(operand,
			   range.low > domain.high ? ">" : ">=", MIN(range.low, domain.high), out);
	} else if (range.low == domain.low) {
		write_test(operand, "<=", range.high, out);
	} else {
		write_test(operand, ">=", range.low, out);
		buf_str(out, " && ");
		write_test(operand, "<=", range.high, out);
	}
}

static void write_set(const struct cond *cond, struct buf *out)
{
	const struct operand *operand = &cond->operand;
	const struct ranges *set = &cond->set;
	struct range domain = operand_domain(operand);

	if (operand->source == SOURCE_TID)
		domain.high = INT32_MAX;
	if (set->count > SET_LIMIT) {
		write_range(operand, ranges_hull(set), domain, out);
		return;
	}
	if (set->count == 2 && set->items[0].low == domain.low &&
	    set->items[1].high >= domain.high && set->items[0].high + 2 == set->items[1].low) {
		write_test(operand, "!=", set->items[0].high + 1, out);
		return;
	}
	for (size_t i = 0; i < set->count; i++) {
		buf_str(out, i ? " || " : "");
		write_range(operand, set->items[i], domain, out);
	}
}

static void write_text(const struct cond *cond, struct buf *out)
{
	char quote = strchr(cond->pattern, '"') ? '\'' : '"', first = *cond->pattern;
	const char *lead = "";

	/*
	 * The kernel gives a leading '!' or digit a meaning of its own, and older ones look for
	 * "*end" at the end of the field instead of the text. These make it use its plain matcher.
	 */
	if (cond->glob && first == '*')
		lead = "*";
	else if (cond->glob && strchr("!0123456789", first))
		lead = "\\";
	buf_printf(out, "%s %s %c%s%s%c", kernel_name(&cond->operand),
		   cond->glob ? "~" : "==", quote, lead, cond->pattern, quote);
}

static void write_cond(const struct cond *cond, struct buf *out)
{
	const struct field *field = cond->operand.field;
	const char *separator = "";

	buf_str(out, cond->negated ? "!(" : "(");
	if (cond->kind == COND_RANGES)
		write_set(cond, out);
	else if (cond->kind == COND_BITS)
		write_test(&cond->operand, "&", field ? field_key(field, cond->mask) : cond->mask,
			   out);
	else if (cond->kind == COND_TEXT)
		write_text(cond, out);
	else if (cond->kind == COND_KERNEL)
		buf_str(out, cond->pattern);
	else if (!cond->first)
		buf_str(out, cond->kind == COND_ALL ? "CPU >= 0" : "CPU < 0");
	cond_for_each(member, cond) {
		if (cond_reach(member, judge, NULL) == REACH_NONE)
			continue;
		buf_str(out, separator);
		write_cond(member, out);
		separator = cond->kind == COND_ALL ? " && " : " || ";
	}
	buf_char(out, ')');
}

/* Adds as much of the part to the kernel's text as it can take. */
static enum reach write_part(const struct part *part, struct buf *text)
{
	enum reach reach = cond_reach(part->cond, judge, NULL);
	size_t before = text->size;

	if (reach == REACH_NONE)
		return reach;
	buf_str(text, before ? " && " : "");
	write_cond(part->cond, text);
	if (text->size <= TEXT_LIMIT)
		return reach;
	text->size = before;
	return REACH_NONE;
}

struct error *tracepoint_check(const struct plan *plan)
{
	AUTO_RELEASE(buf) struct buf text = { 0 };

	vec_for_each(part, &plan->parts) {
		if (write_part(part, &text) != REACH_EXACT &&
		    cond_contains(part->cond, COND_KERNEL))
			return error_hint(
				error_usage("bad filter: the kernel can test only some of "
					    "%s, and nothing else can test the rest",
					    part->text),
				"put a comma between the two kinds of test");
	}
	return NULL;
}

/* `lines` may be NULL. */
static char *translate(const struct filter *filter, const struct event *event,
		       const struct filter **rest, const char *indent, struct buf *lines)
{
	AUTO_RELEASE(plan) struct plan plan = { 0 };
	AUTO_RELEASE(buf) struct buf text = { 0 };
	AUTO(error) struct error *error = plan_make(filter, event, &plan);

	/* The stage reports the error. */
	*rest = error ? filter : NULL;
	if (error)
		return NULL;
	vec_for_each(part, &plan.parts) {
		enum reach reach = write_part(part, &text);

		if (reach != REACH_EXACT)
			*rest = filter->behind_kernel;
		if (lines)
			part_describe(part, reach,
				      "a tracepoint's filter sees only fields, cpu, comm and tid",
				      indent, lines);
	}
	return text.size ? buf_take(&text) : NULL;
}

char *filter_for_tracepoint(const struct filter *filter, const struct event *event,
			    const struct filter **rest)
{
	return translate(filter, event, rest, NULL, NULL);
}

void filter_describe_tracepoint(const struct filter *filter, const struct event *event,
				const char *indent, struct buf *out)
{
	const struct filter *rest;
	AUTO_FREE char *text = translate(filter, event, &rest, indent, out);

	if (text)
		buf_printf(out, "%sthe kernel's filter: %s\n", indent, text);
}
