#include "filter/check.h"

#include <strings.h>

#include "lib/base/text.h"

#define EQUALITY (BIT(OP_EQ) | BIT(OP_NE) | BIT(OP_IN))

/* Whether it asks for sym() or dso(). */
static bool names_frames(const struct expr *test)
{
	const struct value *value = test->value;

	return (value->kind == VALUE_SET ? value->inner : value)->kind == VALUE_CALL;
}

u64 test_columns(const struct expr *test, const struct term *term)
{
	u64 columns = BIT(source_column(term->source));

	if (term->type == TERM_CODE)
		return columns | BIT(COL_THREAD);
	return term->type == TERM_DATA && names_frames(test) ? columns | BIT(COL_DATA) : columns;
}

struct error *check_operator(const struct checker *checker, const struct expr *test, u64 allowed)
{
	AUTO_RELEASE(buf) struct buf list = { 0 };
	const struct value *value = test->value;
	bool several = value->kind == VALUE_SET || value->kind == VALUE_RANGE;
	bool cpus = value->kind == VALUE_SET && strcasecmp(value->text, "cpus") == 0;

	if (value->kind == VALUE_SET && *value->text && !cpus)
		return syntax_error(checker->filter, value->span, "a set is written {1, 2}");
	if (several && !(cpus && test->op == OP_BITS))
		allowed &= EQUALITY | BIT(OP_GLOB) | BIT(OP_HAS);
	if (allowed & BIT(test->op))
		return NULL;
	for (int op = 0; op < OPS; op++) {
		if (allowed & BIT(op))
			buf_printf(&list, " %s", comparison_names[op]);
	}
	return error_hint(syntax_error(checker->filter, test->op_span,
				       "'%s' cannot compare %s with this",
				       comparison_names[test->op], test->subject->text),
			  "the operators here are:%s", buf_cstr(&list));
}

/* "a/b/" and "/a/b" are one cgroup. */
static const char *cgroup_path(struct arena *arena, const char *text)
{
	AUTO_RELEASE(buf) struct buf path = { 0 };

	buf_char(&path, '/');
	for (; *text; text++) {
		if (*text != '/' || path.data[path.size - 1] != '/')
			buf_char(&path, *text);
	}
	return arena_strndup(arena, path.data,
			     path.size - (path.size > 1 && path.data[path.size - 1] == '/'));
}

static struct error *check_text(const struct checker *checker, const struct expr *test,
				const struct value *item, struct cond *leaf)
{
	int source = leaf->operand.source;

	if (item->kind != VALUE_WORD && item->kind != VALUE_STRING)
		return syntax_error(checker->filter, item->span, "%s takes text, such as \"name\"",
				    test->subject->text);
	leaf->kind = COND_TEXT;
	leaf->pattern = item->text;
	leaf->glob = test->op == OP_GLOB && strpbrk(item->text, "*?[\\");
	if (source == COL_CGROUP && !(leaf->glob && *item->text == '*'))
		leaf->pattern = cgroup_path(checker->arena, item->text);
	if (source == SOURCE_COMM && !leaf->glob && strlen(item->text) > COMM_LENGTH)
		return syntax_error(checker->filter, item->span,
				    "the kernel keeps only %d bytes of a name: write \"%.*s\"",
				    COMM_LENGTH, COMM_LENGTH, item->text);
	return NULL;
}

static struct error *check_frame(const struct checker *checker, const struct value *item,
				 struct cond *leaf)
{
	bool symbol = strcasecmp(item->text, "sym") == 0;

	if (item->kind != VALUE_CALL || (!symbol && strcasecmp(item->text, "dso") != 0))
		return syntax_error(checker->filter, item->span,
				    "expected sym(\"NAME\") or dso(\"FILE\")");
	if (!*item->inner->text)
		return syntax_error(checker->filter, item->span, "an empty name matches nothing");
	leaf->kind = symbol ? COND_SYMBOL : COND_OBJECT;
	leaf->pattern = item->inner->text;
	leaf->glob = strpbrk(leaf->pattern, "*?[\\");
	if (leaf->operand.source == COL_ADDR)
		leaf->operand.source = COL_DATA;
	return NULL;
}

