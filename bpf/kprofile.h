/* Counts ticks in kernel mode, or calls of the scheduler, in the kernel. */
#pragma once

#include "lib/capture/target.h"
#include "lib/symbol/kernel.h"

struct kprofile;

/* A `frequency` of 0 counts calls of the scheduler. The target must outlive the result. */
struct error *kprofile_new(const struct target *target, u64 frequency, struct kprofile **out)
	MUST_USE;
void kprofile_free(struct kprofile *kprofile);
DEFINE_AUTO(kprofile)

/* Comes between workload_fork() and workload_start(). */
struct error *kprofile_start(struct kprofile *kprofile) MUST_USE;
/*
 * Stops counting and passes on the counts. The address is within the function that ran, or that
 * called the scheduler; it is 0 for counts that found the table full.
 */
struct error *kprofile_finish(struct kprofile *kprofile, struct kernel_symbols *symbols,
			      void (*add)(void *context, u64 addr, u64 count), void *context)
	MUST_USE;
