#include "lib/capture/stacks.h"

#define MAX_KERNEL_DEPTH 4096

_Static_assert(MAX_KERNEL_DEPTH + UNWIND_MAX_FRAMES + 3 <= MAX_STACK_DEPTH, "stacks must fit");

/* A walk from the root. While it repeats the thread's last stack, it needs no lookups. */
struct descent {
	struct interner *interner;
	struct task *task;
	size_t depth;
	u32 node;
};

static inline void descend(struct descent *walk, u64 addr, u32 tag)
{
	struct task *task = walk->task;
	struct step *step = &task->steps.items[walk->depth];

	if (walk->depth++ >= task->steps.count || step->addr != addr || step->tag != tag) {
		*step = (struct step){
			addr, tag, intern_step(walk->interner, task->process, walk->node, addr, tag)
		};
		task->steps.count = walk->depth;
	}
	walk->node = step->node;
}

static u32 mode_tag(u64 mode, u64 ip)
{
	/* A precise event can be reported from the kernel for an instruction in user space. */
	if (mode == PERF_RECORD_MISC_KERNEL)
		return ip > UINT32_MAX && ip <= INT64_MAX ? TAG_USER : TAG_KERNEL;
	return mode == PERF_RECORD_MISC_USER ? TAG_USER : TAG_FOREIGN;
}

static void take_user_chain(struct stack_builder *builder, struct space *space,
			    const struct raw_sample *sample, struct stack_style style)
{
	struct chain *chain = &builder->chain;

	chain->cut = false;
	if (style.unwind && sample->user.abi) {
		unwind(builder->unwinder, space, &sample->user, chain);
		return;
	}
	chain->depth = MIN(sample->user_chain.depth, (size_t)UNWIND_MAX_FRAMES);
	if (!chain->depth) {
		/* Kernel threads have no user part. */
		chain->cut = style.wire_flags & WIRE_SNAPSHOT ||
			     (style.unwind && sample->values[COL_MODE] == PERF_RECORD_MISC_USER);
		chain->reason = MARKER_CUT_NO_STACK;
		return;
	}
	memcpy(chain->addrs, sample->user_chain.addrs, chain->depth * sizeof(u64));
	memset(chain->kinds, FRAME_RETURN, chain->depth);
	chain->kinds[0] = FRAME_PC;
	if (style.check) {
		size_t depth = sample->kernel_chain.depth + sample->user_chain.depth;

		unwind_check_chain(builder->unwinder, space,
				   style.max_depth && depth >= style.max_depth, chain);
	}
}

static struct unwound user_part(struct stack_builder *builder, struct space *space,
				const struct raw_sample *sample, struct stack_style style)
{
	const struct chain *chain = &builder->chain;

	if (style.unwound)
		return *style.unwound;
	take_user_chain(builder, space, sample, style);
	return (struct unwound){ chain->addrs, chain->kinds, chain->depth, chain->cut,
				 chain->reason };
}

u32 stack_build(struct stack_builder *builder, struct task *task, const struct raw_sample *sample,
		struct stack_style style)
{
	struct descent walk = { .interner = builder->interner, .task = task };
	const struct unwound user = user_part(builder, &task->process->space, sample, style);
	u64 version = task->process->space.version + builder->interner->epoch;
	u32 leaf_tag = mode_tag(sample->values[COL_MODE], sample->ip);
	/* A precise event's ip is exact, while its chain starts where the interrupt came. */
	size_t user_end = leaf_tag == TAG_USER;
	size_t kernel_depth = leaf_tag == TAG_USER ?
				      0 :
				      MIN(sample->kernel_chain.depth, (size_t)MAX_KERNEL_DEPTH);
	u64 ip = sample->ip;

	if (task->steps_version != version) {
		task->steps_version = version;
		task->steps.count = 0;
	}
	vec_reserve(&task->steps, user.depth + kernel_depth + 3);

	if (user.cut)
		descend(&walk, user.reason, TAG_MARKER);
	for (size_t i = user.depth; i-- > user_end;)
		descend(&walk, user.addrs[i], TAG_USER | user.kinds[i]);
	for (size_t i = kernel_depth; i-- > (leaf_tag == TAG_KERNEL);)
		descend(&walk, sample->kernel_chain.addrs[i], TAG_KERNEL | FRAME_RETURN);
	if (!ip && kernel_depth)
		ip = sample->kernel_chain.addrs[0];
	else if (!ip && user.depth && user_end)
		ip = user.addrs[0];
	if (ip || !walk.depth)
		descend(&walk, ip, leaf_tag);
	if (style.wire_flags & (WIRE_BLOCKED | WIRE_RUNNABLE))
		descend(&walk, style.wire_flags & WIRE_BLOCKED ? MARKER_BLOCKED : MARKER_RUNNABLE,
			TAG_MARKER);
	return walk.node;
}