/* A trace calls every idle thread "swapper", and the kernel "swapper/N". */
static struct cond *add_idle_threads(struct arena *arena, struct cond *leaf)
{
	if (leaf->operand.source != SOURCE_COMM || !cond_matches(leaf, "swapper") ||
	    cond_matches(leaf, "swapper/0"))
		return leaf;
	leaf->next = cond_new(arena, *leaf);
	leaf->next->pattern = "swapper/*";
	leaf->next->glob = true;
	leaf->next->value = NULL;
	return cond_group(arena, COND_ANY, leaf);
}

/* A test of text or of frames, against one pattern or a set. */
static struct error *check_patterns(struct checker *checker, const struct expr *test,
				    const struct subject *subject, bool frames, struct cond **out)
{
	struct cond *members = NULL, **end = &members;
	u64 allowed = frames ? EQUALITY : EQUALITY | BIT(OP_GLOB);

	TRY(check_operator(checker, test,
			   subject->operand.source == COL_STACK ? BIT(OP_HAS) : allowed));
	value_for_each(item, test->value) {
		struct cond leaf = { .operand = subject->operand, .value = item };

		if (++checker->pattern_count > FILTER_MAX_TESTS)
			return syntax_error(checker->filter, item->span,
					    "more than %d names and patterns", FILTER_MAX_TESTS);
		TRY(frames ? check_frame(checker, item, &leaf) :
			     check_text(checker, test, item, &leaf));
		*end = add_idle_threads(checker->arena, cond_new(checker->arena, leaf));
		end = &(*end)->next;
	}
	*out = cond_group(checker->arena, COND_ANY, members);
	return NULL;
}

/* The kernel can follow a pointer to a string, and knows the function that holds an address. */
static struct error *check_kernel_test(const struct checker *checker, const struct expr *test,
				       const struct field *field, const char *suffix,
				       struct cond **out)
{
	const struct value *value = test->value;
	bool function = strcmp(suffix, ".function") == 0;
	const char *quote = function ? "" : strchr(value->text, '"') ? "'" : "\"";

	TRY(check_operator(checker, test, BIT(OP_EQ) | BIT(OP_NE) | (function ? 0 : BIT(OP_GLOB))));
	if (value->kind != VALUE_WORD && value->kind != VALUE_STRING)
		return syntax_error(checker->filter, value->span, "expected a name or a string");

	AUTO_FREE char *text =
		xasprintf("%s%s %s %s%s%s ", field->name, suffix,
			  test->op == OP_GLOB ? "~" : "==", quote, value->text, quote);

	*out = cond_new(checker->arena,
			(struct cond){ COND_KERNEL, .value = test->subject,
				       .pattern = arena_strdup(checker->arena, text) });
	return NULL;
}

static struct error *unknown_subject(const struct checker *checker, const struct value *word)
{
	const struct event *event = checker->event;
	struct nearest nearest = { .word = word->text };
	AUTO_RELEASE(buf) struct buf fields = { 0 };
	struct error *error;

	for (size_t i = 0; i < event->field_count; i++) {
		nearest_offer(&nearest, event->fields[i].name);
		buf_printf(&fields, "%s%s", i ? ", " : "", event->fields[i].name);
	}
	for (const struct term *term = terms; term->name; term++)
		nearest_offer(&nearest, term->name);
	if (nearest.best)
		error = syntax_error(checker->filter, word->span,
				     "no term '%s'; did you mean '%s'?", word->text, nearest.best);
	else
		error = syntax_error(checker->filter, word->span,
				     "'%s' is neither a term nor a field of %s", word->text,
				     event->name);
	if (fields.size)
		error = error_hint(error, "%s has the fields: %s", event->name, buf_cstr(&fields));
	return error_hint(error, "'trc filter --terms' lists the terms");
}

