#include "bpf/stack.h"

#include <time.h>

#include "bpf/stack.skel.h"
#include "lib/unwind/registers.h"

struct stack_copier {
	struct stack_bpf *bpf;
};

struct error *stack_copier_new(int outputs_fd, struct stack_copier **out)
{
	AUTO(stack_copier) struct stack_copier *copier = NEW(struct stack_copier);

	copier->bpf = stack_bpf__open();
	if (!copier->bpf || bpf_map__reuse_fd(copier->bpf->maps.outputs, outputs_fd) ||
	    stack_bpf__load(copier->bpf))
		return error_errno("cannot load the BPF program that copies stacks");
	*out = MOVE(copier);
	return NULL;
}

void stack_copier_free(struct stack_copier *copier)
{
	if (!copier)
		return;
	stack_bpf__destroy(copier->bpf);
	free(copier);
}

int stack_copier_program(const struct stack_copier *copier)
{
	return bpf_program__fd(copier->bpf->progs.copy_stack);
}

u64 stack_copier_lost(const struct stack_copier *copier)
{
	return __atomic_load_n(&copier->bpf->bss->lost, __ATOMIC_RELAXED);
}

void stack_copier_prepare(struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_REGS_USER;
	attr->sample_regs_user |= UNWIND_MATCH_MASK;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}
