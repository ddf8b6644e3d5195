/* Comparisons of numbers: literals, units, users, and the names of a term. */
#include <ctype.h>
#include <errno.h>
#include <grp.h>
#include <math.h>
#include <pwd.h>
#include <strings.h>

#include "filter/check.h"
#include "lib/base/parse.h"
#include "lib/base/text.h"

#define ORDERINGS (BIT(OP_GT) | BIT(OP_GE) | BIT(OP_LT) | BIT(OP_LE))

static struct error *not_a_number(const struct checker *checker, const struct subject *subject,
				  const struct value *value)
{
	AUTO_RELEASE(buf) struct buf names = { 0 };
	struct nearest nearest = { .word = value->text };
	const struct term *owner = terms;
	struct error *error;

	if (!subject->term || !subject->term->vocabulary)
		return syntax_error(checker->filter, value->span,
				    "%s takes a number of 64 bits at most, such as 42, 0x2a or 4K",
				    subject->name);
	for (const struct name *name = subject->term->vocabulary->names; name->text; name++)
		nearest_offer(&nearest, name->text);
	while (owner->name && !term_find_name(owner, value->text))
		owner++;
	if (owner->name)
		error = syntax_error(checker->filter, value->span,
				     "'%s' is a value of %s, not of %s", value->text, owner->name,
				     subject->name);
	else if (nearest.best)
		error = syntax_error(checker->filter, value->span,
				     "%s has no value '%s'; did you mean '%s'?", subject->name,
				     value->text, nearest.best);
	else
		error = syntax_error(checker->filter, value->span, "%s has no such value",
				     subject->name);
	term_list_names(subject->term, &names);
	return error_hint(error, "%s takes: %s", subject->name, buf_cstr(&names));
}

static bool succeeds(struct error *error)
{
	if (error)
		error_free(error);
	return !error;
}

static struct error *read_account(const struct checker *checker, enum term_type type,
				  const struct value *value, u64 *out)
{
	const struct passwd *user = type == TERM_USER ? getpwnam(value->text) : NULL;
	const struct group *group = type == TERM_GROUP ? getgrnam(value->text) : NULL;

	if (!user && !group)
		return syntax_error(checker->filter, value->span,
				    "this machine has no %s '%s'; give its number",
				    type == TERM_USER ? "user" : "group", value->text);
	*out = user ? user->pw_uid : group->gr_gid;
	return NULL;
}

static struct error *read_quantity(const struct checker *checker, const struct subject *subject,
				   const struct value *value, const char *digits, u64 *out)
{
	const struct term *term = subject->term;
	bool period = term && term->type == TERM_PERIOD;
	bool clock = term && term->type == TERM_TIME;
	bool time = clock || (period && event_measures_time(checker->event));
	bool unit = isalpha((u8)digits[strlen(digits) - 1]);

	/* "10m" could be minutes, milliseconds or millions. */
	if (unit && !clock && !(time && ends_with(digits, "m")) &&
	    succeeds(parse_size(digits, out)))
		return NULL;
	if (unit && tolower(digits[strlen(digits) - 1]) != 'm' &&
	    succeeds(parse_duration(digits, 1, out))) {
		if (time || !term)
			return NULL;
		return syntax_error(checker->filter, value->span, "%s%s%s is not a time",
				    subject->name, period ? " of " : "",
				    period ? checker->event->name : "");
	}
	if (time)
		return syntax_error(checker->filter, value->span,
				    "%s takes whole nanoseconds, or a unit: ns, us, ms, s or min",
				    subject->name);
	return not_a_number(checker, subject, value);
}

/* Without its sign. The kernel's tracepoint filters read a leading 0 as octal. */
static struct error *read_magnitude(const struct checker *checker, const struct subject *subject,
				    const struct value *value, const char *digits, u64 *out)
{
	if (!isdigit((u8)*digits))
		return not_a_number(checker, subject, value);
	if (!subject->term && event_is_tracepoint(checker->event) && *digits == '0' &&
	    !digits[strspn(digits, "01234567")]) {
		errno = 0;
		*out = strtoull(digits, NULL, 8);
		return errno ? not_a_number(checker, subject, value) : NULL;
	}
	if (succeeds(parse_number(digits, 0, UINT64_MAX, out)))
		return NULL;
	return read_quantity(checker, subject, value, digits, out);
}

