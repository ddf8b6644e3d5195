#include "tests/unit/unit.h"

#include <unistd.h>

#include "tests/unit/lib/simulated_rings.h"

/* Expects the periods 1, 2, 3 and so on, each from the CPU that cpu_of() gives. */
struct checker {
	struct sink sink;
	u64 seen;
};

static u32 cpu_of(u64 period)
{
	return random_below(&period, SIMULATED_CPUS);
}

static struct error *check_batch(struct sink *sink, struct batch *batch)
{
	struct checker *checker = container_of(sink, struct checker, sink);

	for (size_t i = 0; i < batch->count; i++) {
		assert_int_equal(batch->columns[COL_PERIOD][i], ++checker->seen);
		assert_int_equal(batch->columns[COL_CPU][i], cpu_of(checker->seen));
	}
	return NULL;
}

/* Writes the next sample, later than all before it. */
static bool write_next(struct simulation *simulation, u64 *written)
{
	u64 time_ns = now_ns(), period = *written + 1;

	while (now_ns() == time_ns)
		continue;
	if (!simulation_write(simulation, cpu_of(period), time_ns, 0x1000, period))
		return false;
	*written = period;
	return true;
}

TEST(samples_come_once_and_in_order_with_any_number_of_threads)
{
	for (size_t threads = 1; threads <= 9; threads += 4) {
		struct checker checker = { { .columns = COLUMNS_BASIC, .batch = check_batch }, 0 };
		AUTO_RELEASE(simulation) struct simulation simulation = { 0 };
		u64 written = 0;

		assert_ok(simulation_start(&simulation, 8 * KIB, &checker.sink,
					   &(struct pipeline_options){ .threads = threads }));
		while (written < 150000) {
			if (write_next(&simulation, &written))
				continue;
			pipeline_wake(simulation.pipeline);
			usleep(1000);
			assert_ok(simulation_feed(&simulation));
		}
		assert_ok(simulation_finish(&simulation));
		assert_int_equal(checker.seen, written);
	}
}

TEST(a_stuck_worker_bounds_the_queue_and_the_rings_fill)
{
	enum { QUEUE = 2 * MIB, RING = 4 * KIB, MOST = QUEUE + 2 * RING * SIMULATED_CPUS };
	struct checker checker = { { .columns = COLUMNS_BASIC, .batch = check_batch }, 0 };
	AUTO_RELEASE(simulation) struct simulation simulation = { 0 };
	u64 written = 0, bytes = 0;

	assert_ok(
		simulation_start(&simulation, RING, &checker.sink,
				 &(struct pipeline_options){ .threads = 1, .queue_bytes = QUEUE }));
	for (int refusals = 0; (refusals < 100 || bytes < QUEUE / 2) && bytes <= MOST;) {
		refusals = write_next(&simulation, &written) ? 0 : refusals + 1;
		bytes = written * sizeof(struct simulated_sample);
		if (refusals) {
			pipeline_wake(simulation.pipeline);
			usleep(1000);
		}
	}
	assert_in_range(bytes, QUEUE / 2, MOST);

	/* It goes on by itself once there is room. */
	while (!write_next(&simulation, &written))
		assert_ok(simulation_feed(&simulation));
	assert_ok(simulation_finish(&simulation));
	assert_int_equal(checker.seen, written);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_come_once_and_in_order_with_any_number_of_threads),
		cmocka_unit_test(a_stuck_worker_bounds_the_queue_and_the_rings_fill),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
