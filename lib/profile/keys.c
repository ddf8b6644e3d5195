#include "lib/profile/keys.h"

#include <strings.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/profile/memory.h"
#include "lib/profile/selection.h"

static struct cell text_cell(u32 text)
{
	return (struct cell){ text, text };
}

static struct cell scratch_cell(const struct subject *subject)
{
	return text_cell(
		strings_intern(&subject->profile->view->strings, buf_cstr(subject->scratch)));
}

PRINTF(2, 3) static struct cell format_cell(const struct subject *subject, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buf_vprintf(subject->scratch, format, args);
	va_end(args);
	return scratch_cell(subject);
}

static const char *text_of(const struct subject *subject, u32 text)
{
	return view_text(subject->profile->view, text);
}

static u64 value_of(const struct subject *subject)
{
	return context_value(subject->profile, subject->context, subject->key->column);
}

/* The site's function, or the context's variable. */
static u32 function_id(const struct subject *subject)
{
	return subject->site ? subject->site->function : value_of(subject);
}

static const struct function *function_of(const struct subject *subject)
{
	return &subject->profile->view->functions.items[function_id(subject)];
}

static struct cell comm_cell(const struct subject *subject)
{
	return text_cell(subject->context->comm);
}

static struct cell task_cell(const struct subject *subject)
{
	const struct context *context = subject->context;

	return format_cell(subject, "%d:%s",
			   subject->key->flags & KEY_TID ? context->tid : context->pid,
			   text_of(subject, context->comm));
}

static struct cell module_cell(const struct subject *subject)
{
	return text_cell(function_of(subject)->module);
}

static struct cell symbol_cell(const struct subject *subject)
{
	return (struct cell){ function_id(subject), function_of(subject)->name };
}

static struct cell full_name_cell(const struct subject *subject)
{
	view_add_full_name(subject->profile->view, function_id(subject), subject->scratch);
	return scratch_cell(subject);
}

static struct cell offset_cell(const struct subject *subject)
{
	const struct function *function = function_of(subject);
	const struct site *site = subject->site;

	if (!site->image)
		return text_cell(function->name);
	buf_str(subject->scratch,
		text_of(subject, function->unknown ? function->module : function->name));
	buf_str(subject->scratch, "+0x");
	buf_hex(subject->scratch, function->unknown ? site->offset : site->symbol_offset, 0);
	return scratch_cell(subject);
}

/* Files of one name in different directories stay apart. Without a line, the function stands in. */
static struct cell source_cell(const struct subject *subject)
{
	const char *path = text_of(subject, subject->site->file);
	bool with_line = subject->key->part;

	if (!*path)
		return with_line ? full_name_cell(subject) : format_cell(subject, "[unknown]");
	buf_str(subject->scratch, path);
	if (with_line) {
		buf_char(subject->scratch, ':');
		buf_decimal(subject->scratch, subject->site->line, 0);
	}

	struct cell cell = scratch_cell(subject);

	cell.text = strings_intern(&subject->profile->view->strings,
				   path_basename(buf_cstr(subject->scratch)));
	return cell;
}

static struct cell number_cell(const struct subject *subject)
{
	buf_decimal(subject->scratch, value_of(subject), 0);
	return scratch_cell(subject);
}

static struct cell hex_cell(const struct subject *subject)
{
	buf_str(subject->scratch, "0x");
	buf_hex(subject->scratch, value_of(subject), 0);
	return scratch_cell(subject);
}

static struct cell time_cell(const struct subject *subject)
{
	u64 time_ns = value_of(subject);

	if (subject->profile->options.time_step_ns % NS_PER_US)
		return format_cell(subject, "%llu.%09llu", time_ns / NS_PER_SEC,
				   time_ns % NS_PER_SEC);
	return format_cell(subject, "%llu.%06llu", time_ns / NS_PER_SEC,
			   time_ns % NS_PER_SEC / NS_PER_US);
}

static struct cell cgroup_cell(const struct subject *subject)
{
	return text_cell(value_of(subject));
}

