/* Stops real programs with ptrace, and checks the unwinder against two independent answers. */
#include "tests/unit/unit.h"

#include <elf.h>
#include <fcntl.h>
#include <libunwind-ptrace.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bpf/stack_layout.h"
#include "lib/base/map.h"
#include "lib/base/vec.h"
#include "lib/capture/proc.h"
#include "lib/unwind/unwind.h"

enum { RED_ZONE = 128 };

struct tracee {
	int pid;
	struct binaries *binaries;
	struct unwinder *unwinder;
	struct space space;
	u64 regs[UNWIND_REGS_COUNT];
	struct stack_piece piece;
	u8 bytes[2 * MIB];
	struct chain chain;
};

static int set_up(void **state)
{
	struct tracee *tracee = *state = NEW(struct tracee);
	struct utsname machine;

	uname(&machine);
	tracee->binaries = binaries_new(&(struct search_options){ 0 });
	tracee->unwinder = unwinder_new(machine.machine);
	return 0;
}

static void end_program(struct tracee *tracee)
{
	if (tracee->pid) {
		kill(tracee->pid, SIGKILL);
		waitpid(tracee->pid, NULL, 0);
	}
	tracee->pid = 0;
}

static int tear_down(void **state)
{
	struct tracee *tracee = *state;

	end_program(tracee);
	unwinder_free(tracee->unwinder);
	binaries_free(tracee->binaries);
	space_release(&tracee->space);
	free(tracee);
	return 0;
}

/* Returns the signal that stopped it, or 0 once it has exited. */
static int await_stop(struct tracee *tracee)
{
	int status;

	assert_int_equal(waitpid(tracee->pid, &status, 0), tracee->pid);
	if (WIFSTOPPED(status))
		return WSTOPSIG(status);
	tracee->pid = 0;
	return 0;
}

/* Leaves it stopped at its first instruction. */
static void launch(struct tracee *tracee, const char *const *argv)
{
	end_program(tracee);
	space_release(&tracee->space);
	tracee->pid = fork();
	if (!tracee->pid) {
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execvp(argv[0], (char **)argv);
		_exit(127);
	}
	if (!await_stop(tracee)) {
		print_message("needs %s\n", argv[0]);
		skip();
	}
	ptrace(PTRACE_SETOPTIONS, tracee->pid, NULL, (long)PTRACE_O_EXITKILL);
}

static void add_mapping(void *context, const struct mapped_file *mapped)
{
	struct tracee *tracee = context;
	struct region region = { mapped->start, mapped->start + mapped->size, mapped->file_offset,
				 *mapped->path == '/' ? OBJECT_FILE : OBJECT_VDSO };

	if (!mapped->executable)
		return;
	region.binary = binaries_live(tracee->binaries, mapped);
	space_map(&tracee->space, &region, true);
}

static void read_mappings(struct tracee *tracee)
{
	proc_each_mapping(tracee->pid, add_mapping, tracee);
}

static void read_registers(struct tracee *tracee)
{
	struct stack_saved_regs saved;

	assert_return_code(ptrace(PTRACE_GETREGSET, tracee->pid, (long)NT_PRSTATUS,
				  &(struct iovec){ &saved, sizeof(saved) }),
			   0);
	stack_order_regs(&saved, tracee->regs);
}

static u64 read_memory(const struct tracee *tracee, u64 addr, void *out, size_t size)
{
	struct iovec here = { out, size }, there = { (void *)(uintptr_t)addr, size };

	return MAX(process_vm_readv(tracee->pid, &here, 1, &there, 1, 0), 0);
}

static struct user_stack copy_stack(struct tracee *tracee, u64 below_sp)
{
	u64 addr = tracee->regs[UNWIND_REG_SP] - below_sp;

