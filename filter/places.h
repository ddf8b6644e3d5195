/* Where a BPF program finds each value of a sample, which is all that differs between hooks. */
#pragma once

#include <linux/bpf.h>

#include "filter/plan.h"

/* The prologue leaves the context in one, and a wire_sample or perf_sample_data in the other. */
enum { REG_CONTEXT = BPF_REG_6, REG_SAMPLE = BPF_REG_7 };

enum place_kind {
	PLACE_NONE,
	PLACE_MEMORY, /* `size` bytes at `base` + `offset`; for COL_PAYLOAD, where it starts */
	PLACE_HELPER, /* the same bytes of what `helper` returns, or the text that it writes */
	PLACE_LEVEL, /* the mode, from the register at `base` + `offset` */
};

struct place {
	enum place_kind kind;
	u8 base;
	int offset;
	u32 size;
	enum bpf_func_id helper;
	bool garbage_for_zero; /* a value of 0 may read as anything */
};

struct places {
	struct place of[SOURCES];
	/* With these a perf-event program reaches perf_sample_data; 0 if it need not or cannot. */
	u32 cast_kfunc, data_offset;
};

/* For a struct wire_sample. */
void places_of_wire(struct places *places);
/* What every kernel offers a perf-event program. */
void places_of_context(struct places *places);
/* Adds what Linux 6.3 offers, if this kernel does. Reads its BTF, which takes milliseconds. */
void places_add_sample_data(struct places *places);
/* Whether the condition tests something for which that is needed. */
bool places_lack(const struct places *places, const struct cond *cond);
/* Whether a test of the value there keeps every sample that it should. */
bool place_serves(const struct place *place, const struct cond *leaf);