static struct cell memory_cell(const struct subject *subject)
{
	memory_describe(subject->scratch, subject->key->part, value_of(subject));
	return scratch_cell(subject);
}

static struct cell weight_cell(const struct subject *subject)
{
	u64 word = value_of(subject);
	bool packed =
		subject->profile->recording->events.items[subject->context->event].weight_struct;
	u64 weights[] = { packed ? (u32)word : word, packed ? (u16)(word >> 32) : 0,
			  packed ? word >> 48 : 0 };

	return format_cell(subject, "%llu", weights[subject->key->part]);
}

static struct cell payload_cell(const struct subject *subject)
{
	const char *line = text_of(subject, value_of(subject));

	for (int i = 0; i < subject->key->part; i++)
		line = strchr(line, '\n') + 1;
	buf_add(subject->scratch, line, strcspn(line, "\n"));
	return scratch_cell(subject);
}

#define OF_SITE(more) .flags = KEY_OF_SITE | (more)
#define OF_COLUMN(which, how) .column = (which), .remedy = (how)
#define OF_MEMORY(which)                                                                           \
	memory_cell, OF_COLUMN(COL_DATA_SRC, "record -d with a memory event, such as mem-faults"), \
		.part = (which)
#define OF_WEIGHT(which) \
	weight_cell, KEY_NUMBER, OF_COLUMN(COL_WEIGHT, "record -W"), .part = (which)

static const struct sort_key all_keys[] = {
	{ "comm", NULL, "Command", comm_cell, .flags = KEY_COMM },
	{ "pid", "tid", "Pid:Command", task_cell, .flags = KEY_COMM | KEY_PID | KEY_TID },
	{ "tgid", NULL, "Tgid:Command", task_cell, .flags = KEY_COMM | KEY_PID },
	{ "dso", NULL, "Shared Object", module_cell, OF_SITE(KEY_MODULE | KEY_FILE) },
	{ "sym", "symbol", "Symbol", symbol_cell, OF_SITE(KEY_FUNCTION) },
	{ "name", NULL, "Name", full_name_cell, OF_SITE(KEY_FUNCTION | KEY_MODULE) },
	{ "symoff", NULL, "Symbol Offset", offset_cell, OF_SITE(KEY_OFFSETS) },
	{ "srcline", NULL, "Source:Line", source_cell, OF_SITE(KEY_LINES), .part = true },
	{ "srcfile", NULL, "Source File", source_cell, OF_SITE(KEY_LINES) },
	{ "cpu", NULL, "CPU", number_cell, KEY_NUMBER,
	  OF_COLUMN(COL_CPU, "perf record --sample-cpu") },
	{ "time", NULL, "Time", time_cell, KEY_NUMBER, OF_COLUMN(COL_TIME, "perf record -T") },
	{ "period", NULL, "Period", number_cell, KEY_NUMBER, OF_COLUMN(COL_PERIOD, "record") },
	{ "cgroup", NULL, "Cgroup", cgroup_cell,
	  OF_COLUMN(COL_CGROUP, "a filter on cgroup, or perf record --all-cgroups") },
	{ "op", "mem_op", "Op", OF_MEMORY(MEMORY_OP) },
	{ "mem", "mem_lvl", "Level", OF_MEMORY(MEMORY_LEVEL) },
	{ "snoop", "mem_snoop", "Snoop", OF_MEMORY(MEMORY_SNOOP) },
	{ "tlb", "mem_dtlb", "TLB", OF_MEMORY(MEMORY_TLB) },
	{ "locked", "mem_lock", "Locked", OF_MEMORY(MEMORY_LOCK) },
	{ "blocked", "mem_blk", "Blocked", OF_MEMORY(MEMORY_BLOCK) },
	{ "symbol_daddr", NULL, "Data Symbol", symbol_cell, OF_COLUMN(COL_DATA, "record -d") },
	{ "dso_daddr", NULL, "Data Object", module_cell, KEY_FILE,
	  OF_COLUMN(COL_DATA, "record -d") },
	{ "daddr", NULL, "Data Address", hex_cell, OF_COLUMN(COL_ADDR, "record -d") },
	{ "phys_daddr", NULL, "Physical Address", hex_cell,
	  OF_COLUMN(COL_PHYS_ADDR, "record --phys-data") },
	{ "data_page_size", NULL, "Data Page Size", number_cell, KEY_NUMBER,
	  OF_COLUMN(COL_DATA_PAGE_SIZE, "record --data-page-size") },
	{ "code_page_size", NULL, "Code Page Size", number_cell, KEY_NUMBER,
	  OF_COLUMN(COL_CODE_PAGE_SIZE, "record --code-page-size") },
	{ "transaction", NULL, "Transaction", hex_cell,
	  OF_COLUMN(COL_TRANSACTION, "record --transaction") },
	{ "local_weight", "weight", "Local Weight", OF_WEIGHT(0) },
	{ "local_ins_lat", "ins_lat", "Instruction Latency", OF_WEIGHT(1) },
	{ "local_retire_lat", "retire_lat", "Retire Latency", OF_WEIGHT(2) },
};

