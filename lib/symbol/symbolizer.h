/*
 * Names, inlined calls and source lines for the frames of a finished recording. Each is worked out
 * once, and what is returned lasts until symbolizer_end_segment(). Names are arbitrary bytes: show
 * them through lib/base/text.h. One thread at a time.
 */
#pragma once

#include "lib/symbol/search.h"

struct symbolizer;

struct symbolizer_options {
	struct search_options search;
	bool no_inline, no_demangle;
};

/* The function or variable that holds a frame. */
struct frame_symbol {
	const char *name; /* demangled, without parameters; NULL if unknown */
	u64 offset; /* of the frame from the symbol's start */
	u64 size;
	const char *symbol; /* not demangled; NULL if unknown */
};

/* One level of the source behind a frame. */
struct source_frame {
	const char *name; /* NULL if unknown */
	const char *file; /* with its directory; NULL if unknown or not asked for */
	u32 line; /* 0 if unknown */
	bool inlined; /* true for all but the last level */
	const char *symbol; /* of an inlined level: its name, not demangled; or NULL */
};

/* Innermost first. There is always a last level, which has the name of the frame's symbol. */
struct source_frames {
	const struct source_frame *items;
	size_t count;
};

struct symbolizer *symbolizer_new(const struct symbolizer_options *options);
void symbolizer_free(struct symbolizer *symbolizer);
DEFINE_AUTO(symbolizer)

/* Call before the tables restart, or before passing other tables. Files stay open. */
void symbolizer_end_segment(struct symbolizer *symbolizer);

/*
 * Optional: demangles on all cores the symbols that the tables have gained since the last call.
 * For callers that will ask about most frames. Cheap when there are few.
 */
void symbolizer_prepare(struct symbolizer *symbolizer, const struct tables *tables);

/* Opens no file for a frame that has a symbol, and is then as cheap as an array lookup. */
struct frame_symbol symbolizer_symbol(struct symbolizer *symbolizer, const struct tables *tables,
				      u32 frame);
/* The calls that were inlined at a frame, without files and lines. One level under no_inline. */
struct source_frames symbolizer_inlines(struct symbolizer *symbolizer, const struct tables *tables,
					u32 frame);
/* The same with files and lines. Under no_inline, the one level has the innermost line. */
struct source_frames symbolizer_lines(struct symbolizer *symbolizer, const struct tables *tables,
				      u32 frame);

/* For an object with unnamed frames: why, and the remedy, as one phrase. Never NULL. */
const char *symbolizer_advice(struct symbolizer *symbolizer, const struct tables *tables,
			      u32 object);