	if (!space_find_code(&tracee->space, tracee->regs[UNWIND_REG_PC]))
		read_mappings(tracee);
	tracee->piece = (struct stack_piece){
		addr, read_memory(tracee, addr, tracee->bytes, sizeof(tracee->bytes)), tracee->bytes
	};
	return (struct user_stack){ PERF_SAMPLE_REGS_ABI_64, UNWIND_REGS_MASK, tracee->regs,
				    .pieces = &tracee->piece, .piece_count = 1 };
}

static const struct chain *unwind_tracee(struct tracee *tracee, u64 below_sp)
{
	struct user_stack stack = copy_stack(tracee, below_sp);

	unwind(tracee->unwinder, &tracee->space, &stack, &tracee->chain);
	return &tracee->chain;
}

static void print_chain(struct tracee *tracee)
{
	for (size_t i = 0; i < tracee->chain.depth; i++) {
		u64 addr = tracee->chain.addrs[i];
		const struct region *region = space_find_code(&tracee->space, addr);
		struct found_symbol symbol = { .name = "?" };

		if (region && region->binary)
			binary_find_function(region->binary,
					     addr = region_file_offset(region, addr), &symbol);
		print_message("  %llx %s\n", addr, symbol.name);
	}
}

/* Lets it run for a moment. False once it has exited. */
static bool run_briefly(struct tracee *tracee)
{
	int signal = 0;

	ptrace(PTRACE_CONT, tracee->pid, NULL, NULL);
	usleep(300);
	kill(tracee->pid, SIGSTOP);
	while ((signal = await_stop(tracee)) && signal != SIGSTOP)
		ptrace(PTRACE_CONT, tracee->pid, NULL, (long)signal);
	if (signal) {
		read_registers(tracee);
		read_mappings(tracee);
	}
	return signal;
}

/* Returns whether libunwind had CFI for every frame. Where it has none, it guesses. */
static bool ask_libunwind(unw_addr_space_t space, void *context, u64_vec *frames)
{
	unw_cursor_t cursor;
	unw_proc_info_t function;
	unw_word_t pc;

	frames->count = 0;
	assert_int_equal(unw_init_remote(&cursor, space, context), 0);
	do {
		unw_get_reg(&cursor, UNW_REG_IP, &pc);
		vec_push(frames, pc);
		if (unw_get_proc_info(&cursor, &function) ||
		    function.end_ip <= function.start_ip + 1)
			return false;
	} while (unw_step(&cursor) > 0);
	return true;
}

static void compare_with_libunwind(struct tracee *tracee, const char *const *argv, int stops)
{
	unw_addr_space_t space = unw_create_addr_space(&_UPT_accessors, 0);
	AUTO_VEC u64_vec frames = { 0 };
	int compared = 0;

	launch(tracee, argv);
	unw_set_caching_policy(space, UNW_CACHE_GLOBAL);

	void *context = _UPT_create(tracee->pid);

	while (compared < stops && run_briefly(tracee)) {
		const struct chain *chain = unwind_tracee(tracee, RED_ZONE);
		bool complete = ask_libunwind(space, context, &frames);

		if (chain->depth < frames.count ||
		    (complete && (chain->cut || chain->depth != frames.count)) ||
		    memcmp(chain->addrs, frames.items, frames.count * sizeof(u64)) != 0) {
			print_chain(tracee);
			fail_msg("%s: libunwind found %zu frames", argv[0], frames.count);
		}
		compared += complete;
	}
	_UPT_destroy(context);
	unw_destroy_addr_space(space);
	assert_true(compared >= stops);
}

TEST(agrees_with_libunwind_on_clang)
{
	static const char source[] = TESTS_DIR "/bench/heavy.cc";
	static const char *const argv[] = { "clang++", "-O2", "-S", "-o-", source, NULL };

	compare_with_libunwind(*state, argv, 150);
}

