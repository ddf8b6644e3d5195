#include "lib/profile/naming.h"

#include <ctype.h>

#include "lib/base/file.h"
#include "lib/symbol/demangle.h"
#include "lib/symbol/symbolizer.h"

#define UNKNOWN "[unknown]"

struct image_key {
	u64 path;
	struct identity identity;
};

DEFINE_MAP(site_map, struct site, u32, map_hash_struct, map_equal_structs)
DEFINE_MAP(image_map, struct image_key, u32, map_hash_struct, map_equal_structs)

/* What is known of a segment's object. */
struct named_object {
	bool known;
	u32 module, path, image;
	u32 unknown_function;
};

/* The function of a segment's symbol, as long as it is used with one object. */
struct named_symbol {
	u32 object, function;
};

/* What tells a function from its overloads. Parameters are demangled only where names collide. */
struct overload {
	const char *symbol; /* the first mangled one that it had, or NULL */
	bool shares_name;
	bool vague; /* it also stands for frames that came without a mangled name */
};

struct naming {
	struct view *view;
	struct symbolizer *symbolizer;
	struct u32_map functions; /* by module and name */
	struct site_map sites;
	struct image_map images;
	u32_vec plain_sites; /* by function * 2 + inlined: the sites that have no further detail */
	u32 plain_site; /* the last that was asked for */
	VEC(struct overload) overloads; /* by function */
	struct u32_map
		by_signature; /* functions, by the first of their name and a symbol or signature */
	struct arena symbol_text;
	struct buf scratch;

	/* These are by the ids of the segment. */
	VEC(struct named_object) objects;
	VEC(struct named_symbol) symbols;
	u32_vec frames; /* where in `runs` a frame's sites are, or 0 */
	u32_vec runs; /* a count, then that many sites */
	size_t mappings_seen;
};

struct naming *naming_new(struct view *view)
{
	struct naming *naming = NEW(struct naming);
	struct symbolizer_options options = { .search = view->options.search,
					      .no_inline = view->options.inlines == INLINES_NEVER,
					      .no_demangle = view->options.no_demangle };

	naming->view = view;
	naming->symbolizer = symbolizer_new(&options);
	vec_extend(&view->functions, 1);
	vec_extend(&view->images, 1);
	vec_extend(&view->sites, 1);
	return naming;
}

void naming_end_segment(struct naming *naming)
{
	symbolizer_end_segment(naming->symbolizer);
	vec_release(&naming->objects);
	vec_release(&naming->symbols);
	vec_release(&naming->frames);
	vec_release(&naming->runs);
	naming->mappings_seen = 0;
}

void naming_free(struct naming *naming)
{
	naming_end_segment(naming);
	symbolizer_free(naming->symbolizer);
	u32_map_release(&naming->functions);
	site_map_release(&naming->sites);
	image_map_release(&naming->images);
	vec_release(&naming->plain_sites);
	vec_release(&naming->overloads);
	u32_map_release(&naming->by_signature);
	arena_release(&naming->symbol_text);
	buf_release(&naming->scratch);
	free(naming);
}

static u32 intern(struct naming *naming, const char *text)
{
	return strings_intern(&naming->view->strings, text);
}

static u32 module_name(struct naming *naming, enum object_kind kind, const char *path)
{
	const char *name = path_basename(path);

	if (!naming->view->options.across_builds)
		return intern(naming, name);
	if (kind == OBJECT_JIT)
		return intern(naming, "[jit]");

	const char *version = strstr(name, ".so.");
	AUTO_FREE char *bare =
		xstrndup(name, version ? (size_t)(version - name) + 3 : strlen(name));

	return intern(naming, bare);
}

static struct named_object *name_object(struct naming *naming, const struct tables *tables, u32 id)
{
	vec_extend(&naming->objects, tables->objects.count);

	struct named_object *named = &naming->objects.items[id];
	const struct object *object = &tables->objects.items[id];

	if (likely(named->known) || object->kind == OBJECT_MARKER)
		return named;

	const char *path = *tables_string(tables, object->path) ?
				   tables_string(tables, object->path) :
				   UNKNOWN;

	named->known = true;
	named->path = intern(naming, path);
	named->module = module_name(naming, object->kind, path);

	u32 *image = image_map_slot(&naming->images,
				    (struct image_key){ named->path, object->identity });

	if (!*image)
		*image = vec_push(&naming->view->images, (struct image){
								 .path = named->path,
								 .kind = object->kind,
								 .identity = object->identity,
							 });
	named->image = *image;
	return named;
}

