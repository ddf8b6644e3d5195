/* filter_rate TRACE EXPR: millions of samples that a filter takes a second, apart from decoding. */
#include <stdio.h>
#include <time.h>

#include "filter/stage.h"
#include "format/input.h"

struct stopwatch {
	struct sink sink;
	struct sink *stage;
	u64 samples, ns;
};

static u64 cpu_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * NS_PER_SEC + time.tv_nsec;
}

static struct error *time_batch(struct sink *sink, struct batch *batch)
{
	struct stopwatch *watch = container_of(sink, struct stopwatch, sink);

	watch->samples += batch->count;
	watch->ns -= cpu_ns();
	TRY(watch->stage->batch(watch->stage, batch));
	watch->ns += cpu_ns();
	return NULL;
}

static struct error *end_segment(struct sink *sink, struct tables *tables)
{
	return sink_end_segment(container_of(sink, struct stopwatch, sink)->stage, tables);
}

static struct error *discard(UNUSED struct sink *sink, UNUSED struct batch *batch)
{
	return NULL;
}

static struct error *measure(const char *path, const char *text)
{
	struct sink end = { COLUMNS_ALWAYS, .batch = discard };
	AUTO_RELEASE(recording) struct recording recording = { 0 };
	AUTO(filter) struct filter *filter = NULL;
	AUTO(filter_stage) struct filter_stage *stage = filter_stage_new(&end);
	struct stopwatch watch = { .sink = { .batch = time_batch, .end_segment = end_segment } };

	TRY(filter_parse(text, &filter));
	filter_stage_add(stage, FILTER_EVERY_EVENT, filter);
	watch.stage = filter_stage_sink(stage);
	watch.sink.columns = watch.stage->columns;
	TRY(input_read(&path, 1, &(struct read_options){ 0 }, &recording, &watch.sink));
	printf("%.1f\n", 1e3 * (double)watch.samples / (double)watch.ns);
	return NULL;
}

int main(int argc, char **argv)
{
	AUTO(error)
	struct error *error =
		argc == 3 ? measure(argv[1], argv[2]) : error_new("usage: filter_rate TRACE EXPR");

	if (error)
		fprintf(stderr, "%s\n", error->message);
	return error != NULL;
}
