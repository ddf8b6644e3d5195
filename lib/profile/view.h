/*
 * A view turns the stacks of a segment into paths in one call tree of named frames. It names each
 * distinct stack once, expands inlined calls and applies the stack patterns. Its ids are indexes,
 * with 0 as a blank row, and they outlive segments and inputs. For one thread.
 */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/error.h"
#include "lib/model/tables.h"
#include "lib/symbol/search.h"

typedef VEC(const char *) text_vec;

/* What tells two sites of one function apart. Less detail gives a smaller tree. */
enum view_detail {
	DETAIL_FUNCTIONS,
	DETAIL_LINES, /* `file` and `line` */
	DETAIL_OFFSETS, /* `image` and `offset` */
	DETAIL_ADDRESSES, /* all four */
};

enum view_inlines {
	INLINES_DEFAULT, /* the view expands them; a command may choose otherwise */
	INLINES_ALWAYS,
	INLINES_NEVER,
};

/* The text must outlive the view. */
struct view_options {
	struct search_options search;
	enum view_detail detail;
	enum view_inlines inlines;
	bool no_demangle;
	bool leaves_only; /* callers are not needed, so paths may have one frame */
	bool plain_leaves; /* a path that would have one frame gets no inlined calls either */
	/* A function that calls itself is one frame, as in groups. */
	bool collapse_recursion;
	bool across_builds; /* names lose what changes from build to build, such as ".isra.0" */
	bool overloads_apart; /* C++ functions of one name stay apart; see view_name_overloads() */
	bool any_module; /* with DETAIL_FUNCTIONS: in paths, functions of one name are one */
	text_vec group_pats, fold_pats, inc_pats, exc_pats; /* each a list, split at ';' */
	double fold_percent; /* see fold.h */
	text_vec dsos, symbols; /* if any, a stack is hidden unless it was sampled in one of each */
};

/* Text is an id for view_text(), and holds any bytes. */
struct function {
	u32 name; /* demangled; "[unknown]" without a symbol; or the name of a group */
	u32 module; /* "libc.so.6", "[kernel.kallsyms]", "[unknown]"; "" for a group or a marker */
	u32 path; /* the module's whole path, as first seen */
	u32 raw_name; /* as in the symbol table under DETAIL_ADDRESSES; otherwise `name` */
	enum object_kind kind;
	bool unknown; /* there is no symbol */
	bool group; /* made by a group pattern */
};

/* One build of a module. */
struct image {
	u32 path;
	enum object_kind kind;
	struct identity identity;
	u64 start, size, file_offset; /* a mapping that covers its sites; size 0 if there is none */
};

/* A place in a function. A group's site has only `function`. */
struct site {
	u64 offset; /* frame_lookup_offset() of the frame, which its inlined sites share */
	u32 function;
	u32 image;
	u32 file, line; /* 0 when unknown */
	u32 inlined; /* 1 if the compiler put it inside the site that calls it */
	u32 symbol_offset; /* with `offset`: from the start of the symbol */
};

/* A path is its leaf's call. The parent is the caller and has a lower id; roots have parent 0. */
struct call {
	u32 parent;
	u32 site;
};

/* In place of a path. */
#define PATH_EXCLUDED UINT32_MAX /* by the patterns */
#define PATH_HIDDEN (UINT32_MAX - 1) /* by `dsos` or `symbols` */

struct view {
	struct view_options options;
	struct strings strings;
	VEC(struct function) functions;
	VEC(struct image) images;
	VEC(struct site) sites;
	VEC(struct call) calls;
	u32_vec paths; /* by node of the current segment; 0 while not known */
	struct view_state *state;
};

struct error *view_new(const struct view_options *options, struct view **out) MUST_USE;
void view_free(struct view *view);
DEFINE_AUTO(view)

/* Whether patterns may rename or remove frames, so that paths differ from the recorded stacks. */
bool view_rewrites(const struct view_options *options);
/* Whether some stacks may have no path. */
bool view_selects(const struct view_options *options);

u32 view_find_path(struct view *view, struct tables *tables, u32 stack);

/*
 * The path of a COL_STACK value; the empty stack has one unknown frame. The vectors may move.
 * JIT names can arrive late, so a sink that can wait should ask in its end_segment().
 */
static inline u32 view_path(struct view *view, struct tables *tables, u32 stack)
{
	if (likely(stack < view->paths.count && view->paths.items[stack]))
		return view->paths.items[stack];
	return view_find_path(view, tables, stack);
}

static inline bool path_is_shown(u32 path)
{
	return path < PATH_HIDDEN;
}

/* The function or variable that holds a frame, whatever the patterns say. */
u32 view_frame_function(struct view *view, struct tables *tables, u32 frame);
/* The view's own, whose segments end with the view's. */
struct symbolizer *view_symbolizer(const struct view *view);
/* Once the last path is found: adds the parameters to the names that several functions share. */
void view_name_overloads(struct view *view);
/* Forgets the segment's ids. */
void view_end_segment(struct view *view);
/* From now on, the path of a stack is what this array, by call, gives for it. Takes the array. */
void view_redirect(struct view *view, u32_vec *targets);

static inline const char *view_text(const struct view *view, u32 id)
{
	return strings_get(&view->strings, id);
}

static inline const struct site *view_call_site(const struct view *view, u32 call)
{
	return &view->sites.items[view->calls.items[call].site];
}

static inline const struct function *view_call_function(const struct view *view, u32 call)
{
	return &view->functions.items[view_call_site(view, call)->function];
}

/* What patterns match: "module!symbol", or the name of a group or marker. */
void view_add_full_name(const struct view *view, u32 id, struct buf *out);
/* The same, until the view is next used. */
const char *view_full_name(struct view *view, u32 function);
