#include "format/waits/runq.h"

#include "format/waits/histogram.h"
#include "lib/base/parse.h"
#include "lib/base/text.h"

enum { WORST_WAITS = 10, NAME_COLUMNS = 26 };
enum runq_field { LENGTH, WAITS, HOLDER_COMM, HOLDER_PID, HOLDER_TID, RUNQ_FIELDS };

static const char *const field_names[RUNQ_FIELDS] = { "length", "waits", "holder_comm",
						      "holder_pid", "holder_tid" };

struct party {
	s32 pid, tid;
	char comm[16];
};

struct worst_wait {
	u64 length_ns, end_ns, cpu;
	struct party waiter, holder;
};

struct runq_report {
	struct sink sink;
	struct latencies latencies;
	struct worst_wait worst[WORST_WAITS]; /* the longest first */
	size_t worst_count;
	u64 samples;
	u64 event; /* whose fields these are */
	struct field fields[RUNQ_FIELDS];
};

static struct error *begin(UNUSED struct sink *sink, struct recording *recording)
{
	vec_for_each(event, &recording->events) {
		if (event->kind == EVENT_RUNQ)
			return NULL;
	}
	return error_hint(error_new("the trace has no runq event"),
			  "make one with 'trc record -e runq' or 'trc record --wall'");
}

/* A field that the event lacks has size 0, and reads as 0 or "". */
static void find_fields(struct runq_report *report, const struct event *event)
{
	for (size_t i = 0; i < RUNQ_FIELDS; i++) {
		const struct field *field = event_field(event, field_names[i]);

		report->fields[i] = field ? *field : (struct field){ 0 };
	}
}

/* Makes a place in the list for a wait this long, unless it is too short for it. */
static struct worst_wait *rank_wait(struct runq_report *report, u64 length_ns)
{
	size_t rank = report->worst_count;

	while (rank && report->worst[rank - 1].length_ns < length_ns)
		rank--;
	if (rank == WORST_WAITS)
		return NULL;
	report->worst_count = MIN(report->worst_count + 1, (size_t)WORST_WAITS);
	memmove(&report->worst[rank + 1], &report->worst[rank],
		(report->worst_count - rank - 1) * sizeof(report->worst[0]));
	report->worst[rank] = (struct worst_wait){ .length_ns = length_ns };
	return &report->worst[rank];
}

static void add_sample(struct runq_report *report, const struct batch *batch, size_t i)
{
	const struct thread *thread = &batch->tables->threads.items[batch->columns[COL_THREAD][i]];
	struct thread_latency *row =
		latencies_row(&report->latencies, (u64)thread->pid << 32 | (u32)thread->tid);
	const struct field *fields = report->fields;
	struct cursor payload = batch_payload(batch, i);
	u64 period = batch->columns[COL_PERIOD][i];
	u64 waits = field_number(&fields[WAITS], payload) ?: 1;
	u64 length_ns = waits > 1 ? field_number(&fields[LENGTH], payload) : period;

	row->pid = thread->pid;
	row->tid = thread->tid;
	strncpy(row->comm, tables_string(batch->tables, thread->comm), sizeof(row->comm) - 1);
	row->latency.waits += waits;
	row->latency.total_ns += period;
	row->latency.max_ns = MAX(row->latency.max_ns, length_ns);
	row->latency.buckets[latency_bucket(length_ns)]++;
	if (waits > 1)
		row->latency.buckets[latency_bucket((period - length_ns) / (waits - 1))] +=
			waits - 1;
	report->samples++;

	struct worst_wait *worst = rank_wait(report, length_ns);

	if (!worst)
		return;

	struct cursor comm = field_bytes(&fields[HOLDER_COMM], payload);

	worst->end_ns = batch->columns[COL_TIME][i];
	worst->cpu = batch->columns[COL_CPU][i];
	worst->waiter.pid = row->pid;
	worst->waiter.tid = row->tid;
	memcpy(worst->waiter.comm, row->comm, sizeof(row->comm));
	worst->holder.pid = (s32)field_number(&fields[HOLDER_PID], payload);
	worst->holder.tid = (s32)field_number(&fields[HOLDER_TID], payload);
	memcpy(worst->holder.comm, comm.at,
	       MIN(cursor_left(&comm), sizeof(worst->holder.comm) - 1));
}