static struct error *read_double(const struct checker *checker, const struct subject *subject,
				 const struct value *value, u64 *key)
{
	char *end;
	double number = strtod(value->text, &end);

	if (*end || !isfinite(number))
		return syntax_error(checker->filter, value->span, "%s takes a number, such as 1.5",
				    subject->name);
	memcpy(key, &number, sizeof(*key));
	*key = field_key(subject->operand.field, *key);
	return NULL;
}

/* As in C, -1 and 0xffffffff are the same value of a 32-bit field, signed or not. */
static struct error *read_field_key(const struct checker *checker, const struct subject *subject,
				    const struct value *value, u64 *key)
{
	const struct field *field = subject->operand.field;
	u64 mask = UINT64_MAX >> (64 - 8 * field->size), number;
	bool negative = *value->text == '-';

	if (field->kind == FIELD_DOUBLE)
		return read_double(checker, subject, value, key);
	TRY(read_magnitude(checker, subject, value, value->text + negative, &number));
	if (negative && number > mask / 2 + 1)
		return syntax_error(checker->filter, value->span, "%s has only %u bits",
				    subject->name, 8 * field->size);
	if (negative)
		number = -number & mask;
	if (field->kind != FIELD_SIGNED) {
		*key = number;
	} else if (number > mask) {
		*key = MIN(number, KEY_SIGN - 1) ^ KEY_SIGN;
	} else {
		/* In decimal, a number that is too large is meant to be. */
		bool wraps = negative || *value->text == '0' || field->size == sizeof(u64);

		*key = (wraps && number > mask / 2 ? number | ~mask : number) ^ KEY_SIGN;
	}
	return NULL;
}

static struct error *read_key(const struct checker *checker, const struct subject *subject,
			      const struct value *value, u64 *key)
{
	const struct term *term = subject->term;
	bool numeric = value->kind == VALUE_WORD && isdigit((u8)*value->text);

	if (term && (term->type == TERM_USER || term->type == TERM_GROUP) && !numeric &&
	    value->kind <= VALUE_STRING)
		return read_account(checker, term->type, value, key);
	if (value->kind != VALUE_WORD)
		return not_a_number(checker, subject, value);
	if (!term)
		return read_field_key(checker, subject, value, key);
	return read_magnitude(checker, subject, value, value->text, key);
}

/* Appends the keys that stand in this relation to `key`; '!=' is negated later. */
static void add_relation(range_vec *keys, enum comparison op, u64 key)
{
	if (op == OP_GE || (op == OP_GT && key < UINT64_MAX))
		vec_push(keys, (struct range){ key + (op == OP_GT), UINT64_MAX });
	else if (op == OP_LE || (op == OP_LT && key > 0))
		vec_push(keys, (struct range){ 0, key - (op == OP_LT) });
	else if (!(BIT(op) & ORDERINGS))
		vec_push(keys, (struct range){ key, key });
}

static struct error *add_range(const struct checker *checker, const struct subject *subject,
			       const struct value *range, range_vec *keys)
{
	u64 low, end;

	if (subject->term && (term_find_name(subject->term, range->inner->text) ||
			      term_find_name(subject->term, range->inner->next->text)))
		return syntax_error(checker->filter, range->span,
				    "a range takes numbers; compare names with >= and <");
	TRY(read_key(checker, subject, range->inner, &low));
	TRY(read_key(checker, subject, range->inner->next, &end));
	if (end <= low)
		return syntax_error(checker->filter, range->span,
				    "this range is empty: A..B holds A and stops before B");
	vec_push(keys, (struct range){ low, end - 1 });
	return NULL;
}

