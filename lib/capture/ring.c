#include "lib/capture/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "lib/capture/sample.h"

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

	*ring = (struct ring){ &control->data_head, &control->data_tail, memory + page, size,
			       MOVE_FD(fd) };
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
	return __atomic_load_n(ring->head, __ATOMIC_ACQUIRE) - *ring->tail;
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

static void copy_out(const struct ring *ring, size_t start, void *out, size_t size)
{
	size_t first = MIN(size, ring->size - start);

	memcpy(out, ring->data + start, first);
	memcpy((char *)out + first, ring->data, size - first);
}

size_t ring_read(struct ring *ring, void *out, size_t room)
{
	size_t waiting = ring_waiting(ring), size = MIN(waiting, room);

	if (!size)
		return 0;
	copy_out(ring, *ring->tail & (ring->size - 1), out, size);
	if (size < waiting)
		size = whole_records(out, size);
	__atomic_store_n(ring->tail, *ring->tail + size, __ATOMIC_RELEASE);
	return size;
}

/* Returns the new size. `out` may be the record itself. */
static size_t copy_trimmed(const struct perf_event_attr *attr,
			   const struct perf_event_header *record, char *out)
{
	const char *in = (const char *)record;
	struct raw_sample sample = { 0 };
	size_t size = record->size;

	if (record->type != PERF_RECORD_SAMPLE || !sample_parse(attr, record, &sample) ||
	    !sample.user.dump_size) {
		memmove(out, in, size);
		return size;
	}

	/* The copy has the size of its room in front of it. */
	size_t start = (const char *)sample.user.dump - in,
	       used = ALIGN_UP(sample.user.dump_size, 8);
	size_t end = start + ((const u64 *)sample.user.dump)[-1];

	memmove(out, in, start + used);
	memmove(out + start + used, in + end, size - end);
	((u64 *)(out + start))[-1] = used;
	return ((struct perf_event_header *)out)->size = start + used + size - end;
}

size_t ring_read_trimmed(struct ring *ring, const struct perf_event_attr *attr, void *out,
			 size_t room)
{
	size_t size = 0;

	while (ring_waiting(ring)) {
		size_t start = *ring->tail & (ring->size - 1);
		const struct perf_event_header *record = (const void *)(ring->data + start);
		size_t taken = record->size;
		char *to = (char *)out + size;

		if (!taken || taken > room - size)
			break;
		if (start + taken > ring->size) {
			copy_out(ring, start, to, taken);
			record = (const void *)to;
		}
		size += copy_trimmed(attr, record, to);
		__atomic_store_n(ring->tail, *ring->tail + taken, __ATOMIC_RELEASE);
	}
	return size;
}