static u64 columns_of(const struct sort_keys *keys)
{
	u64 columns = 0;

	for (size_t i = 0; i < keys->count; i++)
		columns |= keys->items[i]->remedy ? BIT(keys->items[i]->column) : 0;
	return columns;
}

static struct error *add_key(struct sort_keys *keys, const struct sort_key *key)
{
	for (size_t i = 0; i < keys->count; i++) {
		if (keys->items[i] == key)
			return NULL;
	}
	if (keys->count == MAX_SORT_KEYS)
		return error_usage("more than %d keys", MAX_SORT_KEYS);
	keys->items[keys->count++] = key;
	keys->flags |= key->flags;
	if (__builtin_popcountll(columns_of(keys)) > CONTEXT_VALUES)
		return error_usage("the keys read more than %d fields of a sample", CONTEXT_VALUES);
	return NULL;
}

/* `recording` may be NULL; otherwise the fields of its events are keys too. */
static struct error *no_such_key(const char *name, const struct recording *recording)
{
	AUTO_RELEASE(buf) struct buf names = { 0 };
	struct nearest nearest = { .word = name };

	for (const struct sort_key *key = all_keys; key < all_keys + ARRAY_SIZE(all_keys); key++) {
		nearest_offer(&nearest, key->name);
		if (key->alias)
			nearest_offer(&nearest, key->alias);
		buf_printf(&names, " %s", key->name);
	}
	for (size_t i = 0; recording && i < recording->events.count; i++) {
		const struct event *event = &recording->events.items[i];

		if (event->field_count)
			buf_printf(&names, "; for %s: trace", event->name);
		for (size_t k = 0; k < event->field_count; k++) {
			if (starts_with(event->fields[k].name, "common_"))
				continue;
			nearest_offer(&nearest, event->fields[k].name);
			buf_printf(&names, " %s", event->fields[k].name);
		}
	}

	struct error *error =
		nearest.best ? error_usage("no key '%s'; did you mean '%s'?", name, nearest.best) :
			       error_usage("no key '%s'", name);

	return error_hint(error, "the keys are:%s", buf_cstr(&names));
}

static struct error *add_payload_key(struct sort_keys *keys, const char *name)
{
	bool whole = strcasecmp(name, "trace") == 0;

	for (size_t i = 0; i < keys->payload_count; i++) {
		if (strcasecmp(name, keys->payloads[i].name) == 0)
			return NULL;
	}
	if (keys->count == MAX_SORT_KEYS)
		return error_usage("more than %d keys", MAX_SORT_KEYS);

	struct payload_key *own = &keys->payloads[keys->payload_count];

	memcpy(own->name, name, strlen(name) + 1);
	own->key = (struct sort_key){ .name = whole ? "trace" : own->name,
				      .title = whole ? "Trace output" : own->name,
				      .cell = payload_cell,
				      .flags = KEY_PAYLOAD | (whole ? 0 : KEY_FIELD),
				      OF_COLUMN(COL_PAYLOAD, "a tracepoint or a probe"),
				      .part = (int)keys->payload_count++ };
	return add_key(keys, &own->key);
}

