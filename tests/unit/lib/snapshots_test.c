#include "tests/unit/unit.h"

#include "lib/capture/snapshot_wire.h"
#include "lib/capture/snapshots.h"

enum { SP = 0x7000, TID = 42 };

/* Each part holds one word, by which a test recognizes it. */
static void add(struct snapshots *snapshots, u32 flags, s32 owner, u64 time_ns, u64 pc, u64 addr,
		u64 word)
{
	struct {
		struct wire_stack head;
		u64 word;
	} record = { { { sizeof(record) - 4, WIRE_STACK, time_ns }, owner, flags, addr, 8, { 0 } },
		     word };

	record.head.regs[UNWIND_REG_SP] = SP;
	record.head.regs[UNWIND_REG_PC] = pc;
	snapshots_add(snapshots, &record.head.head);
}

static void add_sampled(struct snapshots *snapshots, u64 time_ns, u64 pc)
{
	add(snapshots, WIRE_STACK_BY_CPU, 1, time_ns, pc, SP, time_ns);
}

static u64 first_word(const struct user_stack *stack)
{
	return *(const u64 *)stack->pieces[0].data;
}

static u64 take(struct snapshots *snapshots, u64 cpu, u64 time_ns, u64 pc)
{
	u64 regs[] = { SP, pc };
	struct raw_sample sample = { .values = { [COL_CPU] = cpu, [COL_TIME] = time_ns },
				     .user = { .regs_mask = UNWIND_MATCH_MASK, .regs = regs } };

	return snapshots_take(snapshots, &sample, &sample.user) ? first_word(&sample.user) : 0;
}

static u64 take_wire(struct snapshots *snapshots, u64 time_ns)
{
	struct user_stack stack = { 0 };

	return snapshots_take_wire(snapshots, TID, time_ns, &stack) ? first_word(&stack) : 0;
}

TEST(a_sample_takes_only_a_snapshot_with_its_cpu_and_registers)
{
	AUTO(snapshots) struct snapshots *snapshots = snapshots_new();

	add_sampled(snapshots, 100, 1);
	assert_int_equal(take(snapshots, 0, 99, 1), 0);
	assert_int_equal(take(snapshots, 1, 99, 2), 0);
	assert_int_equal(take(snapshots, 1, 99, 1), 100);
	assert_int_equal(take(snapshots, 1, 99, 1), 0);
}

TEST(a_late_stamp_does_not_shift_the_first_samples_to_the_next_snapshots)
{
	AUTO(snapshots) struct snapshots *snapshots = snapshots_new();

	add_sampled(snapshots, 100, 1);
	add_sampled(snapshots, 200, 1);
	assert_int_equal(take(snapshots, 1, 190, 1), 100);
	assert_int_equal(take(snapshots, 1, 290, 1), 200);
}

/* The sample of the snapshot at 200 is lost, and that snapshot is the nearer to the next sample. */
TEST(a_lost_samples_snapshot_is_skipped_where_the_kernel_stamps_first)
{
	AUTO(snapshots) struct snapshots *snapshots = snapshots_new();

	add_sampled(snapshots, 100, 1);
	add_sampled(snapshots, 200, 2);
	add_sampled(snapshots, 300, 2);
	assert_int_equal(take(snapshots, 1, 90, 1), 100);
	assert_int_equal(take(snapshots, 1, 210, 2), 300);
}

TEST(a_later_snapshot_is_left_where_the_kernel_stamps_last)
{
	AUTO(snapshots) struct snapshots *snapshots = snapshots_new();

	add_sampled(snapshots, 100, 1);
	add_sampled(snapshots, 200, 2);
	add_sampled(snapshots, 300, 2);
	assert_int_equal(take(snapshots, 1, 110, 1), 100);
	assert_int_equal(take(snapshots, 1, 290, 2), 200);
	assert_int_equal(take(snapshots, 1, 310, 2), 300);
}

TEST(adjoining_parts_become_one_piece)
{
	AUTO(snapshots) struct snapshots *snapshots = snapshots_new();
	struct user_stack stack = { 0 };

	add(snapshots, 0, TID, 100, 1, SP, 11);
	add(snapshots, 0, TID, 100, 1, SP + 8, 12);
	add(snapshots, 0, TID, 100, 1, SP + 4096, 13);
	assert_true(snapshots_take_wire(snapshots, TID, 100, &stack));
	assert_int_equal(stack.piece_count, 2);
	assert_int_equal(stack.pieces[0].size, 16);
	assert_memory_equal(stack.pieces[0].data, ((u64[]){ 11, 12 }), 16);
	assert_int_equal(stack.pieces[1].addr, SP + 4096);
	assert_int_equal(*(const u64 *)stack.pieces[1].data, 13);
}

TEST(a_named_page_stands_in_for_its_hash_unless_it_never_came)
{
	AUTO(snapshots) struct snapshots *snapshots = snapshots_new();
	struct user_stack stack = { 0 };
	struct {
		struct wire_stack head;
		u64 words[WIRE_STACK_PAGE_SIZE / 8];
	} page = { { { sizeof(page) - 4, WIRE_STACK, 50 },
		     .flags = WIRE_STACK_PAGE,
		     .addr = 777,
		     .size = WIRE_STACK_PAGE_SIZE },
		   { 21 } };

	snapshots_add(snapshots, &page.head.head);
	add(snapshots, WIRE_STACK_HASHES, TID, 100, 1, SP, 776);
	add(snapshots, WIRE_STACK_HASHES, TID, 100, 1, SP + WIRE_STACK_PAGE_SIZE, 777);
	assert_true(snapshots_take_wire(snapshots, TID, 100, &stack));
	assert_int_equal(stack.piece_count, 1);
	assert_int_equal(stack.pieces[0].addr, SP + WIRE_STACK_PAGE_SIZE);
	assert_int_equal(stack.pieces[0].size, WIRE_STACK_PAGE_SIZE);
	assert_int_equal(first_word(&stack), 21);
}

TEST(a_threads_snapshots_may_arrive_out_of_order)
{
	AUTO(snapshots) struct snapshots *snapshots = snapshots_new();

	add(snapshots, 0, TID, 300, 1, SP, 3);
	add(snapshots, 0, TID, 100, 1, SP, 1);
	add(snapshots, 0, TID, 200, 1, SP, 2);
	assert_int_equal(take_wire(snapshots, 200), 2);
	assert_int_equal(take_wire(snapshots, 299), 0);
	assert_int_equal(take_wire(snapshots, 300), 3);
}

TEST(snapshots_without_samples_are_dropped)
{
	AUTO(snapshots) struct snapshots *snapshots = snapshots_new();

	add_sampled(snapshots, 100, 1);
	add(snapshots, 0, TID, 100, 1, SP, 1);
	snapshots_expire(snapshots, NS_PER_SEC);
	assert_int_equal(take(snapshots, 1, 100, 1), 0);
	assert_int_equal(take_wire(snapshots, 100), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sample_takes_only_a_snapshot_with_its_cpu_and_registers),
		cmocka_unit_test(a_lost_samples_snapshot_is_skipped_where_the_kernel_stamps_first),
		cmocka_unit_test(a_later_snapshot_is_left_where_the_kernel_stamps_last),
		cmocka_unit_test(adjoining_parts_become_one_piece),
		cmocka_unit_test(a_named_page_stands_in_for_its_hash_unless_it_never_came),
		cmocka_unit_test(a_threads_snapshots_may_arrive_out_of_order),
		cmocka_unit_test(snapshots_without_samples_are_dropped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
