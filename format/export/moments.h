/* Samples with their times, for the formats that show when things happened. For one thread. */
#pragma once

#include "lib/model/batch.h"
#include "lib/profile/view.h"

enum thread_state { STATE_RUNNING, STATE_RUNNABLE, STATE_BLOCKED };

/* A sample, or several that differ only in their times within a slice. */
struct moment {
	u64 end_ns;
	u64 length_ns; /* of a wait; 0 for other samples */
	u64 weight;
	u32 samples;
	u32 path;
	u32 thread;
	u16 event, cpu;
};

struct moment_thread {
	s32 pid, tid;
	u32 comm; /* for moments_comm() */
};

DEFINE_MAP(moment_thread_map, struct moment_thread, u32, map_hash_struct, map_equal_structs)

struct moments {
	struct sink sink;
	struct view *view;
	/* Where samples are many, their times are kept to one part in this many or half as many. */
	u32 slices; /* 0 keeps every sample */
	u32 shift; /* moments were merged within slices of 2^shift ns; 0 if they were not */
	u64 first_ns, last_ns; /* from the earliest start to the latest end */
	VEC(struct moment) all; /* in the order of the input */
	VEC(struct moment_thread) threads;

	struct strings comms;
	struct moment_thread_map thread_ids; /* each plus 1 */
	u32_vec segment_threads; /* likewise, by the segment's id */
	size_t named; /* from here on, `path` is still a stack of the segment */
	size_t limit; /* merge on reaching this many */
};

void moments_init(struct moments *moments, struct view *view, u32 slices);
/* Call after the last segment. */
void moments_finish(struct moments *moments);
void moments_release(struct moments *moments);

/* The moments of thread t are order[starts[t]] up to order[starts[t + 1]], as in the input. */
struct moment_index {
	u32 *order, *starts;
};

struct moment_index moments_by_thread(const struct moments *moments);
void moment_index_release(struct moment_index *index);

/* The least shift that cuts the time of the samples into at most about this many slices. */
u32 moments_shift_for(const struct moments *moments, u32 slices);

static inline const char *moments_comm(const struct moments *moments, u32 thread)
{
	return strings_get(&moments->comms, moments->threads.items[thread].comm);
}

static inline enum thread_state event_state(const struct event *event)
{
	if (event->kind == EVENT_OFF_CPU)
		return STATE_BLOCKED;
	return event->kind == EVENT_RUNQ ? STATE_RUNNABLE : STATE_RUNNING;
}
