#include "lib/symbol/symbolizer.h"

#include "lib/symbol/contents.h"
#include "lib/symbol/demangle.h"
#include "lib/symbol/kernel.h"
#include "lib/symbol/source.h"
#include "lib/base/spread.h"

/* Symbols that one thread demangles at a time. Fewer are not worth starting a thread for. */
#define SHARE 512

/* What has been worked out for a frame beyond its embedded symbol. */
struct details {
	struct frame_symbol symbol;
	struct source_frames source;
	bool symbol_sought, has_lines;
};

struct object_facts {
	bool exhausted; /* no file has more names than the recorder found */
	bool without_dwarf;
};

/* A text as DWARF or a symbol table has it, and as it is shown. */
DEFINE_MAP(shown_map, const char *, const char *, hash_string, map_equal_strings)

struct symbolizer {
	struct symbolizer_options options;
	struct binaries *binaries;
	struct kernel_symbols *kernel;
	struct buf scratch;
	source_frame_vec levels;

	/* Of the segment: */
	VEC(const char *) names; /* by symbol; NULL until needed */
	size_t prepared;
	VEC(struct details *) details; /* by frame; NULL until needed */
	VEC(struct object_facts) facts; /* by object */
	struct shown_map shown;
	struct arena arena;
	VEC(struct arena) shares;
};

struct symbolizer *symbolizer_new(const struct symbolizer_options *options)
{
	struct symbolizer *symbolizer = NEW(struct symbolizer);

	symbolizer->options = *options;
	symbolizer->options.search.download = true;
	symbolizer->binaries = binaries_new(&symbolizer->options.search);
	/* A trace does not say where its kernel was loaded, so only --kallsyms can add names. */
	symbolizer->kernel = kernel_symbols_recorded(&options->search, NULL, NULL, 0);
	return symbolizer;
}

void symbolizer_end_segment(struct symbolizer *symbolizer)
{
	vec_for_each(share, &symbolizer->shares)
		arena_release(share);
	vec_release(&symbolizer->shares);
	vec_release(&symbolizer->names);
	vec_release(&symbolizer->details);
	vec_release(&symbolizer->facts);
	shown_map_release(&symbolizer->shown);
	arena_release(&symbolizer->arena);
	symbolizer->prepared = 0;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	symbolizer_end_segment(symbolizer);
	binaries_free(symbolizer->binaries);
	kernel_symbols_free(symbolizer->kernel);
	buf_release(&symbolizer->scratch);
	vec_release(&symbolizer->levels);
	free(symbolizer);
}

/* Gives `symbol` itself unless there is something to demangle. */
static const char *display_name(const struct symbolizer *symbolizer, const char *symbol,
				struct buf *scratch, struct arena *arena)
{
	scratch->size = 0;
	if (symbolizer->options.no_demangle || !demangle_into(scratch, symbol))
		return symbol;
	return arena_strndup(arena, buf_cstr(scratch), scratch->size);
}

struct preparation {
	struct symbolizer *symbolizer;
	const struct tables *tables;
	struct arena *arenas;
};

static void prepare_share(void *context, size_t share)
{
	const struct preparation *work = context;
	const struct tables *tables = work->tables;
	const char **names = work->symbolizer->names.items;
	size_t first = work->symbolizer->prepared + share * SHARE;
	AUTO_RELEASE(buf) struct buf scratch = { 0 };
	struct arena arena = { 0 };

	for (size_t i = first; i < MIN(first + SHARE, tables->symbols.count); i++) {
		if (!names[i])
			names[i] =
				display_name(work->symbolizer,
					     tables_string(tables, tables->symbols.items[i].name),
					     &scratch, &arena);
	}
	work->arenas[share] = arena;
}

void symbolizer_prepare(struct symbolizer *symbolizer, const struct tables *tables)
{
	size_t count = tables->symbols.count, old_shares = symbolizer->shares.count;

	if (count < symbolizer->prepared + 2 * SHARE || symbolizer->options.no_demangle)
		return;

	size_t shares = (count - symbolizer->prepared + SHARE - 1) / SHARE;

	vec_extend(&symbolizer->names, count);
	vec_extend(&symbolizer->shares, old_shares + shares);
	spread(prepare_share,
	       &(struct preparation){ symbolizer, tables, symbolizer->shares.items + old_shares },
	       shares);
	symbolizer->prepared = count;
}

