#include "filter/evaluate.h"

#include "filter/check.h"
#include "lib/base/file.h"
#include "lib/symbol/demangle.h"

/* Rows are taken this many at a time, so that what is worked out for them stays in the cache. */
enum { BLOCK = 256 };

enum answer { UNASKED, NO, YES };

struct run {
	struct evaluator *evaluator;
	const struct batch *batch;
};

/*
 * A test writes each row's verdict, and lists the rows whose verdict is `undecided`. Only those go
 * to the next test of a group, so the last verdict written for a row is the group's.
 */
struct outcome {
	u8 *verdicts;
	bool undecided;
	u32 *open; /* may be the list that is being tested */
	size_t open_count;
};

static inline void decide(struct outcome *outcome, u32 row, bool verdict)
{
	outcome->verdicts[row] = verdict;
	outcome->open[outcome->open_count] = row;
	outcome->open_count += verdict == outcome->undecided;
}

/* In passes without branches, so that the cache misses on nodes and frames overlap. */
static void load_ips(const struct batch *batch, const u32 *rows, size_t count, u64 *ips)
{
	const struct tables *tables = batch->tables;
	const u64 *stacks = batch->columns[COL_STACK], *threads = batch->columns[COL_THREAD];
	struct {
		u64 key, bias;
	} recent[16] = { 0 };
	u32 objects[BLOCK];

	for (size_t i = 0; i < count; i++)
		ips[i] = tables->nodes.items[stacks[rows[i]]].frame;
	for (size_t i = 0; i < count; i++) {
		objects[i] = tables->frames.items[ips[i]].object;
		ips[i] = tables->frames.items[ips[i]].offset;
	}
	for (size_t i = 0; i < count; i++) {
		u32 space = tables->threads.items[threads[rows[i]]].space, object = objects[i];
		u64 key = ~((u64)space << 32 | object);
		__auto_type slot = &recent[object % ARRAY_SIZE(recent)];

		if (likely(slot->key == key)) {
			ips[i] += slot->bias;
			continue;
		}
		u64 offset = ips[i];

		ips[i] = tables_runtime_addr(tables, space,
					     tables_ip_frame(tables, stacks[rows[i]]));
		if (tables->objects.items[object].kind != OBJECT_MARKER)
			*slot = (__typeof__(*slot)){ key, ips[i] - offset };
	}
}

static void load_numbers(const struct batch *batch, const struct operand *operand, const u32 *rows,
			 size_t count, u64 *numbers)
{
	const struct tables *tables = batch->tables;
	const u64 *column = batch->columns[source_column(operand->source)];
	const u64 *threads = batch->columns[COL_THREAD];
	struct bits bits = operand->bits;

	switch (operand->source) {
	case COL_PAYLOAD:
		for (size_t i = 0; i < count; i++)
			numbers[i] = field_number(operand->field, batch_payload(batch, rows[i]));
		break;
	case SOURCE_PID:
		for (size_t i = 0; i < count; i++)
			numbers[i] = (u32)tables->threads.items[threads[rows[i]]].pid;
		break;
	case SOURCE_TID:
		for (size_t i = 0; i < count; i++)
			numbers[i] = (u32)tables->threads.items[threads[rows[i]]].tid;
		break;
	case SOURCE_IP:
		load_ips(batch, rows, count, numbers);
		break;
	default:
		if (bits.high_width) {
			for (size_t i = 0; i < count; i++)
				numbers[i] = bits_extract(bits, column[rows[i]]);
			break;
		}
		for (u64 i = 0, mask = bits_max(bits); i < count; i++)
			numbers[i] = column[rows[i]] >> bits.shift & mask;
	}
}

/* Not inlined, so that its block is not on the stack at every level of the tree. */
static __attribute__((noinline)) size_t test_numbers(const struct run *run, const struct cond *cond,
						     const u32 *rows, size_t count,
						     struct outcome outcome)
{
	const struct ranges set = cond->set;
	u64 numbers[BLOCK];

