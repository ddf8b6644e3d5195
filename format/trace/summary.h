/* The HEADER and COUNTS chunks: what a trace says of its recording as a whole. */
#pragma once

#include "format/trace/parts.h"
#include "lib/model/recording.h"

enum { SUMMARY_PARTS = 1 };

/* The counters of a recording at one moment. A zeroed one is all zeros. */
struct tally {
	VEC(struct event_counts) events;
	u64 records[RECORD_TYPES];
	u64 lost_sideband;
};

void tally_take(struct tally *tally, const struct recording *recording);
void tally_release(struct tally *tally);

/* Each fills `out` with the bytes of the chunk's one part. */
void header_encode(const struct recording *recording, u64 start_ns, struct buf *out);
/* Counts are written less those of `before`. */
void counts_encode(const struct recording *recording, const struct tally *before, struct buf *out);

/* Adds the events that the recording lacks. These return false if the bytes are malformed. */
bool header_decode(struct cursor in, struct recording *recording);
/* Adds to the recording what has changed since `seen`, but for `samples`, and updates `seen`. */
bool counts_decode(struct cursor in, struct tally *seen, struct recording *recording);
