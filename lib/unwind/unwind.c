#include "lib/unwind/unwind.h"

#include <linux/perf_event.h>

#include "lib/unwind/rules.h"

/* A walk that goes on this far past a doubtful frame shows that it was real. */
enum { CONFIRMING_FRAMES = 4 };

struct unwinder {
	const struct arch *arch; /* NULL for one that is not supported */
};

/* A mapping of code, with what is needed to look up an address in it. */
struct place {
	u64 start, size, bias;
	struct rules *rules; /* NULL for generated code */
};

/* One walk up a stack. `regs` and `kind` are those of the frame that is next to be added. */
struct walk {
	const struct arch *arch;
	struct space *space;
	struct chain *chain;
	struct memory memory;
	struct stack_piece dump;
	struct registers regs;
	enum frame_kind kind;
	struct place place;
	/* Compact rules track two registers. Frames before this one are stepped with all. */
	size_t precise_depth;
	/* The first frame found by a register that may not have been a frame pointer; or 0. */
	size_t doubtful_depth;
	/* A walk that may not add to the caches ends where it would have to. */
	bool cached_only, missed;
};

struct unwinder *unwinder_new(const char *arch)
{
	struct unwinder *unwinder = NEW(struct unwinder);

	if (arch && !strcmp(arch, "x86_64"))
		unwinder->arch = &arch_x86_64;
	else if (arch && (!strcmp(arch, "aarch64") || !strcmp(arch, "arm64")))
		unwinder->arch = &arch_arm64;
	return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
	free(unwinder);
}

static bool must_stop(struct walk *walk)
{
	walk->missed |= walk->cached_only;
	return walk->cached_only;
}

static const struct region *find_code(const struct walk *walk, u64 addr)
{
	return walk->cached_only ? regions_find(&walk->space->code, addr) :
				   space_find_code(walk->space, addr);
}

static bool find_place(struct walk *walk, u64 addr)
{
	const struct region *region = find_code(walk, addr);
	struct rules *rules = NULL;

	if (!region)
		return false;
	if (region->binary && region->kind != OBJECT_JIT) {
		if (!binary_attachment(region->binary)->data && must_stop(walk))
			return false;
		rules = rules_of(walk->arch, region->binary);
	}
	walk->place = (struct place){ region->start, region->end - region->start,
				      region->start - region->file_offset,
				      rules && !rules->generated ? rules : NULL };
	return true;
}

/* Makes `place` the mapping of a frame's address. False outside all code. */
static inline bool enter(struct walk *walk, u64 pc, enum frame_kind kind)
{
	u64 addr = pc - (kind == FRAME_RETURN);

	return likely(addr - walk->place.start < walk->place.size) || find_place(walk, addr);
}

static inline struct rule rule_at(struct walk *walk, u64 pc, enum frame_kind kind)
{
	struct rules *rules = walk->place.rules;

	if (unlikely(!rules))
		return (struct rule){ .kind = RULE_GUESS, .flags = RULE_HAS_PROLOGUE };

	const struct rule *rule = rule_map_find(&rules->cache[kind], pc - walk->place.bias);

	if (likely(rule))
		return *rule;
	if (must_stop(walk))
		return (struct rule){ .kind = RULE_NO_FILE };
	return *rules_add(rules, pc - walk->place.bias, kind);
}

/*
 * Most frames lie where they did in the last sample. Found by its place on the stack, a rule need
 * not wait for its return address, so the CPU fetches the cold memory of many frames at once.
 */
static inline struct rule caller_rule_at(struct walk *walk, u64 pc, u64 sp)
{
	struct rules *rules = walk->place.rules;
	struct recent_rule *recent = rules ? &rules->recent[sp / 16 % RECENT_RULES] : NULL;
	u64 file_offset = pc - walk->place.bias;

	if (likely(recent && recent->file_offset == file_offset))
		return recent->rule;

	struct rule rule = rule_at(walk, pc, FRAME_RETURN);

	if (recent && !walk->cached_only)
		*recent = (struct recent_rule){ file_offset, rule };
	return rule;
}

/* Makes the caller's frame the next, with only the registers that compact rules track. */
static inline void set_caller(struct walk *walk, u64 pc, u64 sp, u64 fp, bool fp_known)
{
	const struct arch *arch = walk->arch;

	walk->kind = FRAME_RETURN;
	walk->regs.pc = pc & arch->address_mask;
	walk->regs.values[arch->sp] = sp;
	walk->regs.values[arch->fp] = fp;
	walk->regs.known = BIT(arch->sp) | (u64)fp_known << arch->fp;
}