struct kept_text {
	const char *raw, *shown;
};

/* Copies of a text from a file, as it is and demangled, that last for the segment. */
static struct kept_text keep(struct symbolizer *symbolizer, const char *text)
{
	if (!text || !*text)
		return (struct kept_text){ 0 };

	struct shown_map_entry *entry = shown_map_insert(&symbolizer->shown, text);

	if (!entry->value) {
		entry->key = arena_strdup(&symbolizer->arena, text);
		entry->value = display_name(symbolizer, entry->key, &symbolizer->scratch,
					    &symbolizer->arena);
	}
	return (struct kept_text){ entry->key, entry->value };
}

static struct details *details_of(struct symbolizer *symbolizer, const struct tables *tables,
				  u32 frame)
{
	vec_extend(&symbolizer->details, tables->frames.count);

	struct details **details = &symbolizer->details.items[frame];

	if (!*details)
		*details = arena_alloc(&symbolizer->arena, sizeof(**details));
	return *details;
}

static struct object_facts *facts_of(struct symbolizer *symbolizer, const struct tables *tables,
				     u32 object)
{
	vec_extend(&symbolizer->facts, tables->objects.count);
	return &symbolizer->facts.items[object];
}

/* NULL for an object that is no file. */
static struct binary *binary_of(struct symbolizer *symbolizer, const struct tables *tables,
				const struct object *object)
{
	struct mapped_file mapped = { .path = tables_string(tables, object->path),
				      .identity = object->identity };

	if (object->kind != OBJECT_FILE && object->kind != OBJECT_VDSO)
		return NULL;
	return binaries_recorded(symbolizer->binaries, &mapped);
}

/*
 * The binary in which to look for the names that the recorder did not find, or NULL. If the same
 * stands in the way now as then, loading its symbols would add nothing.
 */
static struct binary *binary_with_more_names(struct symbolizer *symbolizer,
					     const struct tables *tables, u32 object)
{
	const struct object *row = &tables->objects.items[object];
	bool *exhausted = &facts_of(symbolizer, tables, object)->exhausted;
	struct binary *binary = *exhausted ? NULL : binary_of(symbolizer, tables, row);
	const char *advice = binary && row->advice ? binary_advice(binary) : NULL;

	*exhausted = !binary || (advice && strcmp(advice, tables_string(tables, row->advice)) == 0);
	return *exhausted ? NULL : binary;
}

static struct frame_symbol seek_symbol(struct symbolizer *symbolizer, const struct tables *tables,
				       const struct frame *frame)
{
	const struct object *object = tables_frame_object(tables, frame);
	u64 offset = frame_lookup_offset(frame);
	struct found_symbol found;
	const char *module;

	if (object_is_kernel(object)) {
		if (!kernel_symbols_find(symbolizer->kernel, offset, &found, &module))
			return (struct frame_symbol){ 0 };
	} else {
		struct binary *binary =
			frame->kind == FRAME_DATA ?
				NULL :
				binary_with_more_names(symbolizer, tables, frame->object);

		if (!binary || !binary_find_function(binary, offset, &found))
			return (struct frame_symbol){ 0 };
	}

	struct kept_text name = keep(symbolizer, found.name);

	return (struct frame_symbol){ name.shown, frame->offset - found.start, found.size,
				      name.raw };
}

struct frame_symbol symbolizer_symbol(struct symbolizer *symbolizer, const struct tables *tables,
				      u32 frame)
{
	const struct frame *row = &tables->frames.items[frame];

	if (unlikely(!row->symbol)) {
		if (facts_of(symbolizer, tables, row->object)->exhausted)
			return (struct frame_symbol){ 0 };

		struct details *details = details_of(symbolizer, tables, frame);

		if (!details->symbol_sought)
			details->symbol = seek_symbol(symbolizer, tables, row);
		details->symbol_sought = true;
		return details->symbol;
	}
	vec_extend(&symbolizer->names, tables->symbols.count);

	const struct symbol *symbol = &tables->symbols.items[row->symbol];
	const char **name = &symbolizer->names.items[row->symbol];

	if (!*name)
		*name = display_name(symbolizer, tables_string(tables, symbol->name),
				     &symbolizer->scratch, &symbolizer->arena);
	return (struct frame_symbol){ *name, row->offset - symbol->start, symbol->size,
				      tables_string(tables, symbol->name) };
}