/* Widens each image over the new mappings of its objects, at the address that it had first. */
static void place_images(struct naming *naming, const struct tables *tables)
{
	for (; naming->mappings_seen < tables->mappings.count; naming->mappings_seen++) {
		const struct mapping *mapping = &tables->mappings.items[naming->mappings_seen];

		if (!mapping->size)
			continue;

		u32 id = name_object(naming, tables, mapping->object)->image;
		struct image *image = &naming->view->images.items[id];

		if (!image->size) {
			image->start = mapping->start;
			image->file_offset = mapping->file_offset;
		}

		u64 low = MIN(image->file_offset, mapping->file_offset);
		u64 high =
			MAX(image->file_offset + image->size, mapping->file_offset + mapping->size);

		image->start -= image->file_offset - low;
		image->file_offset = low;
		image->size = high - low;
	}
}

/* Leaves out the marks of a compiler's clones, and the hash that ends a Rust name. */
static const char *name_across_builds(struct naming *naming, const char *name)
{
	static const char *const clones[] = { " [clone ",   ".isra.", ".constprop.", ".part.",
					      ".lto_priv.", ".llvm.", ".__uniq.",    ".cold." };
	enum { RUST_HASH_DIGITS = 16, RUST_HASH = RUST_HASH_DIGITS + 3 };
	size_t length = strlen(name) - (ends_with(name, ".cold") ? strlen(".cold") : 0);

	for (size_t i = 0; i < ARRAY_SIZE(clones); i++) {
		const char *mark = strstr(name, clones[i]);

		if (mark && (!i || isdigit((u8)mark[strlen(clones[i])])))
			length = MIN(length, (size_t)(mark - name));
	}
	if (length > RUST_HASH && starts_with(name + length - RUST_HASH, "::h") &&
	    strspn(name + length - RUST_HASH_DIGITS, "0123456789abcdef") == RUST_HASH_DIGITS)
		length -= RUST_HASH;
	naming->scratch.size = 0;
	buf_add(&naming->scratch, name, length);
	return length ? buf_cstr(&naming->scratch) : name;
}

static u32 add_function(struct naming *naming, struct function function)
{
	u64 module = function.group ? UINT32_MAX : function.module;
	u32 *id = u32_map_slot(&naming->functions, module << 32 | function.name);

	if (!*id)
		*id = vec_push(&naming->view->functions, function);
	return *id;
}

static const char *signature_of(struct naming *naming, const char *symbol)
{
	naming->scratch.size = 0;
	return symbol && demangle_signature(&naming->scratch, symbol) ? buf_cstr(&naming->scratch) :
									NULL;
}

const char *naming_signature(struct naming *naming, u32 function)
{
	vec_extend(&naming->overloads, function + 1);
	return signature_of(naming, naming->overloads.items[function].symbol);
}

static u32 *overload_slot(struct naming *naming, u32 first, const char *text)
{
	return u32_map_slot(&naming->by_signature, (u64)first << 32 | intern(naming, text ?: ""));
}

/* `first` has the same name under another symbol, which may be no more than a copy of this one. */
static u32 find_overload(struct naming *naming, u32 first, const char *symbol)
{
	if (!naming->overloads.items[first].shares_name)
		*overload_slot(naming, first, naming_signature(naming, first)) = first;

	u32 *id = overload_slot(naming, first, signature_of(naming, symbol));

	if (*id)
		return *id;

	struct function namesake = naming->view->functions.items[first];

	*id = vec_push(&naming->view->functions, namesake);
	vec_extend(&naming->overloads, *id + 1);
	naming->overloads.items[first].shares_name = true;
	naming->overloads.items[*id] =
		(struct overload){ .symbol = arena_strdup(&naming->symbol_text, symbol),
				   .shares_name = true };
	return *id;
}

/* Of the functions that have the name of `first`, the one with this symbol. */
static u32 overload_of(struct naming *naming, u32 first, const char *symbol)
{
	vec_extend(&naming->overloads, first + 1);

	struct overload *known = &naming->overloads.items[first];

	if (!symbol || !starts_with(symbol, "_Z")) {
		known->vague = true;
	} else if (!known->symbol) {
		known->symbol = arena_strdup(&naming->symbol_text, symbol);
	} else if (strcmp(known->symbol, symbol) != 0) {
		u32 id = *overload_slot(naming, first, symbol) ?:
								 find_overload(naming, first, symbol);

		return *overload_slot(naming, first, symbol) = id;
	}
	return first;
}

void naming_name_overloads(struct naming *naming)
{
	for (u32 id = 0; id < naming->overloads.count; id++) {
		const struct overload *overload = &naming->overloads.items[id];
		const char *signature = overload->shares_name && !overload->vague ?
						naming_signature(naming, id) :
						NULL;

		if (signature)
			naming->view->functions.items[id].name = intern(naming, signature);
	}
}

