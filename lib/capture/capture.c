#include "lib/capture/capture.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/capture/attach.h"
#include "lib/capture/relay.h"
#include "lib/capture/ring_set.h"

enum {
	RESCAN_REST = 10, /* times what the last one took */
	WORKER_NICENESS = -10,
	SPARE_DESCRIPTORS = 1000, /* for the files that the target maps */
	EXEC_SETTLE_US = 5000,
};

struct capture {
	struct capture_options options;
	struct relay relay;
	u64 columns;
	struct perf_event_attr dump_layout; /* a copy, for the drain threads */
	struct ring_set rings;
	struct decoder *decoder;
	struct pipeline *pipeline;
	struct counters *counters;
	struct watch watch;
	u64 next_rescan_ns;
	bool finished;
};

static void fit_samplers(struct capture *capture, size_t ring_bytes)
{
	const struct capture_options *options = &capture->options;

	for (size_t i = 0; i < options->sampler_count; i++) {
		struct sampler *sampler = &options->samplers[i];

		if (!sampler_fit_ring(sampler, ring_bytes))
			continue;
		sampler_describe(sampler, &options->recording->events.items[sampler->event]);
		if (sampler->frequency)
			log_info(
				"sampling %s at %llu Hz with %u KiB of stack, which rings of %zu KiB can take",
				sampler->spec->event.name, sampler->frequency,
				(sampler->attr.sample_stack_user + 512) >> 10, ring_bytes >> 10);
	}
}

/* Once there are threads, each doubling of the table waits many milliseconds for RCU. */
static void grow_descriptor_table(const struct capture *capture)
{
	AUTO_VEC int_vec tids = { 0 };

	target_list_threads(capture->options.target, &tids);

	size_t wanted =
		(tids.count + 3) * capture->rings.cpu_count * (capture->options.sampler_count + 1);
	int highest = (int)MIN(wanted + SPARE_DESCRIPTORS, (size_t)getdtablesize() - 1);

	close(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, highest));
}

/* The layout of every sample in the rings, if they have one and it has a copy of the stack. */
static const struct perf_event_attr *find_dump_layout(struct capture *capture)
{
	const struct capture_options *options = &capture->options;
	struct perf_event_attr *layout = &capture->dump_layout;

	for (size_t i = 0; i < options->sampler_count; i++) {
		const struct sampler *sampler = &options->samplers[i];

		if (sampler->event < 0)
			continue;
		if (layout->sample_type && sampler->attr.sample_type != layout->sample_type)
			return NULL;
		*layout = sampler->attr;
	}
	return layout->sample_stack_user && options->output_map < 0 ? layout : NULL;
}

static void observe(void *observer, enum run_kind kind, const struct records *records)
{
	struct capture *capture = observer;

	counters_observe(capture->counters, records, kind != RUN_SAMPLES);
	if (kind != RUN_SAMPLES)
		watch_observe(&capture->watch, records, kind == RUN_SIDEBAND_FULL);
}

struct error *capture_open(const struct capture_options *options, struct capture **out)
{
	AUTO(capture) struct capture *capture = NEW(struct capture);
	const struct target *target = options->target;

	capture->options = *options;
	capture->relay = relay_to(NULL);
	capture->watch.tasks = target->scope == TARGET_TASKS;
	capture->watch.listener = options->listener;
	vec_for_each(event, &options->recording->events)
		capture->columns |= event->columns;
	/* Where it is allowed. Among a thousand busy threads, trc would get too little time. */
	if (getpriority(PRIO_PROCESS, 0) == 0)
		setpriority(PRIO_PROCESS, 0, WORKER_NICENESS);
	TRY(ring_set_open(&capture->rings, options));
	fit_samplers(capture, capture->rings.bytes);
	grow_descriptor_table(capture);
	capture->decoder =
		decoder_new(options->recording, &capture->relay.sink,
			    &(struct decoder_options){ .live = true,
						       .deduplicate = target_is_attached(target) });
	capture->counters = counters_new(&(struct counters_options){
		.target = target,
		.samplers = options->samplers,
		.sampler_count = options->sampler_count,
		.rings = capture->rings.items,
		.cpu_count = capture->rings.cpu_count,
		.decoder = capture->decoder,
		.columns = capture->columns,
		.output_map = options->output_map,
		.delayed = options->delayed,
	});
	TRY(pipeline_new(capture->rings.items, capture->rings.count, capture->decoder,
			 &(struct pipeline_options){ .dump_layout = find_dump_layout(capture),
						     .observe = observe,
						     .observer = capture },
			 &capture->pipeline));
	*out = MOVE(capture);
	return NULL;
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	counters_free(capture->counters);
	if (capture->decoder)
		decoder_free(capture->decoder);
	pipeline_free(capture->pipeline);
	ring_set_release(&capture->rings);
	watch_release(&capture->watch);
	free(capture);
}