static void release_index(void *index)
{
	source_index_free(index);
}

static struct source_index *index_of(struct symbolizer *symbolizer, struct binary *binary)
{
	struct attachment *attachment = binary_attachment(binary);
	struct contents *contents = attachment->release ? NULL : binary_contents(binary);

	if (contents) {
		struct elf_file *file = contents->file;

		if (!file || !elf_has_dwarf(file->elf))
			file = contents_debug(contents);
		attachment->release = release_index;
		if (file)
			attachment->data = source_index_new(&symbolizer->options.search, file);
	}
	return attachment->data;
}

/* Fills symbolizer->levels with what DWARF says, which may be nothing. */
static void read_levels(struct symbolizer *symbolizer, const struct tables *tables,
			const struct frame *frame, bool lines)
{
	bool *without_dwarf = &facts_of(symbolizer, tables, frame->object)->without_dwarf;
	u64 vaddr;

	if (*without_dwarf || frame->kind == FRAME_DATA)
		return;

	struct binary *binary = binary_of(symbolizer, tables, tables_frame_object(tables, frame));
	struct source_index *index = binary ? index_of(symbolizer, binary) : NULL;

	*without_dwarf = !index;
	if (index && binary_vaddr(binary, frame_lookup_offset(frame), &vaddr))
		source_index_find(index, vaddr, lines, &symbolizer->levels);
}

static struct source_frames describe(struct symbolizer *symbolizer, const struct tables *tables,
				     u32 frame, bool lines)
{
	source_frame_vec *levels = &symbolizer->levels;
	bool no_inline = symbolizer->options.no_inline;

	levels->count = 0;
	if (lines || !no_inline)
		read_levels(symbolizer, tables, &tables->frames.items[frame], lines);
	vec_extend(levels, 1);

	size_t count = no_inline ? 1 : levels->count;
	struct source_frame *kept = arena_alloc(&symbolizer->arena, count * sizeof(*kept));

	for (size_t i = 0; i < count; i++) {
		const struct source_frame *level = &levels->items[i];
		bool inlined = i + 1 < count;
		struct kept_text name = keep(symbolizer, inlined ? level->name : NULL);

		kept[i] = (struct source_frame){ name.shown, keep(symbolizer, level->file).shown,
						 level->line, inlined, name.raw };
	}
	return (struct source_frames){ kept, count };
}

static struct source_frames source_of(struct symbolizer *symbolizer, const struct tables *tables,
				      u32 frame, bool lines)
{
	struct details *details = details_of(symbolizer, tables, frame);

	if (!details->source.count || (lines && !details->has_lines)) {
		details->source = describe(symbolizer, tables, frame, lines);
		details->has_lines = lines;
	}
	/* Each time, since a late JIT map can name a frame after its first use. */
	((struct source_frame *)details->source.items)[details->source.count - 1].name =
		symbolizer_symbol(symbolizer, tables, frame).name;
	return details->source;
}

struct source_frames symbolizer_inlines(struct symbolizer *symbolizer, const struct tables *tables,
					u32 frame)
{
	return source_of(symbolizer, tables, frame, false);
}

struct source_frames symbolizer_lines(struct symbolizer *symbolizer, const struct tables *tables,
				      u32 frame)
{
	return source_of(symbolizer, tables, frame, true);
}

const char *symbolizer_advice(struct symbolizer *symbolizer, const struct tables *tables,
			      u32 object)
{
	const struct object *row = &tables->objects.items[object];
	const char *recorded = row->advice ? tables_string(tables, row->advice) : NULL;
	struct binary *binary = binary_of(symbolizer, tables, row);
	const char *advice = recorded;

	if (binary && (!recorded || binary_contents(binary)))
		advice = binary_advice(binary);
	else if (object_is_kernel(row) && symbolizer->options.search.kallsyms)
		advice = kernel_symbols_advice(symbolizer->kernel);
	if (advice)
		return advice;
	if (row->kind == OBJECT_JIT)
		return "this is generated code; have its runtime write a perf map or a jitdump";
	if (row->kind == OBJECT_UNKNOWN)
		return "no known mapping holds these addresses; if they are callers, record with -g";
	return "no symbol covers these addresses; show them with trc script -F +dsoff";
}
