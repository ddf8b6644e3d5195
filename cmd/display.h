/* Standard output for report and diff: its options, and on a terminal its width and the pager. */
#pragma once

#include <sys/types.h>

#include "cmd/options.h"
#include "format/report/layout.h"

/* Start from DISPLAY_INIT. */
struct display {
	struct layout layout;
	bool no_pager;
	pid_t pager;
};

#define DISPLAY_INIT ((struct display){ .layout.out = OUT_STDOUT })

struct option_group display_options(struct display *display);
/* Call once there is something to print, so that messages stay clear of the pager. */
void display_open(struct display *display);
/* Waits until the reader leaves the pager. Flush first. */
void display_release(struct display *display);