TEST(agrees_with_libunwind_on_bash)
{
	static const char *const argv[] = {
		"bash", "-c",
		"f() { (($1)) && f $(($1 - 1)); printf %q \"${PWD//?/é}\"; }; while :; do f 5; done",
		NULL
	};

	compare_with_libunwind(*state, argv, 150);
}

TEST(agrees_with_libunwind_on_unusual_frames)
{
	static const char *const cases[] = { "signal", "realigned", "last_call", "callback",
					     "plt" };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *argv[] = { WORKLOADS_DIR "/stacks", cases[i], "60000", NULL };

		compare_with_libunwind(*state, argv, i ? 30 : 150);
	}
}

struct call {
	u64 slot, returns_to;
};

typedef VEC(struct call) call_vec;

/* Steps one x86-64 instruction, and notes a call or a return. False once it has exited. */
static bool step_and_follow(struct tracee *tracee, call_vec *calls)
{
	u64 pc = tracee->regs[UNWIND_REG_PC], sp = tracee->regs[UNWIND_REG_SP], top = 0;

	ptrace(PTRACE_SINGLESTEP, tracee->pid, NULL, NULL);
	if (!await_stop(tracee))
		return false;
	read_registers(tracee);
	while (calls->count && vec_last(calls).slot < tracee->regs[UNWIND_REG_SP])
		calls->count--;
	if (tracee->regs[UNWIND_REG_SP] == sp - 8 && read_memory(tracee, sp - 8, &top, 8) &&
	    top > pc && top - pc <= 8)
		vec_push(calls, (struct call){ sp - 8, top });
	return true;
}

/* From the dynamic linker's first instruction to the last of exit(), with or without CFI. */
static void check_every_instruction(struct tracee *tracee, const char *const *argv)
{
	AUTO_RELEASE(u32_map) struct u32_map seen = { 0 };
	AUTO_VEC call_vec calls = { 0 };
	u32 cut = 0;

	launch(tracee, argv);
	read_registers(tracee);
	do {
		if ((*u32_map_slot(&seen, tracee->regs[UNWIND_REG_PC]))++)
			continue;

		/* The kernel's copy has no red zone. */
		const struct chain *chain = unwind_tracee(tracee, seen.count % 2 * RED_ZONE);
		bool right = chain->cut ? chain->depth <= calls.count + 1 :
					  chain->depth == calls.count + 1;

		for (size_t i = 1; right && i < chain->depth; i++)
			right = chain->addrs[i] == calls.items[calls.count - i].returns_to;
		if (!right) {
			print_chain(tracee);
			fail_msg("the thread is %zu calls deep", calls.count);
		}
		cut += chain->cut;
	} while (step_and_follow(tracee, &calls));
	assert_true(seen.count > 3000);
	assert_in_range(cut, 0, seen.count / 1000);
}

TEST(agrees_with_the_calls_made_at_every_instruction)
{
#ifndef __x86_64__
	print_message("needs x86-64\n");
	skip();
#endif
	check_every_instruction(*state,
				(const char *[]){ WORKLOADS_DIR "/stacks", "callback", "0", NULL });
}

/* Stops the workload under 150 frames of its own. */
static void stop_deep(struct tracee *tracee)
{
	launch(tracee, (const char *[]){ WORKLOADS_DIR "/stacks", "medium", "60000", NULL });
	do
		assert_true(run_briefly(tracee));
	while (unwind_tracee(tracee, 0)->depth < 150);
	assert_false(tracee->chain.cut);
}

TEST(a_short_copy_gives_the_first_frames_and_says_so)
{
	struct tracee *tracee = *state;

	stop_deep(tracee);

	AUTO_FREE struct chain *chain = NEW(struct chain);
	struct user_stack stack = { PERF_SAMPLE_REGS_ABI_64, UNWIND_REGS_MASK, tracee->regs,
				    .dump = tracee->bytes };

	for (stack.dump_size = 1; stack.dump_size < 150 * 256ULL; stack.dump_size += 37) {
		unwind(tracee->unwinder, &tracee->space, &stack, chain);
		assert_true(chain->cut);
		assert_int_equal(chain->reason, MARKER_CUT_COPY);
		assert_in_range(chain->depth, MAX(stack.dump_size / 320, 1ULL),
				tracee->chain.depth);
		assert_memory_equal(chain->addrs, tracee->chain.addrs, chain->depth * sizeof(u64));
	}
}

