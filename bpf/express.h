/*
 * Writes the samples of a page-fault event from a BPF program, into rings of its own and in the
 * kernel's layout. Two thirds of what a sample costs the faulting thread is the kernel's general
 * code for gathering and writing fields, which this leaves with nothing to do.
 */
#pragma once

#include "lib/capture/sampler.h"

struct express;

/* Whether it can give all that the sampler asks for. `columns` are those that its filter reads. */
bool express_suits(const struct sampler *sampler, u64 columns);

/*
 * Sets the sampler's `program` and `own_rings`. A filter may tail-call the program. `ring_bytes` is
 * a power of two, or 0 to choose.
 */
struct error *express_new(struct sampler *sampler, size_t ring_bytes, struct express **out)
	MUST_USE;
void express_free(struct express *express);
DEFINE_AUTO(express)

/* The samples that found their ring full so far. */
u64 express_lost(const struct express *express);