static struct scan scan_from(const struct capture *capture, u64 time_ns)
{
	return (struct scan){ capture->decoder, time_ns, capture->columns & BIT(COL_DATA) };
}

static struct error *attach_running(struct capture *capture, const struct target *target,
				    u64 time_ns)
{
	return attach_tasks(&(struct attach){ target, capture->counters, capture->pipeline,
					      &capture->watch, scan_from(capture, time_ns) });
}

static void note_user_only(const struct capture_options *options)
{
	for (size_t i = 0; i < options->sampler_count; i++) {
		const struct sampler *sampler = &options->samplers[i];

		if (sampler->attr.exclude_kernel && !sampler->modes_given) {
			recording_note(
				options->recording,
				"only user space is sampled: the kernel needs root, or kernel.perf_event_paranoid of 1 or less");
		}
	}
}

struct error *capture_attach(struct capture *capture)
{
	const struct capture_options *options = &capture->options;
	const struct target *target = options->target;
	struct scan scan = scan_from(capture, now_ns());
	bool opened;

	TRY(counters_open_cpus(capture->counters, &opened));
	/* A thread's events start as they are opened; those of whole CPUs, after the scan. */
	if (target->scope != TARGET_TASKS)
		scan_system(&scan);
	if (!options->delayed)
		counters_start(capture->counters);
	if (target->launched) {
		watch_add_process(&capture->watch, target->pids.items[0]);
		TRY(counters_open_thread(capture->counters, target->pids.items[0], true, true));
	} else if (target->scope == TARGET_TASKS) {
		TRY(attach_running(capture, target, scan.time_ns));
	}
	if (capture->columns & BIT(COL_CGROUP))
		scan_cgroups(capture->decoder);
	note_user_only(options);
	return NULL;
}

struct error *capture_connect(struct capture *capture, struct sink *sink)
{
	capture->relay.next = sink;
	return sink_begin(sink, capture->options.recording);
}

void capture_start(struct capture *capture)
{
	counters_start(capture->counters);
}

int capture_fd(const struct capture *capture)
{
	return pipeline_fd(capture->pipeline);
}

void capture_push(struct capture *capture, const struct wire_head *record)
{
	decoder_push_wire(capture->decoder, record);
}

static void rescan(struct capture *capture, u64 time_ns)
{
	struct scan scan = scan_from(capture, time_ns);
	AUTO_VEC int_vec pids = { 0 };

	if (!capture->watch.tasks) {
		scan_system(&scan);
		return;
	}
	watch_list_processes(&capture->watch, &pids);
	vec_for_each(pid, &pids)
		scan_process(&scan, *pid);
}

/*
 * What /proc says now is the best guess for the gap, and the truth from here on: records that
 * other CPUs wrote in between can undo the first scan.
 */
static void recover_sideband(struct capture *capture)
{
	u64 start_ns = now_ns();

	if (!capture->watch.overflow_ns ||
	    (start_ns < capture->next_rescan_ns && !capture->finished))
		return;
	rescan(capture, capture->watch.overflow_ns + 1);
	rescan(capture, start_ns);
	capture->watch.overflow_ns = 0;
	capture->next_rescan_ns = now_ns() + (now_ns() - start_ns) * RESCAN_REST;
}

/* The kernel takes every event off a process whose exec changes its privileges. */
static struct error *recover_detached(struct capture *capture)
{
	task_event_vec *detached = &capture->watch.detached;