	load_numbers(run->batch, &cond->operand, rows, count, numbers);
	if (cond->kind == COND_BITS) {
		for (size_t i = 0; i < count; i++)
			decide(&outcome, rows[i], !(numbers[i] & cond->mask) == cond->negated);
		return outcome.open_count;
	}
	for (size_t i = 0; cond->operand.field && i < count; i++)
		numbers[i] = field_key(cond->operand.field, numbers[i]);
	if (set.count == 1) {
		const struct range only = set.items[0];

		for (size_t i = 0; i < count; i++)
			decide(&outcome, rows[i], range_has(only, numbers[i]));
	} else {
		for (size_t i = 0; i < count; i++)
			decide(&outcome, rows[i], ranges_have(&set, numbers[i]));
	}
	return outcome.open_count;
}

static bool text_matches(struct evaluator *evaluator, const struct cond *cond, const void *text,
			 size_t length)
{
	evaluator->text.size = 0;
	buf_add(&evaluator->text, text, length);
	return cond_matches(cond, buf_cstr(&evaluator->text));
}

/* The length of a symbol without what a compiler adds to its copies of a function: ".isra.0". */
static size_t source_name_length(const char *name)
{
	static const char *const marks[] = { "isra",	 "constprop", "part",	    "cold",
					     "lto_priv", "llvm",      "localalias", "__uniq" };

	for (const char *dot = name; (dot = strchr(dot, '.')); dot++) {
		size_t length = strcspn(dot + 1, ".");

		for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
			if (length == strlen(marks[i]) && starts_with(dot + 1, marks[i]))
				return dot - name;
		}
		/* A static variable in a function. */
		if (length && length == strspn(dot + 1, "0123456789"))
			return dot - name;
	}
	return strlen(name);
}

static bool symbol_matches(struct evaluator *evaluator, const struct cond *cond, const char *name)
{
	size_t length = source_name_length(name);

	if (cond_matches(cond, name) ||
	    (name[length] && text_matches(evaluator, cond, name, length)))
		return true;
	evaluator->text.size = 0;
	return demangle_into(&evaluator->text, name) &&
	       cond_matches(cond, buf_cstr(&evaluator->text));
}

/* The id is of a symbol, an object, a thread or a string, as the condition has it. */
static bool row_matches(struct evaluator *evaluator, const struct cond *cond,
			const struct tables *tables, u32 id)
{
	const char *text;

	if (cond->kind == COND_SYMBOL) {
		text = tables_string(tables, tables->symbols.items[id].name);
		return id && symbol_matches(evaluator, cond, text);
	}
	if (cond->kind == COND_OBJECT) {
		text = tables_string(tables, tables->objects.items[id].path);
		return *text && (cond_matches(cond, path_basename(text)) ||
				 (strchr(cond->pattern, '/') && cond_matches(cond, text)));
	}
	if (cond->operand.source == COL_CGROUP)
		return cond_matches(cond, tables_string(tables, id));
	text = tables_string(tables, tables->threads.items[id].comm);
	return text_matches(evaluator, cond, text, strnlen(text, COMM_LENGTH));
}

static bool id_matches(const struct run *run, struct memo *memo, u32 id)
{
	vec_extend(&memo->by_id, (size_t)id + 1);
	if (unlikely(memo->by_id.items[id] == UNASKED))
		memo->by_id.items[id] =
			row_matches(run->evaluator, memo->cond, run->batch->tables, id) ? YES : NO;
	return memo->by_id.items[id] == YES;
}

static bool frame_matches(const struct run *run, struct memo *memo, const struct frame *frame)
{
	const struct tables *tables = run->batch->tables;
	struct symbolizer *symbolizer = run->evaluator->symbolizer;

	if (memo->cond->kind == COND_OBJECT)
		return id_matches(run, memo, frame->object);
	if (frame->symbol || !symbolizer)
		return id_matches(run, memo, frame->symbol);

	const char *name = symbolizer_symbol(symbolizer, tables, frame - tables->frames.items).name;

	return name && symbol_matches(run->evaluator, memo->cond, name);
}

/* Answers for the node and, for `stack has`, for its callers as far as one that is known. */
static void answer_node(const struct run *run, struct memo *memo, u32 node)
{
	const struct tables *tables = run->batch->tables;
	u32_vec *path = &run->evaluator->path;
	u8 *answers = memo->by_node.items;

	if (memo->cond->operand.source == SOURCE_IP) {
		answers[node] = frame_matches(run, memo, tables_ip_frame(tables, node)) ? YES : NO;
		return;
	}
	answers[0] = NO;
	for (; answers[node] == UNASKED; node = tables->nodes.items[node].parent)
		vec_push(path, node);
	for (bool found = answers[node] == YES; path->count;) {
		node = path->items[--path->count];
		found = found || frame_matches(run, memo, tables_node_frame(tables, node));
		answers[node] = found ? YES : NO;
	}
}