static struct error *add_batch(struct sink *sink, struct batch *batch)
{
	struct runq_report *report = container_of(sink, struct runq_report, sink);

	for (size_t i = 0; i < batch->count; i++) {
		u64 index = batch->columns[COL_EVENT][i];
		const struct event *event = &batch->recording->events.items[index];

		if (event->kind != EVENT_RUNQ)
			continue;
		if (!report->samples || index != report->event)
			find_fields(report, event);
		report->event = index;
		add_sample(report, batch, i);
	}
	return NULL;
}

struct runq_report *runq_report_new(void)
{
	struct runq_report *report = NEW(struct runq_report);

	report->sink = (struct sink){ .columns = BIT(COL_TIME) | BIT(COL_EVENT) | BIT(COL_THREAD) |
						 BIT(COL_CPU) | BIT(COL_PERIOD) | BIT(COL_PAYLOAD),
				      .begin = begin,
				      .batch = add_batch };
	return report;
}

void runq_report_free(struct runq_report *report)
{
	latencies_release(&report->latencies);
	free(report);
}

struct sink *runq_report_sink(struct runq_report *report)
{
	return &report->sink;
}

static void party_text(struct buf *out, const struct party *party, size_t columns)
{
	size_t start = out->size;

	text_printable(out, party->comm);
	buf_printf(out, " (%d)", party->tid);
	buf_fill(out, ' ', columns - MIN(columns, text_width(buf_cstr(out) + start)));
}

static void print_text(const struct runq_report *report, struct buf *out)
{
	struct latency all;

	latencies_sum(&report->latencies, &all);
	if (all.waits > report->samples)
		buf_str(out, "# Short waits were sampled: the buckets and percentiles are "
			     "estimates.\n");
	buf_printf(out, "%10s %15s %4s  %-*s%s\n", "Worst wait", "Ended at", "CPU", NAME_COLUMNS,
		   "Thread", "Held the CPU");
	for (size_t i = 0; i < report->worst_count; i++) {
		const struct worst_wait *wait = &report->worst[i];
		char length[QUANTITY_TEXT_SIZE];

		buf_printf(out, "%10s %8llu.%06llu %4llu  ",
			   format_duration(wait->length_ns, length), wait->end_ns / NS_PER_SEC,
			   wait->end_ns % NS_PER_SEC / NS_PER_US, wait->cpu);
		party_text(out, &wait->waiter, NAME_COLUMNS);
		if (wait->holder.comm[0] || wait->holder.tid)
			party_text(out, &wait->holder, 0);
		else
			buf_str(out, "[unknown]");
		buf_char(out, '\n');
	}
	buf_char(out, '\n');
	histograms_text(out, &report->latencies, true);
}

static void party_json(struct buf *out, const char *prefix, const struct party *party)
{
	buf_printf(out, ", \"%spid\": %d, \"%stid\": %d, \"%scomm\": ", prefix, party->pid, prefix,
		   party->tid, prefix);
	text_json(out, party->comm);
}

static void print_json(const struct runq_report *report, struct buf *out)
{
	buf_printf(out, "{\"samples\": %llu, ", report->samples);
	histograms_json(out, &report->latencies);
	buf_str(out, ", \"worst\": [");
	for (size_t i = 0; i < report->worst_count; i++) {
		const struct worst_wait *wait = &report->worst[i];

		buf_printf(out, "%s{\"length_ns\": %llu, \"time_ns\": %llu, \"cpu\": %llu",
			   i ? ", " : "", wait->length_ns, wait->end_ns, wait->cpu);
		party_json(out, "", &wait->waiter);
		party_json(out, "holder_", &wait->holder);
		buf_char(out, '}');
	}
	buf_str(out, "]}\n");
}

struct error *runq_report_print(struct runq_report *report, struct out *out, bool json)
{
	latencies_sort(&report->latencies);
	(json ? print_json : print_text)(report, &out->buf);
	return out_flush(out);
}
