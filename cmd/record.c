#include <sys/epoll.h>
#include <time.h>

#include "cmd/commands.h"
#include "cmd/record_producers.h"
#include "cmd/record_summary.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/capture/scan.h"

/* With the time that a sample takes to arrive, a second. Shorter chunks compress worse. */
#define FLUSH_INTERVAL_NS (800 * NS_PER_MS)
#define POLL_INTERVAL_NS (100 * NS_PER_MS)
#define NEVER UINT64_MAX

struct recorder {
	struct record_options options;
	struct recording recording;
	struct record_plan plan;
	struct producers producers;
	struct workload *workload;
	struct series *series;
	struct filter_stage *stage;
	struct capture *capture;
	int epoll;
	/* When each is next due. */
	u64 start_ns, end_ns, poll_ns, flush_ns, switch_ns;
	u64 asked_ns; /* when SIGUSR2 came, until it is acted on */
};

static void recorder_release(struct recorder *recorder)
{
	workload_free(recorder->workload);
	capture_free(recorder->capture);
	producers_release(&recorder->producers);
	if (recorder->stage)
		filter_stage_free(recorder->stage);
	series_free(recorder->series);
	record_plan_release(&recorder->plan);
	recording_release(&recorder->recording);
	record_options_release(&recorder->options);
	close_cleanup(&recorder->epoll);
}

static void describe_run(struct recording *recording, char **argv)
{
	AUTO_RELEASE(buf) struct buf line = { 0 };
	struct timespec date;

	for (char **word = argv; *word; word++)
		buf_printf(&line, "%s%s", word == argv ? "" : " ", *word);
	recording_set_info(recording, INFO_COMMAND, buf_cstr(&line));
	recording_set_info(recording, INFO_RECORDER, "trc " TRC_VERSION);
	scan_machine(recording);
	clock_gettime(CLOCK_REALTIME, &date);
	recording->start_ns = now_ns();
	recording->start_unix_ns = date.tv_sec * NS_PER_SEC + date.tv_nsec;
}

static struct error *dry_run(struct recorder *recorder)
{
	AUTO_RELEASE(out) struct out out = OUT_STDOUT;
	AUTO(error) struct error *error = producers_prepare(&recorder->producers);

	if (error && error->kind == ERROR_USAGE)
		return MOVE(error);
	record_plan_describe(&recorder->plan, &out.buf);
	if (error)
		log_warn("recording would fail: %s", error->message);
	return out_flush(&out);
}

static struct error *watch_fd(struct recorder *recorder, int fd, void *owner)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = owner };

	if (epoll_ctl(recorder->epoll, EPOLL_CTL_ADD, fd, &event) != 0)
		return error_errno("cannot watch a descriptor");
	return NULL;
}

static struct error *open_capture(struct recorder *recorder)
{
	const struct record_options *options = &recorder->options;

	TRY(capture_open(&(struct capture_options){ .recording = &recorder->recording,
						    .target = &options->targets.target,
						    .samplers = recorder->plan.samplers.items,
						    .sampler_count = recorder->plan.samplers.count,
						    .output_map = recorder->plan.output_map,
						    .wire_bytes = recorder->producers.wire_bytes,
						    .ring_bytes = options->ring_bytes,
						    .lag_ns = recorder->producers.lag_ns,
						    .listener = { producers_thread_named,
								  &recorder->producers },
						    .delayed = options->delay_ns },
			 &recorder->capture));
	recorder->producers.capture = recorder->capture;
	TRY(watch_fd(recorder, capture_fd(recorder->capture), recorder->capture));
	TRY(capture_attach(recorder->capture));
	/* Only now is it known what the kernel has taken on. */
	recorder->stage = filter_stage_new(series_sink(recorder->series));
	record_plan_add_filters(&recorder->plan, recorder->stage);
	return capture_connect(recorder->capture, filter_stage_sink(recorder->stage));
}

static u64 after(u64 time_ns, u64 interval_ns)
{
	return interval_ns && interval_ns < NEVER - time_ns ? time_ns + interval_ns : NEVER;
}

/* Everything that can fail comes before the command runs, and the command before any file. */
static struct error *begin(struct recorder *recorder, char **argv)
{
	const struct record_options *options = &recorder->options;

	TRY(workload_new(&recorder->options.targets.target, &recorder->workload));
	recorder->producers.workload = recorder->workload;
	TRY(producers_prepare(&recorder->producers));
	TRY(series_open(&options->output, &recorder->series));
	if (series_is_stdout(recorder->series))
		workload_divert_stdout(recorder->workload);
	TRY(workload_fork(recorder->workload));
	TRY(watch_fd(recorder, workload_fd(recorder->workload), recorder->workload));
	describe_run(&recorder->recording, argv);
	TRY(open_capture(recorder));
	TRY(producers_run(&recorder->producers, PRODUCERS_ATTACH));
	if (!options->delay_ns)
		TRY(producers_run(&recorder->producers, PRODUCERS_START));
	TRY(workload_start(recorder->workload));

	u64 now = now_ns(), sampling_ns = options->delay_ns ? after(now, options->delay_ns) : now;

