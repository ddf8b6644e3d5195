/*
 * The names and fields of the .NET runtime's own events. Its stream gives only their numbers, and
 * newer versions of an event only add fields at its end.
 */
#pragma once

#include "lib/model/recording.h"

#define CLR_PROVIDER "Microsoft-Windows-DotNETRuntime"

#define CLR_GC 0x1ULL
#define CLR_GC_HANDLE 0x2ULL
#define CLR_BINDER 0x4ULL
#define CLR_LOADER 0x8ULL
#define CLR_JIT 0x10ULL
#define CLR_CONTENTION 0x4000ULL
#define CLR_EXCEPTION 0x8000ULL
#define CLR_THREADING 0x10000ULL
#define CLR_COMPILATION 0x1000000000ULL
#define CLR_WAIT_HANDLE 0x40000000000ULL

enum clr_level { CLR_CRITICAL = 1, CLR_ERROR, CLR_WARNING, CLR_INFO, CLR_VERBOSE };

/* Those that trc makes sense of. An event's `config` is its number; a session's own is 0. */
enum clr_event_id {
	CLR_GC_START = 1,
	CLR_GC_END = 2,
	CLR_GC_RESTART_END = 3,
	CLR_GC_SUSPEND_BEGIN = 9,
	CLR_EXCEPTION_THROWN = 80,
	CLR_CONTENTION_STOP = 91,
	CLR_RUNTIME_INFORMATION = 187,
	CLR_EVENT_IDS = 512,
};

enum { CLR_MAX_TEXT = 2048 };

struct clr_layout {
	const char *name; /* NULL for a number that trc does not know */
	u64 keywords;
	enum clr_level level;
	/*
	 * "NAME:TYPE ...", where a field without a name is left out. TYPE is 1, 2, 4 or 8 for an
	 * integer, x for one shown in hex, p a pointer, d a double, n a double to be made an
	 * integer, and s a string.
	 */
	const char *fields;
};

/* By number. Number 0 describes what is kept of an unknown event: its number, as a u32. */
extern const struct clr_layout clr_layouts[CLR_EVENT_IDS];

/* Sets the event's fields, which live in the arena. */
void clr_layout_describe(const struct clr_layout *layout, struct arena *arena, struct event *event);
/*
 * Appends the payload of an event that was described so, made from the runtime's. Fields that an
 * older runtime lacks are 0, and text is cut at CLR_MAX_TEXT bytes.
 */
void clr_layout_convert(const struct clr_layout *layout, const struct event *event,
			struct cursor in, u32 pointer_size, struct buf *out);
/* Steps over UTF-16 text and its NUL, and appends at most `limit` bytes of it as UTF-8. */
void clr_take_text(struct cursor *in, size_t limit, struct buf *out);
