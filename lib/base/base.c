#include "lib/base/base.h"

#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

void close_cleanup(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static void *allocated(void *memory)
{
	if (!memory) {
		fputs("trc: out of memory\n", stderr);
		_exit(1);
	}
	return memory;
}

/* Large tables are read at random, and with small pages most of the time goes to TLB misses. */
static void *with_huge_pages(void *memory, size_t size)
{
	if (size >= 2 * MIB) {
		size_t slack = (uintptr_t)memory % getpagesize();

		madvise((char *)memory - slack, malloc_usable_size(memory) + slack, MADV_HUGEPAGE);
	}
	return memory;
}

void *xmalloc(size_t size)
{
	return allocated(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
	return with_huge_pages(allocated(calloc(count ? count : 1, size ? size : 1)), count * size);
}

void *xrealloc(void *old, size_t count, size_t size)
{
	return with_huge_pages(allocated(reallocarray(old, count ? count : 1, size ? size : 1)),
			       count * size);
}

void *xmemdup(const void *data, size_t size)
{
	void *copy = xmalloc(size);

	return size ? memcpy(copy, data, size) : copy;
}

char *xstrdup(const char *text)
{
	return allocated(strdup(text));
}

char *xstrndup(const char *text, size_t max)
{
	return allocated(strndup(text, max));
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return allocated(text);
}

u64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}
