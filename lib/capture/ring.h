/*
 * The buffer through which the kernel hands over records. One thread reads it at a time. Any
 * memory that is filled in the same way serves as well, with no descriptor.
 */
#pragma once

#include <linux/perf_event.h>

#include "lib/base/error.h"

/* A zeroed ring is absent, and always empty. */
struct ring {
	u64 *head, *tail; /* bytes written and bytes read, ever */
	char *data;
	size_t size; /* a power of two */
	int fd; /* for poll() and PERF_EVENT_IOC_SET_OUTPUT; may be -1 */
};

/* Records that samples depend on have a ring of their own, which samples cannot fill. */
struct cpu_rings {
	struct ring samples, sideband;
};

/* The system call, with close-on-exec. */
int perf_open(const struct perf_event_attr *attr, int pid, int cpu, int group_fd,
	      unsigned long flags);
/* An event that counts nothing and that anybody may open, on the clock of every ring. */
struct perf_event_attr perf_software_attr(u64 config);

/*
 * Makes a ring for one CPU's events. It belongs to none of them, so it outlasts every task and a
 * CPU that goes offline. Returns false with errno set; ENOMEM if it would lock too much memory.
 */
bool ring_open(struct ring *ring, int cpu, size_t size, u32 wakeup_bytes) MUST_USE;
void ring_close(struct ring *ring);

/* The bytes that wait to be read. */
size_t ring_waiting(const struct ring *ring);
/* Moves as many whole records as fit into `room` bytes, and returns their size. */
size_t ring_read(struct ring *ring, void *out, size_t room);
/*
 * The same for a ring whose samples all have this layout, with a copy of the stack. It leaves out
 * the part of each copy that the kernel did not fill, which is most of it.
 */
size_t ring_read_trimmed(struct ring *ring, const struct perf_event_attr *attr, void *out,
			 size_t room);

/* `record` points to each of the whole records in turn. */
#define records_for_each(record, data, bytes)                               \
	for (const struct perf_event_header *record = (const void *)(data); \
	     (const char *)record < (const char *)(data) + (bytes);         \
	     record = (const void *)((const char *)record + record->size))
