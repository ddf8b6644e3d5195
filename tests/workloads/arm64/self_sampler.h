/* What self_sampler writes for each sample. The stack follows, from the stack pointer up. */
#pragma once

enum { SELF_SAMPLES = 200, SELF_SAMPLE_FRAMES = 64 };

struct self_sample {
	unsigned long long regs[33]; /* x0 to x30, sp, pc */
	unsigned long long depth, frames[SELF_SAMPLE_FRAMES]; /* from the handler up */
	unsigned long long in_handler, stack_size;
};
