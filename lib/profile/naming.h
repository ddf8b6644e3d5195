/* The half of a view that turns frames into its functions and sites. Only for lib/profile. */
#pragma once

#include "lib/profile/view.h"

struct naming;

/* Outermost first. They last until the next call. */
struct frame_sites {
	const u32 *items;
	u32 count;
};

/* Fills the view's strings, functions, images and sites. */
struct naming *naming_new(struct view *view);
void naming_free(struct naming *naming);
void naming_end_segment(struct naming *naming);

struct frame_sites naming_sites(struct naming *naming, const struct tables *tables, u32 frame);
/* The one site that a frame has without its inlined calls, and without a line. */
struct frame_sites naming_plain_site(struct naming *naming, const struct tables *tables, u32 frame);
u32 naming_function(struct naming *naming, const struct tables *tables, u32 frame);
u32 naming_group_site(struct naming *naming, const char *name);
/* The name with its parameters, until the next call; NULL if they are not known. */
const char *naming_signature(struct naming *naming, u32 function);
void naming_name_overloads(struct naming *naming);
struct symbolizer *naming_symbolizer(const struct naming *naming);