	recorder->asked_ns = NEVER;
	recorder->start_ns = after(now, options->delay_ns);
	recorder->end_ns = after(sampling_ns, options->targets.duration_ns);
	recorder->switch_ns = after(sampling_ns, options->switch_ns);
	recorder->flush_ns = now + FLUSH_INTERVAL_NS - recorder->producers.lag_ns;
	return series_begin(recorder->series, &recorder->recording);
}

static void count(struct recorder *recorder)
{
	record_plan_count(&recorder->plan);
	producers_count(&recorder->producers);
	capture_count(recorder->capture);
}

static struct error *flush(struct recorder *recorder)
{
	recorder->flush_ns = now_ns() + FLUSH_INTERVAL_NS - recorder->producers.lag_ns;
	TRY(capture_flush(recorder->capture));
	count(recorder);
	recorder->recording.end_ns = now_ns();
	return series_update(recorder->series);
}

static struct error *rotate(struct recorder *recorder)
{
	if (!series_can_rotate(recorder->series)) {
		log_warn("SIGUSR2 is ignored: %s is not a file", series_name(recorder->series));
		return NULL;
	}
	TRY(flush(recorder));
	TRY(series_rotate(recorder->series));
	log_info("wrote %s", series_name(recorder->series));
	return NULL;
}

static struct error *do_what_is_due(struct recorder *recorder, bool asked_to_rotate)
{
	const struct record_options *options = &recorder->options;
	u64 now = now_ns();

	if (now >= recorder->start_ns) {
		recorder->start_ns = NEVER;
		capture_start(recorder->capture);
		TRY(producers_run(&recorder->producers, PRODUCERS_START));
	}
	if (asked_to_rotate)
		recorder->asked_ns = MIN(recorder->asked_ns, now);
	/* The file is to hold everything from before the signal. */
	if (capture_decoded_ns(recorder->capture) >= recorder->asked_ns) {
		recorder->asked_ns = NEVER;
		return rotate(recorder);
	}
	if (now >= recorder->switch_ns) {
		recorder->switch_ns = after(now, options->switch_ns);
		return rotate(recorder);
	}
	/* A file takes at least one sample, or a size below that of a header would never rest. */
	if (options->switch_bytes && series_has_samples(recorder->series) &&
	    series_file_size(recorder->series) >= options->switch_bytes)
		return rotate(recorder);
	return now >= recorder->flush_ns ? flush(recorder) : NULL;
}

/* Sets `poll_ns` to 0 if a producer or the workload has something to say. */
static void wait_for_work(struct recorder *recorder)
{
	u64 due_ns = MIN(recorder->start_ns, recorder->end_ns);
	u64 now = now_ns();
	struct epoll_event ready[16];

	due_ns = MIN(due_ns, recorder->switch_ns);
	due_ns = MIN(due_ns, recorder->flush_ns);
	due_ns = MIN(due_ns, recorder->poll_ns);

	u64 wait_ms = ALIGN_UP(due_ns - MIN(due_ns, now), NS_PER_MS) / NS_PER_MS;
	int count = epoll_wait(recorder->epoll, ready, ARRAY_SIZE(ready), (int)wait_ms);

	for (int i = 0; i < count; i++) {
		if (ready[i].data.ptr != recorder->capture)
			recorder->poll_ns = 0;
	}
}

static struct error *run(struct recorder *recorder)
{
	for (;;) {
		enum workload_news news = WORKLOAD_NOTHING;

		wait_for_work(recorder);
		if (now_ns() >= recorder->poll_ns) {
			recorder->poll_ns = now_ns() + POLL_INTERVAL_NS;
			news = workload_wait(recorder->workload, 0);
			TRY(producers_run(&recorder->producers, PRODUCERS_POLL));
		}
		if (news == WORKLOAD_ENDED || now_ns() >= recorder->end_ns)
			return NULL;
		TRY(capture_step(recorder->capture));
		TRY(do_what_is_due(recorder, news == WORKLOAD_USR2));
	}
}

static bool dumps_stacks(const struct record_plan *plan)
{
	vec_for_each(sampler, &plan->samplers) {
		if (sampler->attr.sample_stack_user)
			return true;
	}
	return false;
}

static struct error *finish(struct recorder *recorder)
{
	capture_stop(recorder->capture);

	AUTO(error) struct error *error = producers_run(&recorder->producers, PRODUCERS_STOP);

	recorder->recording.end_ns = now_ns();
	TRY(capture_finish(recorder->capture));
	count(recorder);
	TRY(series_finish(recorder->series));
	filter_stage_warn(recorder->stage);
	record_print_summary(&recorder->recording, recorder->series, dumps_stacks(&recorder->plan));
	return MOVE(error);
}

struct error *cmd_record(int argc, char **argv, int *status)
{
	AUTO_RELEASE(recorder) struct recorder recorder = { .epoll = epoll_create1(EPOLL_CLOEXEC) };

	TRY(record_options_parse(&recorder.options, argc, argv));
	TRY(record_plan_make(&recorder.plan, &recorder.options, &recorder.recording));
	recorder.producers = (struct producers){ .plan = &recorder.plan, .epoll = recorder.epoll };
	if (recorder.options.dry_run)
		return dry_run(&recorder);
	TRY(begin(&recorder, argv));
	TRY(run(&recorder));
	TRY(finish(&recorder));
	*status = workload_finish(recorder.workload);
	return NULL;
}
