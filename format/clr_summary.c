#include "format/clr_summary.h"

#include "lib/base/parse.h"
#include "lib/base/text.h"
#include "lib/clr/layouts.h"

enum { OLDEST_GENERATION = 2, UNKNOWN_GENERATION, GENERATIONS };
enum { SUSPEND_FOR_GC = 1, SUSPEND_FOR_BACKGROUND_GC = 6 };

struct waits {
	u64 count, total_ns, max_ns;
};

/* One process between the start of a suspension and its end. */
struct suspension {
	u64 start_ns; /* 0 while no collection has it suspended */
	u32 generation;
	s32 other_tid; /* of a thread that suspends it for some other reason */
};

struct exception_count {
	const char *type;
	u64 count;
};

DEFINE_MAP(suspension_map, u64, struct suspension, hash_u64, map_equal)

struct clr_summary {
	struct sink sink;
	u64 collections[GENERATIONS];
	struct waits pauses[GENERATIONS], locks;
	struct suspension_map suspensions; /* by pid */
	struct u32_map sources; /* by pid and id, the event that counts: sessions may overlap */
	struct strings types;
	VEC(struct exception_count) exceptions; /* by id in `types`, until it is sorted */
	struct buf type;
};

struct clr_sample {
	const struct event *event;
	const struct thread *thread;
	u64 time_ns;
	struct cursor payload;
};

static u64 number_of(const struct clr_sample *sample, const char *name)
{
	const struct field *field = event_field(sample->event, name);

	return field ? field_number(field, sample->payload) : 0;
}

static void add_wait(struct waits *waits, u64 length_ns)
{
	waits->count++;
	waits->total_ns += length_ns;
	waits->max_ns = MAX(waits->max_ns, length_ns);
}

static struct suspension *suspension_of(struct clr_summary *summary,
					const struct clr_sample *sample)
{
	return suspension_map_slot(&summary->suspensions, (u32)sample->thread->pid);
}

static void on_suspend(struct clr_summary *summary, const struct clr_sample *sample)
{
	struct suspension *suspension = suspension_of(summary, sample);
	u64 reason = number_of(sample, "Reason");

	if (reason != SUSPEND_FOR_GC && reason != SUSPEND_FOR_BACKGROUND_GC) {
		suspension->other_tid = sample->thread->tid;
		return;
	}
	suspension->start_ns = sample->time_ns;
	suspension->generation = reason == SUSPEND_FOR_GC ? UNKNOWN_GENERATION : OLDEST_GENERATION;
}

/* When a background collection starts with a young one, the pause is the young one's. */
static void on_collection(struct clr_summary *summary, const struct clr_sample *sample)
{
	u32 generation = MIN(number_of(sample, "Depth"), (u64)OLDEST_GENERATION);

	summary->collections[generation]++;
	suspension_of(summary, sample)->generation = generation;
}

static void on_restart(struct clr_summary *summary, const struct clr_sample *sample)
{
	struct suspension *suspension = suspension_of(summary, sample);

	if (sample->thread->tid == suspension->other_tid) {
		suspension->other_tid = 0;
	} else if (suspension->start_ns && suspension->start_ns <= sample->time_ns) {
		add_wait(&summary->pauses[suspension->generation],
			 sample->time_ns - suspension->start_ns);
		suspension->start_ns = 0;
	}
}

static void on_lock(struct clr_summary *summary, const struct clr_sample *sample)
{
	add_wait(&summary->locks, number_of(sample, "DurationNs"));
}

static void on_exception(struct clr_summary *summary, const struct clr_sample *sample)
{
	const struct field *field = event_field(sample->event, "ExceptionType");
	struct cursor type = field ? field_bytes(field, sample->payload) : cursor_over(NULL, 0);

	summary->type.size = 0;
	buf_add(&summary->type, type.at, cursor_left(&type));

	u32 id = strings_intern(&summary->types, buf_cstr(&summary->type));

	vec_extend(&summary->exceptions, id + 1);
	summary->exceptions.items[id].type = strings_get(&summary->types, id);
	summary->exceptions.items[id].count++;
}

static void (*const handlers[])(struct clr_summary *, const struct clr_sample *) = {
	[CLR_GC_SUSPEND_BEGIN] = on_suspend,   [CLR_GC_START] = on_collection,
	[CLR_GC_RESTART_END] = on_restart,     [CLR_CONTENTION_STOP] = on_lock,
	[CLR_EXCEPTION_THROWN] = on_exception,
};

static bool is_summed(const struct event *event)
{
	return event->kind == EVENT_CLR && event->config < ARRAY_SIZE(handlers) &&
	       handlers[event->config];
}

bool clr_summary_applies(const struct recording *recording)
{
	vec_for_each(event, &recording->events)
		if (is_summed(event))
			return true;
	return false;
}

static struct error *add_batch(struct sink *sink, struct batch *batch)
{
	struct clr_summary *summary = container_of(sink, struct clr_summary, sink);