/* A member of the kernel's CPUS{0-3,8}. */
static struct error *add_cpus(const struct checker *checker, const struct subject *subject,
			      const struct value *item, range_vec *keys)
{
	AUTO_FREE char *first = xstrdup(item->text);
	char *last = first;
	u64 sign = subject->operand.field ? field_key(subject->operand.field, 0) : 0, low, high;

	strsep(&last, "-");
	if (item->kind != VALUE_WORD || !succeeds(parse_number(first, 0, INT32_MAX, &low)) ||
	    !succeeds(parse_number(last ? last : first, low, INT32_MAX, &high)))
		return syntax_error(checker->filter, item->span, "expected CPUs, such as 0-3");
	vec_push(keys, (struct range){ low + sign, high + sign });
	return NULL;
}

/* Tries every value of the bits that names depend on. */
static struct cond *names_to_set(struct arena *arena, const struct term *term, enum comparison op,
				 struct name wanted)
{
	const struct vocabulary *vocabulary = term->vocabulary;
	struct operand operand = { term->source,
				   .bits = vocabulary->bits.width ? vocabulary->bits : term->bits };
	AUTO_VEC range_vec ranks = { 0 };
	AUTO_VEC range_vec values = { 0 };

	add_relation(&ranks, op, wanted.rank);
	for (u32 value = 0; value <= bits_max(operand.bits); value++) {
		bool holds;

		if (BIT(op) & ORDERINGS) {
			int rank = vocabulary->rank ? vocabulary->rank(value) : (int)value;

			holds = rank != NO_RANK && ranks.count && range_has(ranks.items[0], rank);
		} else {
			holds = vocabulary->properties(value) & wanted.property;
		}
		if (holds && values.count && vec_last(&values).high + 1 == value)
			vec_last(&values).high++;
		else if (holds)
			vec_push(&values, (struct range){ value, value });
	}
	return cond_ranges(arena, &operand, &values);
}

static struct error *check_bits(const struct checker *checker, const struct subject *subject,
				const struct value *value, struct cond **out)
{
	const struct field *field = subject->operand.field;
	struct range domain = operand_domain(&subject->operand);
	u64 mask;

	TRY(read_key(checker, subject, value, &mask));
	mask = (field ? field_key(field, mask) : mask) & (domain.high - domain.low);
	*out = cond_new(checker->arena, (struct cond){ mask ? COND_BITS : COND_ANY,
						       .operand = subject->operand, .mask = mask });
	return NULL;
}

struct error *check_number_test(struct checker *checker, const struct expr *test,
				const struct subject *subject, struct cond **out)
{
	const struct field *field = subject->operand.field;
	bool cpus = test->value->kind == VALUE_SET && *test->value->text;
	AUTO_VEC range_vec keys = { 0 };
	struct name wanted = { 0 };
	u64 key;

	TRY(check_operator(checker, test,
			   BIT(OP_EQ) | BIT(OP_NE) | BIT(OP_IN) | ORDERINGS |
				   (field && field->kind == FIELD_DOUBLE ? 0 : BIT(OP_BITS))));
	value_for_each(item, test->value) {
		const struct name *name = subject->term && item->kind <= VALUE_STRING ?
						  term_find_name(subject->term, item->text) :
						  NULL;

		if (cpus) {
			TRY(add_cpus(checker, subject, item, &keys));
		} else if (name) {
			wanted.property |= name->property;
			wanted.rank = name->rank;
		} else if (test->op == OP_BITS) {
			return check_bits(checker, subject, item, out);
		} else if (item->kind == VALUE_RANGE) {
			TRY(add_range(checker, subject, item, &keys));
		} else {
			TRY(read_key(checker, subject, item, &key));
			add_relation(&keys, test->op, key);
		}
	}

	struct cond *numbers = cond_ranges(checker->arena, &subject->operand, &keys);

	if (wanted.property)
		numbers->next = names_to_set(checker->arena, subject->term, test->op, wanted);
	*out = cond_group(checker->arena, COND_ANY, numbers);
	return NULL;
}
