/* How reports are laid out, and the pieces of text that they share. */
#pragma once

#include "format/report/shorten.h"
#include "lib/base/file.h"
#include "lib/profile/profile.h"

enum graph_style { STYLE_GRAPH, STYLE_FRACTAL, STYLE_FLAT, STYLE_FOLDED };
enum graph_value { VALUE_PERCENT, VALUE_PERIOD, VALUE_COUNT };

struct layout {
	struct out out;
	size_t width; /* of the terminal; 0 when there is none, and nothing is shortened */
	bool colour;
	bool json;
	bool quiet; /* no comments and no titles */
	const char *separator; /* between columns, in place of padding; or NULL */
	bool samples, periods; /* the columns of -n and --show-total-period */
	enum graph_style graph_style;
	enum graph_value graph_value;

	size_t column; /* that the current line has reached */
	size_t sections; /* printed so far */
	struct buf scratch;
};

void layout_release(struct layout *layout);

/* A line that starts with '#', wrapped to the terminal. */
void layout_comment(struct layout *layout, const char *format, ...) PRINTF(2, 3);
/* What trust_describe() says, as comments or as the JSON member "trust". */
void layout_trust(struct layout *layout, const struct profile *profile);

/* Text of our own, in ASCII. */
void layout_text(struct layout *layout, const char *text);
/* What goes before a cell. */
void layout_gap(struct layout *layout);
/* Cells, aligned to the right. */
void layout_right(struct layout *layout, const char *text, size_t width);
void layout_number(struct layout *layout, u64 number, size_t width);
void layout_percent(struct layout *layout, u64 part, u64 whole, size_t width);
/* Any bytes, shortened to `room` columns unless that is 0. */
void layout_name(struct layout *layout, const char *name, size_t room, enum name_kind kind);
/* What is left of the terminal's line after `reserved` more columns; 0 without a terminal. */
size_t layout_room(const struct layout *layout, size_t reserved);
struct error *layout_end_line(struct layout *layout) MUST_USE;

enum colour { COLOUR_NONE, COLOUR_BOLD, COLOUR_DIM, COLOUR_RED, COLOUR_GREEN, COLOUR_YELLOW };

void layout_colour(struct layout *layout, enum colour colour);

/* The columns that a name takes once it is printable. */
size_t name_width(const char *name);
/* Such as "12.34". */
void add_percent(struct buf *out, u64 part, u64 whole, unsigned int width);