	if (!detached->count)
		return NULL;
	usleep(EXEC_SETTLE_US);
	pipeline_drain_sideband(capture->pipeline);
	TRY(pipeline_push_sideband(capture->pipeline));
	while (detached->count) {
		struct task_event task = detached->items[--detached->count];
		struct target process = { .pids = { &task.pid, 1, 1 },
					  .no_inherit = capture->options.target->no_inherit };
		AUTO_FREE char *comm = file_read_text("/proc/%d/comm", task.pid);
		bool sampled =
			!process.no_inherit || target_has_task(capture->options.target, task.pid);

		if (!comm || !sampled)
			continue;

		AUTO(error)
		struct error *error = attach_running(capture, &process, task.time_ns + 1);

		recording_note(
			capture->options.recording,
			"the kernel stopped the sampling of %s at its setuid or setgid exec; %s",
			comm,
			error ? "to follow it, run trc as root" :
				"trc attached again, and missed up to a tenth of a second");
	}
	return NULL;
}

struct error *capture_step(struct capture *capture)
{
	TRY(pipeline_push(capture->pipeline));
	recover_sideband(capture);
	if (!capture->finished)
		TRY(recover_detached(capture));
	return decoder_advance(capture->decoder, capture_decoded_ns(capture));
}

u64 capture_decoded_ns(const struct capture *capture)
{
	u64 horizon_ns = pipeline_horizon_ns(capture->pipeline);

	return horizon_ns - MIN(horizon_ns, capture->options.lag_ns);
}

struct error *capture_flush(struct capture *capture)
{
	u64 time_ns = now_ns();
	bool opened;

	counters_close_dead(capture->counters);
	TRY(counters_open_cpus(capture->counters, &opened));
	if (opened) {
		recording_note(capture->options.recording,
			       "a CPU came online, and up to a second of its time is missing");
		if (!capture->watch.tasks)
			rescan(capture, time_ns);
	}
	return decoder_flush(capture->decoder);
}

void capture_stop(struct capture *capture)
{
	counters_stop(capture->counters);
}

struct error *capture_finish(struct capture *capture)
{
	/* Reading waits for the CPUs, and so for the samples that they were still writing. */
	counters_read(capture->counters, true);
	pipeline_stop(capture->pipeline);
	capture->finished = true;
	while (!pipeline_is_empty(capture->pipeline))
		TRY(capture_step(capture));
	return decoder_finish(capture->decoder);
}

static void count_sampler(const struct capture *capture, const struct sampler *sampler)
{
	struct event *event = &capture->options.recording->events.items[sampler->event];
	struct event_counts *counts = &event->counts;
	u64 count = MAX(sampler->count, sampler->unfiltered_count);

	if (sampler->tracepoint_filter)
		counts->filtered_kernel = MAX(counts->filtered_kernel, count - sampler->count);
	count -= MIN(count, decoder_duplicates(capture->decoder, sampler->event));
	/* Linux 7.3 adds the ticks that a late timer skipped to what a full ring cost. */
	if (event_measures_time(event) && !pipeline_has_been_full(capture->pipeline))
		counts->missed_ticks = sampler->lost;
	counts->lost = sampler->lost - counts->missed_ticks + sampler->program_lost;
	counts->count = count;
	if (!sampler_samples_every_hit(sampler))
		return;

	u64 known =
		counts->samples + counts->filtered_kernel + counts->filtered_user + counts->lost;

	if (!capture->finished) {
		/* The rest is still on its way, and belongs to the next file if there is one. */
		counts->count = known;
	} else if (count > known) {
		/* The kernel drops a hit silently while another BPF program runs on its CPU. */
		log_debug("%llu hits of %s reached neither the filter nor a ring", count - known,
			  sampler->spec->event.name);
		counts->lost += count - known;
	}
}

void capture_count(struct capture *capture)
{
	const struct capture_options *options = &capture->options;

	counters_read(capture->counters, capture->finished);
	options->recording->lost_sideband = counters_lost_sideband(capture->counters);
	for (size_t i = 0; i < options->sampler_count; i++) {
		if (options->samplers[i].event >= 0)
			count_sampler(capture, &options->samplers[i]);
	}
}
