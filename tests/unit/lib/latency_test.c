#include "lib/model/latencies.h"
#include "tests/unit/unit.h"

static void add_waits(struct latency *latency, u64 ns, u64 count)
{
	latency->waits += count;
	latency->total_ns += ns * count;
	latency->max_ns = MAX(latency->max_ns, ns);
	latency->buckets[latency_bucket(ns)] += count;
}

static void buckets_meet_without_gaps(UNUSED void **state)
{
	for (u32 i = 0; i < LATENCY_BUCKETS; i++) {
		assert_int_equal(latency_bucket(latency_bucket_start(i)), i);
		assert_int_equal(latency_bucket(latency_bucket_start(i + 1) - 1), i);
	}
	assert_int_equal(latency_bucket_start(latency_bucket(1100)), 1024);
	assert_int_equal(latency_bucket(UINT64_MAX), LATENCY_BUCKETS - 1);
}

static void percentiles_are_within_a_quarter(UNUSED void **state)
{
	struct latency latency = { 0 };

	assert_int_equal(latency_percentile(&latency, 50), 0);
	add_waits(&latency, 3000, 600);
	add_waits(&latency, 70000, 395);
	add_waits(&latency, 9000000, 5);
	assert_in_range(latency_percentile(&latency, 50), 2250, 3750);
	assert_in_range(latency_percentile(&latency, 99), 52500, 87500);
	assert_int_equal(latency_percentile(&latency, 100), 9000000);
}

static void threads_sort_by_total_and_add_up(UNUSED void **state)
{
	AUTO_RELEASE(latencies) struct latencies latencies = { 0 };
	struct latency sum;

	add_waits(&latencies_row(&latencies, 7)->latency, 10, 2);
	latencies_row(&latencies, 8);
	add_waits(&latencies_row(&latencies, 9)->latency, 500, 1);
	add_waits(&latencies_row(&latencies, 7)->latency, 30, 1);
	add_waits(&latencies.unlisted, 1, 4);
	latencies_sort(&latencies);
	latencies_sum(&latencies, &sum);
	assert_int_equal(latencies.threads.count, 2);
	assert_int_equal(latencies.threads.items[0].latency.total_ns, 500);
	assert_int_equal(latencies.threads.items[1].latency.total_ns, 50);
	assert_int_equal(sum.waits, 8);
	assert_int_equal(sum.total_ns, 554);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(buckets_meet_without_gaps),
		cmocka_unit_test(percentiles_are_within_a_quarter),
		cmocka_unit_test(threads_sort_by_total_and_add_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
