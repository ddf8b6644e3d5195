#include "lib/capture/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int perf_open(const struct perf_event_attr *attr, int pid, int cpu, int group_fd,
	      unsigned long flags)
{
	return (int)syscall(SYS_perf_event_open, attr, pid, cpu, group_fd,
			    flags | PERF_FLAG_FD_CLOEXEC);
}

struct perf_event_attr perf_software_attr(u64 config)
{
	return (struct perf_event_attr){ .size = sizeof(struct perf_event_attr),
					 .type = PERF_TYPE_SOFTWARE,
					 .config = config,
					 .disabled = 1,
					 .exclude_kernel = 1,
					 .exclude_hv = 1,
					 .use_clockid = 1,
					 .clockid = CLOCK_MONOTONIC };
}

bool ring_open(struct ring *ring, int cpu, size_t size, u32 wakeup_bytes)
{
	struct perf_event_attr attr = perf_software_attr(PERF_COUNT_SW_DUMMY);
	size_t page = getpagesize();

	attr.watermark = 1;
	attr.wakeup_watermark = wakeup_bytes;

	AUTO_CLOSE int fd = perf_open(&attr, 0, cpu, -1, 0);

	if (fd < 0)
		return false;

	char *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED) {
		errno = errno == EPERM ? ENOMEM : errno;
		return false;
	}

	struct perf_event_mmap_page *control = (void *)memory;

	*ring = (struct ring){ &control->data_head, &control->data_tail, memory + page, size, MOVE_FD(fd) };
	return true;
}

void ring_close(struct ring *ring)
{
	if (!ring->size)
		return;
	munmap(ring->data - getpagesize(), getpagesize() + ring->size);
	close(ring->fd);
	*ring = (struct ring){ 0 };
}

size_t ring_waiting(const struct ring *ring)
{
	if (!ring->size)
		return 0;
	return __atomic_load_n(ring->head, __ATOMIC_ACQUIRE) -
	       *ring->tail;
}

/* How many of these bytes are whole records. */
static size_t whole_records(const char *data, size_t size)
{
	size_t whole = 0;

	while (whole + sizeof(struct perf_event_header) <= size) {
		const struct perf_event_header *record = (const void *)(data + whole);

		if (!record->size || whole + record->size > size)
			break;
		whole += record->size;
	}
	return whole;
}

size_t ring_read(struct ring *ring, void *out, size_t room)
{
	size_t waiting = ring_waiting(ring), size = MIN(waiting, room);

	if (!size)
		return 0;

	u64 tail = *ring->tail;
	size_t start = tail & (ring->size - 1), first = MIN(size, ring->size - start);

	memcpy(out, ring->data + start, first);
	memcpy((char *)out + first, ring->data, size - first);
	if (size < waiting)
		size = whole_records(out, size);
	__atomic_store_n(ring->tail, tail + size, __ATOMIC_RELEASE);
	return size;
}
