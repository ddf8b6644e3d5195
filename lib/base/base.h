/* Integer types, small macros and scope cleanup that every file uses. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* The kernel's types, so that u64 prints with %llu on every architecture. */
typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s8 s8;
typedef __s16 s16;
typedef __s32 s32;
typedef __s64 s64;

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_SEC 1000000000ULL
#define KIB (1ULL << 10)
#define MIB (1ULL << 20)
#define GIB (1ULL << 30)

#define BIT(n) (1ULL << (n))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define ALIGN_UP(value, to) (((value) + (to)-1) / (to) * (to))
#define PRINTF(format_arg, first_arg) __attribute__((format(printf, format_arg, first_arg)))
#define MUST_USE __attribute__((warn_unused_result))
#define UNUSED __attribute__((unused))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#undef MIN
#undef MAX
#define MIN(a, b)                              \
	({                                     \
		__auto_type min_a = (a);       \
		__auto_type min_b = (b);       \
		min_a < min_b ? min_a : min_b; \
	})
#define MAX(a, b)                              \
	({                                     \
		__auto_type max_a = (a);       \
		__auto_type max_b = (b);       \
		max_a > max_b ? max_a : max_b; \
	})
/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/*
 * Scope cleanup. After DEFINE_AUTO(trace), `AUTO(trace) struct trace *t = ...` calls trace_free(t)
 * at the end of the scope unless t is NULL, and MOVE(t) hands it on instead.
 * `AUTO_RELEASE(buf) struct buf b = {0}` calls buf_release(&b).
 */
#define DEFINE_AUTO(name)                                      \
	static inline void name##_cleanup(struct name **owner) \
	{                                                      \
		if (*owner)                                    \
			name##_free(*owner);                   \
	}
#define AUTO(name) __attribute__((cleanup(name##_cleanup)))
#define AUTO_RELEASE(name) __attribute__((cleanup(name##_release)))
#define AUTO_FREE __attribute__((cleanup(free_cleanup)))
#define AUTO_CLOSE __attribute__((cleanup(close_cleanup)))
#define MOVE(pointer)                          \
	({                                     \
		__auto_type moved = (pointer); \
		(pointer) = NULL;              \
		moved;                         \
	})
#define MOVE_FD(fd)                  \
	({                           \
		int moved_fd = (fd); \
		(fd) = -1;           \
		moved_fd;            \
	})

static inline void free_cleanup(void *owner)
{
	free(*(void **)owner);
}

/* Closes *fd unless it is negative, sets it to -1, and keeps errno. */
void close_cleanup(int *fd);

/* These end the program when memory runs out, so check sizes from input before calling them. */
void *xmalloc(size_t size) __attribute__((malloc, returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *xrealloc(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
void *xmemdup(const void *data, size_t size) __attribute__((malloc, returns_nonnull));
char *xstrdup(const char *text) __attribute__((malloc, returns_nonnull));
char *xstrndup(const char *text, size_t max) __attribute__((malloc, returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF(1, 2) __attribute__((malloc, returns_nonnull));

/* Starts loading any address into the cache. Without the asm, gcc drops calls that only do this. */
static inline void prefetch(const void *address)
{
	__builtin_prefetch(address);
	asm volatile("");
}

/* A zeroed object. */
#define NEW(type) ((type *)xcalloc(1, sizeof(type)))

static inline bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

/* CLOCK_MONOTONIC, the clock of every time in a trace. */
u64 now_ns(void);
