#include "bpf/probe_anchors.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/capture/proc.h"

static int open_anchor(const struct anchors *anchors, int tid)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_TRACEPOINT,
		.config = anchors->id,
		.disabled = 1,
		.enable_on_exec = anchors->from_exec,
		.inherit = anchors->inherit,
	};

	/* The kernel never swaps events that have these fields, or else it refuses them. */
	if (anchors->inherit && !anchors->inheritance_is_loose)
		attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
	return syscall(SYS_perf_event_open, &attr, tid, tid < 0 ? sched_getcpu() : -1, -1,
		       PERF_FLAG_FD_CLOEXEC);
}

int anchors_open_holder(const struct anchors *anchors, int tid)
{
	return open_anchor(&(struct anchors){ .id = anchors->id, .from_exec = anchors->from_exec },
			   tid);
}

struct error *anchors_add(struct anchors *anchors, int tid)
{
	if (u32_map_find(&anchors->tids, tid))
		return NULL;

	int fd = open_anchor(anchors, tid);

	if (fd < 0 && errno == EINVAL && !anchors->open.count) {
		anchors->inheritance_is_loose = true;
		fd = open_anchor(anchors, tid);
	}
	if (fd < 0)
		return errno == ESRCH ? NULL : error_errno("cannot switch the probe on");
	u32_map_insert(&anchors->tids, tid);
	vec_push(&anchors->open, (struct anchor){ tid, fd });
	return NULL;
}

void anchors_prune(struct anchors *anchors, size_t kept)
{
	for (size_t i = anchors->open.count; i-- > kept;) {
		struct anchor *anchor = &anchors->open.items[i];

		if (proc_process_of(anchor->tid))
			continue;
		close(anchor->fd);
		u32_map_remove(&anchors->tids, anchor->tid);
		*anchor = anchors->open.items[--anchors->open.count];
	}
}

void anchors_release(struct anchors *anchors)
{
	vec_for_each(anchor, &anchors->open)
		close(anchor->fd);
	vec_release(&anchors->open);
	u32_map_release(&anchors->tids);
}
