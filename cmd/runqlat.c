#include "bpf/runqlat.h"
#include "cmd/commands.h"
#include "cmd/target_options.h"
#include "format/waits/histogram.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/parse.h"
#include "lib/capture/workload.h"

enum { KEY_PER_THREAD = 256, KEY_JSON, KEY_MAX_THREADS };
enum { DEFAULT_MAX_THREADS = 4096, MOST_THREADS = 1 << 19 };

#define MIN_INTERVAL_NS (50 * NS_PER_MS)

struct runqlat_options {
	bool per_thread, json;
	u64 max_threads;
	u64 interval_ns, count; /* 0 if not given */
	struct target_options what;
};

static const struct argp_option option_table[] = {
	{ "per-thread", KEY_PER_THREAD, NULL, 0, "Add a histogram for each thread", 0 },
	{ "json", KEY_JSON, NULL, 0, "Print one JSON object a line, with every thread", 0 },
	{ "max-threads", KEY_MAX_THREADS, "N", 0,
	  "Make room for N threads that wait within one second (default 4096)", 0 },
	{ 0 },
};

static struct error *handle_option(void *state, int key, char *arg)
{
	struct runqlat_options *options = state;

	if (key == KEY_MAX_THREADS)
		return parse_number(arg, 1, MOST_THREADS, &options->max_threads);
	*(key == KEY_JSON ? &options->json : &options->per_thread) = true;
	return NULL;
}

static struct error *parse_interval(struct runqlat_options *options, char **words, int count)
{
	if (count > 0)
		TRY(parse_duration(words[0], NS_PER_SEC, &options->interval_ns));
	if (count > 0 && options->interval_ns < MIN_INTERVAL_NS)
		return error_usage("the interval must be 50ms or more");
	if (count > 1)
		TRY(parse_number(words[1], 1, UINT32_MAX, &options->count));
	return count > 2 ? error_usage("unexpected argument '%s'", words[2]) : NULL;
}

static struct error *parse_arguments(struct runqlat_options *options, int argc, char **argv)
{
	static const struct usage usage = {
		.operands = "[INTERVAL [COUNT]] [-- CMD...]",
		.summary = "Show how long runnable threads wait for a CPU: once at the end, or "
			   "every INTERVAL seconds, COUNT times.",
	};
	struct option_group groups[] = { { NULL, option_table, handle_option, options },
					 target_option_group(&options->what) };
	int own = 1, first;

	while (own < argc && strcmp(argv[own], "--") != 0)
		own++;
	TRY(options_parse(&usage, groups, ARRAY_SIZE(groups), own, argv, &first));
	TRY(error_hint(parse_interval(options, argv + first, own - first), "the arguments are %s",
		       usage.operands));
	return target_options_finish(&options->what, argv + MIN(own + 1, argc));
}

static struct error *print(const struct runqlat_options *options, struct latencies *latencies,
			   u64 from_ns, u64 to_ns)
{
	AUTO_RELEASE(out) struct out out = OUT_STDOUT;

	latencies_sort(latencies);
	if (options->json) {
		buf_printf(&out.buf, "{\"start_ns\": %llu, \"duration_ns\": %llu, ", from_ns,
			   to_ns - from_ns);
		histograms_json(&out.buf, latencies);
		buf_str(&out.buf, "}\n");
	} else {
		buf_printf(&out.buf, "%s# Run-queue waits from %.3f s to %.3f s\n",
			   from_ns ? "\n" : "", (double)from_ns / NS_PER_SEC,
			   (double)to_ns / NS_PER_SEC);
		histograms_text(&out.buf, latencies, options->per_thread);
	}
	TRY(out_flush(&out));
	if ((options->per_thread || options->json) && latencies->unlisted.waits)
		log_warn("the table of threads was full: %llu waits are in the total but under no "
			 "thread; raise --max-threads from %llu",
			 latencies->unlisted.waits, options->max_threads);
	return NULL;
}

static struct error *watch(const struct runqlat_options *options, struct runqlat *runqlat,
			   struct workload *workload)
{
	u64 start_ns = now_ns(), limit_ns = options->what.duration_ns ?: UINT64_MAX / 2;
	u64 from_ns = 0, to_ns = 0; /* like the limit, counted from the start */
	bool ended = false;

	for (u64 round = 1; !ended; round++, from_ns = to_ns) {
		AUTO_RELEASE(latencies) struct latencies latencies = { 0 };
		u64 due_ns = MIN(round * options->interval_ns ?: limit_ns, limit_ns);

		do {
			u64 drain_ns = start_ns + MIN(due_ns, to_ns + NS_PER_SEC);

			ended = workload_wait(workload, drain_ns) == WORKLOAD_ENDED;
			to_ns = now_ns() - start_ns;
			runqlat_drain(runqlat, &latencies);
		} while (!ended && to_ns < due_ns);
		TRY(print(options, &latencies, from_ns, to_ns));
		ended |= round == options->count || due_ns == limit_ns;
	}
	return NULL;
}

struct error *cmd_runqlat(int argc, char **argv, int *status)
{
	struct runqlat_options options = { .max_threads = DEFAULT_MAX_THREADS };
	AUTO_RELEASE(target) struct target target = { 0 };
	AUTO(workload) struct workload *workload = NULL;
	AUTO(runqlat) struct runqlat *runqlat = NULL;
	struct error *error = parse_arguments(&options, argc, argv);

	target = options.what.target;
	TRY(error);
	TRY(workload_new(&target, &workload));
	TRY(runqlat_new(&target, options.per_thread || options.json ? options.max_threads : 0,
			&runqlat));
	if (options.json)
		workload_divert_stdout(workload);
	TRY(workload_fork(workload));
	TRY(runqlat_start(runqlat));
	TRY(workload_start(workload));
	if (!target.command && !options.interval_ns && !options.what.duration_ns)
		log_info("measuring until Ctrl-C");
	TRY(watch(&options, runqlat, workload));
	*status = workload_finish(workload);
	return NULL;
}