static struct error *check_recorded(const struct checker *checker, const struct expr *test,
				    const struct term *term)
{
	const struct event *event = checker->event;
	u64 missing = (term ? test_columns(test, term) : BIT(COL_PAYLOAD)) & ~event->columns;

	if (term && term->type == TERM_STACK && !event->stacks)
		return error_hint(
			syntax_error(checker->filter, test->subject->span,
				     "no stacks were recorded for %s", event->name),
			"record with -g, or test the sampled instruction: ip in sym(...)");
	if (!missing &&
	    !(term && term->source == COL_WEIGHT && term->bits.shift && !event->weight_struct))
		return NULL;
	return error_hint(syntax_error(checker->filter, test->subject->span,
				       "%s is not recorded for %s", test->subject->text,
				       event->name),
			  "'trc record --filter' records what a filter names, if the event has it");
}

/* The kernel's filters take these for the sample's own, whatever fields a tracepoint has. */
static bool names_sample(const char *name)
{
	return strcmp(name, "CPU") == 0 || strcmp(name, "COMM") == 0 ||
	       strcasecmp(name, "common_pid") == 0;
}

/* A tracepoint's field hides a term of the same name, as it does in the kernel's filters. */
static const struct field *find_field(const struct event *event, const char *name,
				      const struct term *term, const char **suffix)
{
	static const char *const suffixes[] = { ".ustring", ".function" };
	bool tracepoint = event && event_is_tracepoint(event);
	AUTO_FREE char *stem = xstrdup(name);
	char *dot = strchr(stem, '.');

	if (!event || (term && (!tracepoint || names_sample(name))))
		return NULL;
	for (size_t i = 0; tracepoint && dot && i < ARRAY_SIZE(suffixes); i++) {
		if (strcasecmp(dot, suffixes[i]) == 0) {
			*suffix = suffixes[i];
			*dot = '\0';
		}
	}
	return event_field(event, stem);
}

static struct error *check_field_test(struct checker *checker, const struct expr *test,
				      const struct field *field, const char *suffix,
				      struct cond **out)
{
	struct subject subject = { field->name, .operand = { COL_PAYLOAD, .field = field } };

	TRY(check_recorded(checker, test, NULL));
	if (*suffix || (field->kind == FIELD_ADDRESS && test->value->kind == VALUE_STRING &&
			event_is_tracepoint(checker->event)))
		return check_kernel_test(checker, test, field, suffix, out);
	if (field_is_text(field))
		return check_patterns(checker, test, &subject, false, out);
	if (field->kind == FIELD_BYTES || !field->size || field->size > sizeof(u64))
		return syntax_error(checker->filter, test->subject->span,
				    "%s is neither a number nor text", field->name);
	return check_number_test(checker, test, &subject, out);
}

static struct error *check_term_test(struct checker *checker, const struct expr *test,
				     const struct term *term, struct cond **out)
{
	struct subject subject = { term->name, term, { term->source, term->bits, NULL } };
	bool address = term->type == TERM_CODE || term->type == TERM_DATA;
	bool frames = term->type == TERM_STACK || (address && names_frames(test));

	/* The other two weights share the word. */
	if (term->source == COL_WEIGHT && !term->bits.width && checker->event->weight_struct)
		subject.operand.bits.width = 32;
	TRY(frames || term->type == TERM_TEXT ?
		    check_patterns(checker, test, &subject, frames, out) :
		    check_number_test(checker, test, &subject, out));
	return checker->event ? check_recorded(checker, test, term) : NULL;
}

struct error *check_test(struct checker *checker, const struct expr *test, struct cond **out)
{
	const char *suffix = "";
	const struct term *term = term_find(test->subject->text);
	const struct field *field = find_field(checker->event, test->subject->text, term, &suffix);

	if (!field && !term)
		return unknown_subject(checker, test->subject);
	TRY(field ? check_field_test(checker, test, field, suffix, out) :
		    check_term_test(checker, test, term, out));
	if (test->op == OP_NE)
		*out = cond_negate(checker->arena, *out);
	return NULL;
}