/* Tries `piece` first, and leaves there the one that held the address. */
static inline bool read_near(struct memory *memory, struct stack_piece *piece, u64 addr, u64 *value)
{
	if (likely(piece_read(piece, addr, value)))
		return true;

	const struct stack_piece *found = memory_find(memory, addr);

	if (found)
		*piece = *found;
	return piece_read(piece, addr, value);
}

/* The warm path: adds and steps over frames while they have plain rules. step() does the rest. */
static void run_plain_frames(struct walk *walk)
{
	const struct arch *arch = walk->arch;
	struct chain *chain = walk->chain;
	u64 pc = walk->regs.pc, sp = walk->regs.values[arch->sp], fp = walk->regs.values[arch->fp];
	struct stack_piece piece = { 0 };
	const u64 needed = BIT(arch->sp) | BIT(arch->fp), address_mask = arch->address_mask;
	size_t depth = chain->depth;

	if (walk->kind != FRAME_RETURN || (walk->regs.known & needed) != needed ||
	    depth < walk->precise_depth)
		return;
	for (; depth < UNWIND_MAX_FRAMES && enter(walk, pc, FRAME_RETURN); depth++) {
		struct rule rule = caller_rule_at(walk, pc, sp);
		u64 cfa = (rule.kind == RULE_FP ? fp : sp) + rule.cfa_offset, ra, saved_fp;

		if (unlikely(rule.kind > RULE_FP || rule.flags || !rule.ra_offset || cfa <= sp ||
			     !read_near(&walk->memory, &piece, cfa + rule.ra_offset, &ra) ||
			     !read_near(&walk->memory, &piece,
					cfa + (rule.fp_offset ?: rule.ra_offset), &saved_fp)))
			break;
		chain->addrs[depth] = pc;
		pc = ra & address_mask;
		sp = cfa;
		fp = rule.fp_offset ? saved_fp : fp;
	}
	if (depth == chain->depth)
		return;
	memset(chain->kinds + chain->depth, FRAME_RETURN, depth - chain->depth);
	chain->depth = depth;
	set_caller(walk, pc, sp, fp, true);
}

static enum step_result step_compact(struct walk *walk, struct rule rule)
{
	const struct arch *arch = walk->arch;
	const struct registers *regs = &walk->regs;
	u8 base = rule.kind == RULE_FP ? arch->fp : arch->sp;
	u64 sp = regs->values[arch->sp], fp = regs->values[arch->fp], ra;
	u64 cfa = regs->values[base] + rule.cfa_offset;
	bool fp_known = registers_has(regs, arch->fp);

	if (!registers_has(regs, base)) {
		/* On arm64, a frame pointer leads to the place where its own frame saved it. */
		if (!fp_known || rule.ra_offset != rule.fp_offset + 8)
			return STEP_NO_REGISTER;
		cfa = fp - rule.fp_offset;
	}
	if (cfa < sp || (cfa == sp && walk->kind == FRAME_RETURN))
		return STEP_BAD_FRAME;
	if (!rule.ra_offset) {
		if (!registers_has(regs, arch->link))
			return STEP_NO_REGISTER;
		ra = regs->values[arch->link];
	} else if (!memory_read(&walk->memory, cfa + rule.ra_offset, &ra)) {
		return STEP_NO_MEMORY;
	}

	u64 slot = cfa + rule.fp_offset;

	/* A slot below the stack pointer that was not copied is one that an epilogue has popped. */
	if (rule.fp_offset && (rule.kind != RULE_GO_LEAF || fp == slot))
		fp_known = memory_read(&walk->memory, slot, &fp) || (fp_known && slot < sp);
	set_caller(walk, ra, cfa, fp, fp_known);
	return STEP_OK;
}

static enum step_result step_general(struct walk *walk)
{
	if (must_stop(walk))
		return STEP_NO_RULE;

	Dwarf_Frame *row =
		rules_find_row(walk->place.rules, walk->regs.pc - walk->place.bias, walk->kind);
	bool signal = false;
	enum step_result result =
		row ? cfi_step(walk->arch, row, &walk->memory, &walk->regs, &signal) : STEP_NO_RULE;

	walk->kind = signal ? FRAME_PC : FRAME_RETURN;
	return result;
}

static enum step_result step_signal(struct walk *walk)
{
	const struct arch *arch = walk->arch;
	struct registers *regs = &walk->regs;
	u64 frame = regs->values[arch->sp];

	if (!registers_has(regs, arch->sp))
		return STEP_NO_REGISTER;
	/* Nothing called the trampoline, so its name is that of this very address. */
	walk->chain->kinds[walk->chain->depth - 1] = FRAME_PC;
	walk->kind = FRAME_PC;
	regs->known = BIT(arch->reg_count) - 1;
	for (int number = 0; number < arch->reg_count; number++) {
		if (!memory_read(&walk->memory, frame + arch->signal_regs[number],
				 &regs->values[number]))
			return STEP_NO_MEMORY;
	}
	return memory_read(&walk->memory, frame + arch->signal_pc, &regs->pc) ? STEP_OK :
										STEP_NO_MEMORY;
}

