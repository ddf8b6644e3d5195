/* Reads the stream of an EventPipe session: the nettrace format, versions 4 and 5. Does no I/O. */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/error.h"

/* An event of the runtime's own provider. It points into the stream until the visitor returns. */
struct nettrace_event {
	u32 id;
	u64 thread; /* its tid in the runtime's pid namespace */
	u64 time_ns, session_start_ns; /* on the runtime's monotonic clock */
	u32 pointer_size; /* 4 or 8 */
	struct cursor payload;
	struct cursor stack; /* pointers, leaf first */
};

typedef void nettrace_visitor(void *context, const struct nettrace_event *event);

struct nettrace;

struct nettrace *nettrace_new(nettrace_visitor *visit, void *context);
void nettrace_free(struct nettrace *stream);
DEFINE_AUTO(nettrace)

/* Takes the next bytes, cut anywhere. Give it no more after an error. */
struct error *nettrace_feed(struct nettrace *stream, const void *data, size_t size) MUST_USE;
/* Whether the stream has come to its proper end. */
bool nettrace_ended(const struct nettrace *stream);
/* How many events the runtime has dropped, by the gaps in their numbers. */
u64 nettrace_lost(const struct nettrace *stream);
