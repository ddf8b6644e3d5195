/*
 * Part of a file, mapped so that only what is touched is read. Should the file shrink, its lost
 * pages read as zeros instead of raising SIGBUS: check that it is unchanged before trusting them.
 */
#pragma once

#include "lib/base/base.h"

/* NULL if it cannot be mapped. `flags` are further ones for mmap(). */
void *mapped_open(int fd, u64 offset, size_t size, int flags);
void mapped_close(void *bytes, size_t size);