	for (size_t i = 0; i < batch->count; i++) {
		u64 index = batch->columns[COL_EVENT][i];
		const struct event *event = &batch->recording->events.items[index];

		if (!is_summed(event))
			continue;

		struct clr_sample sample = {
			event, &batch->tables->threads.items[batch->columns[COL_THREAD][i]],
			batch->columns[COL_TIME][i], batch_payload(batch, i)
		};
		u32 *source = u32_map_slot(&summary->sources,
					   (u64)sample.thread->pid << 32 | event->config);

		*source = *source ?: index + 1;
		if (*source == index + 1)
			handlers[event->config](summary, &sample);
	}
	return NULL;
}

struct clr_summary *clr_summary_new(void)
{
	struct clr_summary *summary = NEW(struct clr_summary);

	summary->sink.columns = BIT(COL_TIME) | BIT(COL_EVENT) | BIT(COL_THREAD) | BIT(COL_PAYLOAD);
	summary->sink.batch = add_batch;
	return summary;
}

void clr_summary_free(struct clr_summary *summary)
{
	suspension_map_release(&summary->suspensions);
	u32_map_release(&summary->sources);
	strings_release(&summary->types);
	vec_release(&summary->exceptions);
	buf_release(&summary->type);
	free(summary);
}

struct sink *clr_summary_sink(struct clr_summary *summary)
{
	return &summary->sink;
}

static int compare_exceptions(const void *left, const void *right)
{
	const struct exception_count *a = left, *b = right;

	return COMPARE(b->count, a->count) ?: strcmp(a->type ?: "", b->type ?: "");
}

static void waits_text(const struct waits *waits, struct buf *out)
{
	char total[QUANTITY_TEXT_SIZE], mean[QUANTITY_TEXT_SIZE], longest[QUANTITY_TEXT_SIZE];

	buf_printf(out, "%10llu %10s %10s %10s\n", waits->count,
		   format_duration(waits->total_ns, total),
		   format_duration(waits->total_ns / (waits->count ?: 1), mean),
		   format_duration(waits->max_ns, longest));
}

#define WAITS_HEADING "      Total       Mean    Longest\n"

static void print_text(const struct clr_summary *summary, struct buf *out)
{
	const char *heading =
		"\n# .NET GC pauses\n# Generation  Collections     Pauses" WAITS_HEADING;

	for (int i = 0; i < GENERATIONS; i++) {
		if (!summary->collections[i] && !summary->pauses[i].count)
			continue;
		buf_printf(out, "%s%12c %12llu ", heading, i == UNKNOWN_GENERATION ? '?' : '0' + i,
			   summary->collections[i]);
		waits_text(&summary->pauses[i], out);
		heading = "";
	}
	if (summary->locks.count) {
		buf_str(out, "\n# .NET lock waits\n#    Waits" WAITS_HEADING);
		waits_text(&summary->locks, out);
	}
	if (summary->exceptions.count)
		buf_str(out, "\n# .NET exceptions\n#   Thrown  Type\n");
	vec_for_each(exception, &summary->exceptions) {
		buf_printf(out, "%10llu  ", exception->count);
		text_printable(out, exception->type);
		buf_char(out, '\n');
	}
}

static void waits_json(const char *count_key, const struct waits *waits, struct buf *out)
{
	buf_printf(out, "\"%s\": %llu, \"total_ns\": %llu, \"max_ns\": %llu}", count_key,
		   waits->count, waits->total_ns, waits->max_ns);
}

static void print_json(const struct clr_summary *summary, struct buf *out)
{
	buf_str(out, "{\"gc\": [");
	for (int i = 0; i < GENERATIONS; i++) {
		if (i < UNKNOWN_GENERATION)
			buf_printf(out, "%s{\"generation\": %d, ", i ? ", " : "", i);
		else if (summary->pauses[i].count)
			buf_str(out, ", {\"generation\": null, ");
		else
			continue;
		buf_printf(out, "\"collections\": %llu, ", summary->collections[i]);
		waits_json("pauses", &summary->pauses[i], out);
	}
	buf_str(out, "], \"locks\": {");
	waits_json("waits", &summary->locks, out);
	buf_str(out, ", \"exceptions\": [");
	vec_for_each(exception, &summary->exceptions) {
		buf_str(out,
			exception == summary->exceptions.items ? "{\"type\": " : ", {\"type\": ");
		text_json(out, exception->type);
		buf_printf(out, ", \"thrown\": %llu}", exception->count);
	}
	buf_str(out, "]}");
}

void clr_summary_print(struct clr_summary *summary, struct buf *out, bool json)
{
	vec_sort(&summary->exceptions, compare_exceptions);
	/* The empty string has a place whether or not it was seen. */
	if (summary->exceptions.count && !vec_last(&summary->exceptions).count)
		summary->exceptions.count--;
	(json ? print_json : print_text)(summary, out);
}