struct error *sort_keys_add(struct sort_keys *keys, const char *name)
{
	for (const struct sort_key *key = all_keys; key < all_keys + ARRAY_SIZE(all_keys); key++) {
		if (strcasecmp(name, key->name) == 0 ||
		    (key->alias && strcasecmp(name, key->alias) == 0))
			return add_key(keys, key);
	}
	return keys->takes_payloads && strlen(name) < MAX_KEY_NAME ? add_payload_key(keys, name) :
								     no_such_key(name, NULL);
}

struct error *sort_keys_parse(struct sort_keys *keys, const char *list)
{
	AUTO_FREE char *copy = xstrdup(list);

	for (char *rest = copy; rest;) {
		const char *name = strsep(&rest, ", \t\r\n");

		/* perf names the order of its rows among the keys. */
		if (*name && strcasecmp(name, "overhead") != 0)
			TRY(sort_keys_add(keys, name));
	}
	return keys->count ? NULL : error_usage("no key; the usual ones are comm,dso,sym");
}

void sort_keys_require(const struct sort_keys *keys, struct view_options *view,
		       struct profile_options *profile)
{
	bool lines = keys->flags & KEY_LINES;

	profile->comm = keys->flags & KEY_COMM;
	profile->pid = keys->flags & KEY_PID;
	profile->tid = keys->flags & KEY_TID;
	profile->columns = columns_of(keys);
	if (keys->flags & KEY_OFFSETS)
		view->detail = lines ? DETAIL_ADDRESSES : DETAIL_OFFSETS;
	else
		view->detail = lines ? DETAIL_LINES : DETAIL_FUNCTIONS;
	/* Each frame then has its innermost line, and the function that its offset counts from. */
	if (view->detail != DETAIL_FUNCTIONS && view->inlines == INLINES_DEFAULT)
		view->inlines = INLINES_NEVER;
	view->plain_leaves = view->inlines == INLINES_DEFAULT;
}

const struct field *sort_key_field(const struct sort_key *key, const struct event *event)
{
	const char *dot = strrchr(key->name, '.');
	char owner[MAX_KEY_NAME] = "";

	if (!dot)
		return event_field(event, key->name);
	memcpy(owner, key->name, dot - key->name);
	return event_name_matches(event, owner) ? event_field(event, dot + 1) : NULL;
}

static struct error *settle_field(struct sort_key *key, const struct recording *recording,
				  const struct sample_selection *selection)
{
	bool found = false, number = true;

	vec_for_each(event, &recording->events) {
		const struct field *field = sort_key_field(key, event);

		if (field && selection_wants_event(selection, event)) {
			found = true;
			number &= field->kind == FIELD_UNSIGNED || field->kind == FIELD_SIGNED;
		}
	}
	key->flags |= number ? KEY_NUMBER : 0;
	return found ? NULL : error_wrap(no_such_key(key->name, recording), "--sort");
}

struct error *sort_keys_check(struct sort_keys *keys, const struct recording *recording,
			      const struct sample_selection *selection)
{
	bool suited = !recording->events.count;

	for (size_t i = 0; i < keys->payload_count; i++) {
		if (keys->payloads[i].key.flags & KEY_FIELD)
			TRY(settle_field(&keys->payloads[i].key, recording, selection));
	}
	for (size_t i = 0; i < keys->count; i++) {
		const struct sort_key *key = keys->items[i];

		if (key->remedy && !selection_has_column(selection, recording, key->column))
			return error_hint(error_usage("the samples lack the field for the key '%s'",
						      key->name),
					  "it comes with %s", key->remedy);
	}
	vec_for_each(event, &recording->events)
		suited |= sort_keys_suit(keys, event) && selection_wants_event(selection, event);
	return suited ? NULL : error_usage("--sort: no one event has the fields for all the keys");
}

bool sort_keys_suit(const struct sort_keys *keys, const struct event *event)
{
	for (size_t i = 0; i < keys->count; i++) {
		if (keys->items[i]->flags & KEY_FIELD && !sort_key_field(keys->items[i], event))
			return false;
	}
	return !(columns_of(keys) & ~event->columns);
}
