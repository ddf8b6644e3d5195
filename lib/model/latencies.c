#include "lib/model/latencies.h"

struct thread_latency *latencies_row(struct latencies *latencies, u64 key)
{
	u32 *row = u32_map_slot(&latencies->rows, key);

	if (!*row) {
		*row = latencies->threads.count + 1;
		vec_extend(&latencies->threads, *row);
	}
	return &latencies->threads.items[*row - 1];
}

static int compare_threads(const void *first, const void *second)
{
	const struct thread_latency *a = first, *b = second;

	return COMPARE(b->latency.total_ns, a->latency.total_ns)   ?:
		       COMPARE(b->latency.waits, a->latency.waits) ?:
								     COMPARE(a->tid, b->tid);
}

void latencies_sort(struct latencies *latencies)
{
	vec_sort(&latencies->threads, compare_threads);
	while (latencies->threads.count && !vec_last(&latencies->threads).latency.waits)
		latencies->threads.count--;
	u32_map_release(&latencies->rows);
}

void latencies_sum(const struct latencies *latencies, struct latency *sum)
{
	*sum = latencies->unlisted;
	vec_for_each(thread, &latencies->threads) {
		sum->waits += thread->latency.waits;
		sum->total_ns += thread->latency.total_ns;
		sum->max_ns = MAX(sum->max_ns, thread->latency.max_ns);
		for (size_t i = 0; i < LATENCY_BUCKETS; i++)
			sum->buckets[i] += thread->latency.buckets[i];
	}
}

void latencies_release(struct latencies *latencies)
{
	vec_release(&latencies->threads);
	u32_map_release(&latencies->rows);
	*latencies = (struct latencies){ 0 };
}

u64 latency_percentile(const struct latency *latency, unsigned int percent)
{
	u64 rank = (latency->waits * percent + 99) / 100;

	if (rank == latency->waits)
		return latency->max_ns;
	for (u32 i = 0; i < LATENCY_BUCKETS; i++) {
		u64 count = latency->buckets[i];

		if (rank <= count && count) {
			u64 start = latency_bucket_start(i);
			double width = (double)(latency_bucket_start(i + 1) - start);

			start += (u64)(width * ((double)rank - 0.5) / (double)count);
			return MIN(start, latency->max_ns);
		}
		rank -= count;
	}
	return latency->max_ns;
}