TEST(a_32_bit_task_or_another_architecture_gives_a_cut_stack)
{
	static const char *const machines[] = { "x86_64", "aarch64", "armv7l", "i686", "" };
	struct tracee *tracee = *state;
	struct utsname host;

	uname(&host);
	stop_deep(tracee);
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		AUTO(unwinder) struct unwinder *unwinder = unwinder_new(machines[i]);
		struct user_stack stack = copy_stack(tracee, 0);

		if (!strcmp(machines[i], host.machine))
			stack.abi = PERF_SAMPLE_REGS_ABI_32;
		unwind(unwinder, &tracee->space, &stack, &tracee->chain);
		assert_true(tracee->chain.cut);
		assert_true(tracee->chain.depth <= 1);
	}
}

TEST(a_damaged_stack_gives_only_addresses_in_code)
{
	struct tracee *tracee = *state;
	u64 seed = 1;
	int cut = 0;

	stop_deep(tracee);
	for (int round = 0; round < 2000; round++) {
		struct user_stack stack = copy_stack(tracee, 0);
		u64 *words = (u64 *)tracee->bytes, count = tracee->piece.size / 8;

		for (int i = 0; i < 200; i++) {
			const region_vec *code = &tracee->space.code;
			const struct region *region =
				&code->items[random_below(&seed, code->count)];

			words[random_below(&seed, count)] =
				region->start +
				random_below(&seed, 2 * (region->end - region->start));
		}
		unwind(tracee->unwinder, &tracee->space, &stack, &tracee->chain);
		for (size_t i = 1; i < tracee->chain.depth; i++)
			assert_non_null(space_find_code(
				&tracee->space,
				tracee->chain.addrs[i] - (tracee->chain.kinds[i] == FRAME_RETURN)));
		cut += tracee->chain.cut;
	}
	assert_true(cut > 1900);
}

TEST(a_frame_pointer_chain_is_whole_only_if_it_reaches_the_entry)
{
	struct tracee *tracee = *state;
	struct chain *chain = &tracee->chain;

	stop_deep(tracee);

	size_t depth = chain->depth;

	chain->addrs[chain->depth++] = 0x1234;
	unwind_check_chain(tracee->unwinder, &tracee->space, false, chain);
	assert_false(chain->cut);
	assert_int_equal(chain->depth, depth);

	chain->depth = 127;
	unwind_check_chain(tracee->unwinder, &tracee->space, true, chain);
	assert_true(chain->cut);
	assert_int_equal(chain->reason, MARKER_CUT_DEPTH);

	chain->addrs[5] = 0x1234;
	unwind_check_chain(tracee->unwinder, &tracee->space, true, chain);
	assert_int_equal(chain->depth, 5);
	assert_int_equal(chain->reason, MARKER_CUT_NO_RULE);
}

#define TRACING_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TRACING_TEST(agrees_with_libunwind_on_clang),
		TRACING_TEST(agrees_with_libunwind_on_bash),
		TRACING_TEST(agrees_with_libunwind_on_unusual_frames),
		TRACING_TEST(agrees_with_the_calls_made_at_every_instruction),
		TRACING_TEST(a_short_copy_gives_the_first_frames_and_says_so),
		TRACING_TEST(a_32_bit_task_or_another_architecture_gives_a_cut_stack),
		TRACING_TEST(a_damaged_stack_gives_only_addresses_in_code),
		TRACING_TEST(a_frame_pointer_chain_is_whole_only_if_it_reaches_the_entry),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