static enum step_result step_frame_pointer(struct walk *walk, bool may_switch_stacks)
{
	const struct arch *arch = walk->arch;
	u64 fp = walk->regs.values[arch->fp], sp = walk->regs.values[arch->sp], ra, saved_fp;

	if (!registers_has(&walk->regs, arch->fp))
		return STEP_NO_REGISTER;
	if (!fp || fp % 8 || (fp < sp && !may_switch_stacks))
		return STEP_NO_RULE;
	if (!memory_read(&walk->memory, fp, &saved_fp) || !memory_read(&walk->memory, fp + 8, &ra))
		return may_switch_stacks || fp - sp < MIB ? STEP_NO_MEMORY : STEP_NO_RULE;
	if (saved_fp == fp)
		return STEP_BAD_FRAME;
	set_caller(walk, ra, fp + 16, saved_fp, true);
	/* With a link register, the pair may lie anywhere in its frame: this is a lower bound. */
	if (arch->link != NO_REG)
		walk->regs.known &= ~BIT(arch->sp);
	return STEP_OK;
}

/* Whether the return address that a guess led to can be the true one. */
static bool is_credible(struct walk *walk, struct rule guess)
{
	const struct arch *arch = walk->arch;
	u64 pc = walk->regs.pc, target;

	if (!enter(walk, pc, FRAME_RETURN))
		return false;

	struct rules *rules = walk->place.rules;
	struct rule caller = rule_at(walk, pc, FRAME_RETURN);

	if (!rules || caller.kind == RULE_SIGNAL || caller.kind == RULE_NO_FILE)
		return true;
	if (must_stop(walk))
		return false;

	enum call_kind call = arch->call_before(rules_code(rules, pc - walk->place.bias), &target);

	if (call == CALL_NONE)
		return false;
	/* A runtime's hand-written routines share frames among themselves. */
	if (guess.flags & (RULE_INFERRED | RULE_HAS_PROLOGUE) || caller.kind == RULE_GUESS)
		return true;
	/*
	 * If the callee kept no frame pointer, this one was left by some function further up, and
	 * the frames between are missing. Without a symbol, the call has to show what it called.
	 */
	if (guess.flags & RULE_NO_PROLOGUE)
		return false;
	return call == CALL_INDIRECT ||
	       (rules_find(rules, target + 1, FRAME_RETURN)->kind == RULE_GUESS &&
		arch->prologue_size(rules_code(rules, target)));
}

static enum step_result step(struct walk *walk, struct rule rule)
{
	enum step_result result;

	switch (rule.kind) {
	case RULE_GENERAL:
		return step_general(walk);
	case RULE_SIGNAL:
		return step_signal(walk);
	case RULE_GO_FP:
		return step_frame_pointer(walk, true);
	case RULE_GO_LEAF:
		return step_compact(walk, rule);
	case RULE_NONE:
		return STEP_NO_RULE;
	case RULE_GUESS:
		if (!(rule.flags & RULE_HAS_PROLOGUE) && !walk->doubtful_depth)
			walk->doubtful_depth = walk->chain->depth;
		result = step_frame_pointer(walk, false);
		break;
	default:
		if (!(rule.flags & RULE_INFERRED))
			return walk->chain->depth <= walk->precise_depth ? step_general(walk) :
									   step_compact(walk, rule);
		result = step_compact(walk, rule);
	}
	return result == STEP_OK && !is_credible(walk, rule) ? STEP_NO_RULE : result;
}

static void cut(struct chain *chain, enum marker reason)
{
	chain->cut = true;
	chain->reason = reason;
}

static void add_frame(struct chain *chain, u64 addr, enum frame_kind kind)
{
	chain->addrs[chain->depth] = addr;
	chain->kinds[chain->depth++] = kind;
}

/* Returns whether it stopped for want of a register. */
static bool walk_stack(struct walk *walk)
{
	static const enum marker reasons[] = {
		[STEP_NO_MEMORY] = MARKER_CUT_COPY,
		[STEP_NO_REGISTER] = MARKER_CUT_NO_RULE,
		[STEP_NO_RULE] = MARKER_CUT_NO_RULE,
		[STEP_BAD_FRAME] = MARKER_CUT_BAD_FRAME,
	};
	struct chain *chain = walk->chain;
	enum step_result result = STEP_OK;

	chain->depth = 0;
	chain->cut = false;
	walk->doubtful_depth = 0;
	while (!chain->cut) {
		run_plain_frames(walk);
		if (chain->depth == UNWIND_MAX_FRAMES) {
			cut(chain, MARKER_CUT_DEPTH);
			break;
		}
		if (!enter(walk, walk->regs.pc, walk->kind)) {
			if (!chain->depth)
				add_frame(chain, walk->regs.pc, FRAME_PC);
			cut(chain, MARKER_CUT_BAD_FRAME);
			break;
		}

		struct rule rule = rule_at(walk, walk->regs.pc, walk->kind);

		add_frame(chain, walk->regs.pc, walk->kind);
		if (rule.kind == RULE_ENTRY)
			break;
		if (rule.kind == RULE_NO_FILE)
			cut(chain, MARKER_CUT_NO_FILE);
		else if ((result = step(walk, rule)) != STEP_OK)
			cut(chain, reasons[result]);
	}
	return result == STEP_NO_REGISTER;
}

