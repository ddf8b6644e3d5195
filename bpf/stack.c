#include "bpf/stack.h"

#include <sys/uio.h>
#include <time.h>

#include "bpf/loader.h"
#include "bpf/stack.skel.h"
#include "bpf/stack_layout.h"

struct stack_copier {
	struct stack_bpf *bpf;
};

struct error *stack_copier_new(int outputs_fd, struct stack_copier **out)
{
	AUTO(stack_copier) struct stack_copier *copier = NEW(struct stack_copier);

	loader_init();
	copier->bpf = stack_bpf__open();
	if (!copier->bpf || bpf_map__reuse_fd(copier->bpf->maps.outputs, outputs_fd))
		return error_errno("cannot open the BPF program for stacks");
	TRY(loader_load(copier->bpf->skeleton, "stacks"));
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

void stack_read_blocked(s32 tid, u64 time_ns, const void *pt_regs,
			void (*push)(void *context, const struct wire_head *record), void *context)
{
	enum { PART_SIZE = 4 * STACK_PAGE };
	AUTO_FREE struct wire_stack *record = xmalloc(sizeof(*record) + PART_SIZE);

	*record = (struct wire_stack){ .head = { 0, WIRE_STACK, time_ns }, .owner = tid };
	if (!stack_order_regs(pt_regs, record->regs))
		record->flags = WIRE_STACK_32_BIT;
	record->addr = record->regs[UNWIND_REG_SP] & ~7ULL;
	/* A guard page, or the end of the mapping, stops the copy soon after the stack's top. */
	for (u64 left = STACK_LIMIT / PART_SIZE; left; left--, record->addr += PART_SIZE) {
		struct iovec here = { record + 1, PART_SIZE };
		struct iovec there = { (void *)(uintptr_t)record->addr, PART_SIZE };

		record->size = MAX(process_vm_readv(tid, &here, 1, &there, 1, 0), 0);
		record->head.size = sizeof(*record) - sizeof(record->head.size) + record->size;
		push(context, &record->head);
		if (record->size < PART_SIZE)
			break;
	}
}