/* `name` is NULL if it is unknown, and `symbol` may be. */
static u32 function_in(struct naming *naming, const struct tables *tables, u32 object_id,
		       const char *name, const char *symbol)
{
	struct named_object *object = name_object(naming, tables, object_id);
	bool unknown = !name || !*name;

	if (unknown && object->unknown_function)
		return object->unknown_function;
	if (!unknown && naming->view->options.across_builds)
		name = name_across_builds(naming, name);

	struct function function = { .name = intern(naming, unknown ? UNKNOWN : name),
				     .module = object->module,
				     .path = object->path,
				     .kind = tables->objects.items[object_id].kind,
				     .unknown = unknown };

	const struct view_options *options = &naming->view->options;

	function.raw_name = !unknown && symbol && options->detail == DETAIL_ADDRESSES ?
				    intern(naming, symbol) :
				    function.name;

	u32 id = add_function(naming, function);

	if (unknown)
		object->unknown_function = id;
	else if (options->overloads_apart && !options->no_demangle)
		id = overload_of(naming, id, symbol);
	return id;
}

u32 naming_function(struct naming *naming, const struct tables *tables, u32 frame_id)
{
	const struct frame *frame = &tables->frames.items[frame_id];

	vec_extend(&naming->symbols, tables->symbols.count);

	struct named_symbol *symbol = &naming->symbols.items[frame->symbol];

	if (likely(symbol->function && symbol->object == frame->object))
		return symbol->function;

	struct frame_symbol found = symbolizer_symbol(naming->symbolizer, tables, frame_id);
	u32 function = function_in(naming, tables, frame->object, found.name, found.symbol);

	if (frame->symbol)
		*symbol = (struct named_symbol){ frame->object, function };
	return function;
}

static u32 add_site(struct naming *naming, struct site site)
{
	u32 *id;

	if (site.image || site.file || site.line) {
		id = site_map_slot(&naming->sites, site);
	} else {
		vec_extend(&naming->plain_sites, 2 * naming->view->functions.count);
		id = &naming->plain_sites.items[2 * site.function + site.inlined];
	}
	if (!*id)
		*id = vec_push(&naming->view->sites, site);
	return *id;
}

u32 naming_group_site(struct naming *naming, const char *name)
{
	u32 text = intern(naming, name);
	struct function group = { .name = text, .raw_name = text, .group = true };

	return add_site(naming, (struct site){ .function = add_function(naming, group) });
}

static struct source_frames source_levels(struct naming *naming, const struct tables *tables,
					  u32 frame)
{
	static const struct source_frame alone = { 0 };
	const struct view_options *options = &naming->view->options;

	if (options->detail == DETAIL_LINES || options->detail == DETAIL_ADDRESSES)
		return symbolizer_lines(naming->symbolizer, tables, frame);
	if (options->inlines != INLINES_NEVER)
		return symbolizer_inlines(naming->symbolizer, tables, frame);
	return (struct source_frames){ &alone, 1 };
}

static struct site holder_site(struct naming *naming, const struct tables *tables, u32 frame_id)
{
	const struct frame *frame = &tables->frames.items[frame_id];
	struct site site = { .function = naming_function(naming, tables, frame_id) };

	if (naming->view->options.detail >= DETAIL_OFFSETS &&
	    tables_frame_object(tables, frame)->kind != OBJECT_MARKER) {
		struct frame_symbol symbol =
			symbolizer_symbol(naming->symbolizer, tables, frame_id);

		place_images(naming, tables);
		site.image = name_object(naming, tables, frame->object)->image;
		site.offset = frame_lookup_offset(frame);
		site.symbol_offset = symbol.name ? symbol.offset : 0;
	}
	return site;
}

struct frame_sites naming_plain_site(struct naming *naming, const struct tables *tables, u32 frame)
{
	naming->plain_site = add_site(naming, holder_site(naming, tables, frame));
	return (struct frame_sites){ &naming->plain_site, 1 };
}

static void add_run(struct naming *naming, const struct tables *tables, u32 frame_id)
{
	const struct frame *frame = &tables->frames.items[frame_id];
	struct site site = holder_site(naming, tables, frame_id);
	u32 holder = site.function;
	struct source_frames levels = source_levels(naming, tables, frame_id);

	naming->frames.items[frame_id] = vec_push(&naming->runs, levels.count);
	for (size_t i = levels.count; i--;) {
		const struct source_frame *level = &levels.items[i];

		site.function = level->inlined ? function_in(naming, tables, frame->object,
							     level->name, level->symbol) :
						 holder;
		site.inlined = level->inlined && !naming->view->options.across_builds;
		site.file = level->file ? intern(naming, level->file) : 0;
		site.line = level->line;

		u32 id = add_site(naming, site);

		vec_push(&naming->runs, id);
	}
}

struct frame_sites naming_sites(struct naming *naming, const struct tables *tables, u32 frame)
{
	vec_extend(&naming->frames, tables->frames.count);
	if (!naming->frames.items[frame]) {
		vec_extend(&naming->runs, 1);
		add_run(naming, tables, frame);
	}

	const u32 *run = &naming->runs.items[naming->frames.items[frame]];

	return (struct frame_sites){ run + 1, *run };
}

struct symbolizer *naming_symbolizer(const struct naming *naming)
{
	return naming->symbolizer;
}