/* Returns false without a program counter and a stack pointer. */
static bool load_registers(struct walk *walk, const struct user_stack *stack)
{
	const struct arch *arch = walk->arch;
	struct registers *regs = &walk->regs;
	u64 by_bit[64], mask = stack->regs_mask;
	const u64 *next = stack->regs;

	for (u64 left = mask; left; left &= left - 1)
		by_bit[__builtin_ctzll(left)] = *next++;
	walk->kind = FRAME_PC;
	regs->known = 0;
	for (int number = 0; number < arch->reg_count; number++) {
		if (mask & BIT(arch->perf_regs[number]))
			registers_set(regs, number, by_bit[arch->perf_regs[number]]);
	}
	return user_stack_register(stack, arch->perf_pc, &regs->pc) &&
	       registers_has(regs, arch->sp);
}

static void run(struct walk *walk, const struct user_stack *stack)
{
	struct chain *chain = walk->chain;

	walk->memory = (struct memory){ stack->pieces, stack->piece_count, 0 };
	chain->depth = 0;
	chain->cut = false;
	if (stack->gone || (stack->in_kernel && stack->abi == PERF_SAMPLE_REGS_ABI_NONE))
		return;
	if (!walk->arch || !stack->regs || !load_registers(walk, stack)) {
		cut(chain, MARKER_CUT_NO_STACK);
		return;
	}

	walk->dump = (struct stack_piece){ walk->regs.values[walk->arch->sp], stack->dump_size,
					   stack->dump };

	if (walk->dump.size)
		walk->memory = (struct memory){ &walk->dump, 1, 0 };
	/* Part-way through exec, the registers are still those of the program that is gone. */
	if (stack->in_kernel && !walk->memory.count && !find_code(walk, walk->regs.pc))
		return;
	if (stack->abi != PERF_SAMPLE_REGS_ABI_64) {
		add_frame(chain, walk->regs.pc, FRAME_PC);
		cut(chain, MARKER_CUT_NO_RULE);
		return;
	}
	/* Doubling keeps the work linear when many frames need a register that was not tracked. */
	while (walk_stack(walk) && walk->precise_depth + 1 < chain->depth) {
		walk->precise_depth = MAX(chain->depth - 1, 2 * walk->precise_depth);
		load_registers(walk, stack);
	}
	if (chain->cut && walk->doubtful_depth &&
	    chain->depth < walk->doubtful_depth + CONFIRMING_FRAMES) {
		chain->depth = walk->doubtful_depth;
		chain->reason = MARKER_CUT_NO_RULE;
	}
	if (chain->cut && !walk->memory.count)
		chain->reason = MARKER_CUT_NO_STACK;
}

void unwind(struct unwinder *unwinder, struct space *space, const struct user_stack *stack,
	    struct chain *chain)
{
	run(&(struct walk){ .arch = unwinder->arch, .space = space, .chain = chain }, stack);
}

bool unwind_if_cached(struct unwinder *unwinder, struct space *space,
		      const struct user_stack *stack, struct chain *chain)
{
	struct walk walk = {
		.arch = unwinder->arch, .space = space, .chain = chain, .cached_only = true
	};

	run(&walk, stack);
	return !walk.missed;
}

void unwind_check_chain(struct unwinder *unwinder, struct space *space, bool at_limit,
			struct chain *chain)
{
	struct walk walk = { .arch = unwinder->arch, .space = space };
	size_t depth = 1;

	chain->cut = false;
	if (!chain->depth)
		return;
	while (depth < chain->depth && space_find_code(space, chain->addrs[depth] - 1))
		depth++;

	enum marker reason =
		at_limit && depth == chain->depth ? MARKER_CUT_DEPTH : MARKER_CUT_NO_RULE;
	u64 root = chain->addrs[depth - 1];
	enum frame_kind kind = chain->kinds[depth - 1];

	chain->depth = depth;
	if (!unwinder->arch || !enter(&walk, root, kind) ||
	    rule_at(&walk, root, kind).kind != RULE_ENTRY)
		cut(chain, reason);
}
