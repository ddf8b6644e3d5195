#include "format/waits/histogram.h"

#include "lib/base/parse.h"
#include "lib/base/text.h"

enum { OCTAVES = LATENCY_BUCKETS / LATENCY_STEPS, BAR_WIDTH = 40 };

/* The buckets merged into powers of two. All below 1,024 ns share the first row. */
struct octaves {
	struct octave {
		u64 from_ns, to_ns, count;
	} rows[OCTAVES];
	size_t first, end; /* the rows from the first to the last that have waits */
	u64 most;
};

static void merge_buckets(const struct latency *latency, struct octaves *octaves)
{
	size_t row = 0;

	*octaves = (struct octaves){ .rows[0].to_ns = 1024 };
	for (u32 i = 0; i < LATENCY_BUCKETS; i++) {
		u64 start = latency_bucket_start(i);

		if (start >= octaves->rows[row].to_ns)
			octaves->rows[++row] = (struct octave){ start, 2 * start, 0 };
		if (!latency->buckets[i])
			continue;
		if (!octaves->end)
			octaves->first = row;
		octaves->end = row + 1;
		octaves->rows[row].count += latency->buckets[i];
		octaves->most = MAX(octaves->most, octaves->rows[row].count);
	}
	octaves->rows[row].to_ns = MAX(octaves->rows[row].to_ns, latency->max_ns + 1);
}

static void latency_text(struct buf *out, const struct latency *latency)
{
	char text[4][QUANTITY_TEXT_SIZE];
	struct octaves octaves;

	if (!latency->waits) {
		buf_str(out, "no waits\n");
		return;
	}
	buf_printf(out, "%llu wait%s, total %s, p50 %s, p99 %s, max %s\n", latency->waits,
		   latency->waits == 1 ? "" : "s", format_duration(latency->total_ns, text[0]),
		   format_duration(latency_percentile(latency, 50), text[1]),
		   format_duration(latency_percentile(latency, 99), text[2]),
		   format_duration(latency->max_ns, text[3]));
	merge_buckets(latency, &octaves);
	for (size_t i = octaves.first; i < octaves.end; i++) {
		const struct octave *row = &octaves.rows[i];

		buf_printf(out, "%11s .. %-9s %10llu%s", format_duration(row->from_ns, text[0]),
			   format_duration(row->to_ns, text[1]), row->count,
			   row->count ? "  " : "");
		buf_fill(out, '#', (row->count * BAR_WIDTH + octaves.most - 1) / octaves.most);
		buf_char(out, '\n');
	}
}

void histograms_text(struct buf *out, const struct latencies *latencies, bool per_thread)
{
	struct latency all;

	latencies_sum(latencies, &all);
	buf_str(out, "All threads: ");
	latency_text(out, &all);
	if (!per_thread)
		return;
	vec_for_each(thread, &latencies->threads) {
		buf_char(out, '\n');
		text_printable(out, thread->comm);
		buf_printf(out, " (tid %d): ", thread->tid);
		latency_text(out, &thread->latency);
	}
	if (latencies->unlisted.waits) {
		buf_str(out, "\nUnlisted threads: ");
		latency_text(out, &latencies->unlisted);
	}
}

static void latency_json(struct buf *out, const struct latency *latency)
{
	struct octaves octaves;

	buf_printf(out,
		   "\"waits\": %llu, \"total_ns\": %llu, \"p50_ns\": %llu, \"p99_ns\": %llu, "
		   "\"max_ns\": %llu, \"histogram\": [",
		   latency->waits, latency->total_ns, latency_percentile(latency, 50),
		   latency_percentile(latency, 99), latency->max_ns);
	merge_buckets(latency, &octaves);
	for (size_t i = octaves.first; i < octaves.end; i++) {
		const struct octave *row = &octaves.rows[i];

		buf_printf(out, "%s{\"from_ns\": %llu, \"to_ns\": %llu, \"count\": %llu}",
			   i > octaves.first ? ", " : "", row->from_ns, row->to_ns, row->count);
	}
	buf_char(out, ']');
}

void histograms_json(struct buf *out, const struct latencies *latencies)
{
	struct latency all;

	latencies_sum(latencies, &all);
	latency_json(out, &all);
	buf_printf(out, ", \"unlisted_waits\": %llu, \"threads\": [", latencies->unlisted.waits);
	vec_for_each(thread, &latencies->threads) {
		buf_printf(out, "%s{\"pid\": %d, \"tid\": %d, \"comm\": ",
			   thread > latencies->threads.items ? ", " : "", thread->pid, thread->tid);
		text_json(out, thread->comm);
		buf_str(out, ", ");
		latency_json(out, &thread->latency);
		buf_char(out, '}');
	}
	buf_char(out, ']');
}