static struct memo *find_memo(struct evaluator *evaluator, const struct cond *cond)
{
	/* One value may be a field of one event and a term of another. */
	u64 key =
		(uintptr_t)(cond->value ? (const void *)cond->value : cond) | !cond->operand.field;
	u32 *index = u32_map_slot(&evaluator->memo_of_value, key);

	if (!*index)
		*index = 1 + vec_push(&evaluator->memos, (struct memo){ .cond = cond });
	return &evaluator->memos.items[*index - 1];
}

static size_t test_pattern(const struct run *run, const struct cond *cond, const u32 *rows,
			   size_t count, struct outcome outcome)
{
	const struct batch *batch = run->batch;
	struct memo *memo = find_memo(run->evaluator, cond);
	int source = cond->operand.source;
	const u64 *column = batch->columns[source_column(source)];
	bool by_node = source == SOURCE_IP || source == COL_STACK, matched = false;

	if (by_node)
		vec_extend(&memo->by_node, batch->tables->nodes.count);
	for (size_t i = 0; i < count; i++) {
		u64 id = column[rows[i]];
		bool matches;

		if (by_node) {
			if (unlikely(memo->by_node.items[id] == UNASKED))
				answer_node(run, memo, id);
			matches = memo->by_node.items[id] == YES;
		} else if (source == COL_DATA) {
			matches = frame_matches(run, memo, &batch->tables->frames.items[id]);
		} else if (source == COL_PAYLOAD) {
			struct cursor text =
				field_bytes(cond->operand.field, batch_payload(batch, rows[i]));

			matches = text_matches(run->evaluator, cond, text.at, cursor_left(&text));
		} else {
			matches = id_matches(run, memo, id);
		}
		matched |= matches;
		decide(&outcome, rows[i], matches != cond->negated);
	}
	memo->tried |= count != 0;
	memo->matched |= matched;
	return outcome.open_count;
}

/* Returns the number of open rows. */
static size_t test(const struct run *run, const struct cond *cond, const u32 *rows, size_t count,
		   struct outcome outcome)
{
	if (cond->kind == COND_RANGES || cond->kind == COND_BITS)
		return test_numbers(run, cond, rows, count, outcome);
	if (!cond_is_group(cond))
		return test_pattern(run, cond, rows, count, outcome);

	u32 open[BLOCK];
	struct outcome inner = { outcome.verdicts, cond->kind == COND_ALL, .open = open };
	size_t left = count;

	for (const struct cond *member = cond->first; member && left; member = member->next)
		left = test(run, member, member == cond->first ? rows : open, left, inner);
	for (size_t i = 0; i < count; i++)
		decide(&outcome, rows[i], cond->first ? inner.verdicts[rows[i]] : inner.undecided);
	return outcome.open_count;
}

size_t evaluate(struct evaluator *evaluator, const struct plan *plan, const struct batch *batch,
		const u32 *rows, size_t count, u8 *verdicts)
{
	struct run run = { evaluator, batch };
	u32 open[BLOCK];
	struct outcome outcome = { verdicts, true, .open = open };
	size_t kept = 0;

	for (size_t start = 0; start < count; start += BLOCK) {
		size_t left = MIN(count - start, (size_t)BLOCK);

		for (size_t i = 0; i < plan->parts.count && left; i++)
			left = test(&run, plan->parts.items[i].cond, i ? open : rows + start, left,
				    outcome);
		kept += left;
	}
	return kept;
}

void evaluator_end_segment(struct evaluator *evaluator)
{
	vec_for_each(memo, &evaluator->memos) {
		vec_release(&memo->by_id);
		vec_release(&memo->by_node);
	}
}

void evaluator_release(struct evaluator *evaluator)
{
	evaluator_end_segment(evaluator);
	vec_release(&evaluator->memos);
	u32_map_release(&evaluator->memo_of_value);
	buf_release(&evaluator->text);
	vec_release(&evaluator->path);
}
