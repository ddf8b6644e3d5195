#include "lib/capture/pipeline.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <unistd.h>

#define PASS_INTERVAL_NS (100 * NS_PER_MS)
/* With a ring that has no descriptor to wake anybody. */
#define SILENT_PASS_INTERVAL_NS (10 * NS_PER_MS)
/* The kernel stamps a record before it writes it, and a virtual CPU can stall in between. */
#define ORDER_MARGIN_NS (20 * NS_PER_MS)
/* How long the sideband may wait after records that nobody was in a hurry for. */
#define SIDEBAND_REST_NS (2 * NS_PER_MS)

enum {
	CPUS_PER_THREAD = 16,
	QUEUE_BYTES = 64 * MIB,
	SIDEBAND_QUEUE_BYTES = 16 * MIB,
	MAX_SIDEBAND_RECORD = 4 * KIB + 256,
	MAX_RECORD = 64 * KIB,
	SLAB_BYTES = 512 * KIB,
	SPARE_SLABS_PER_THREAD = 32,
};

/* Runs are cut from slabs, which are used again: fresh memory costs more than the copy. */
struct slab {
	SLIST_ENTRY(slab) link;
	size_t used;
	size_t users; /* its runs, and the thread that fills it */
	char data[SLAB_BYTES];
};

/* Records from one ring; or, without a slab, the end of a pass. */
struct run {
	STAILQ_ENTRY(run) link;
	struct drain *drain;
	struct slab *slab;
	const char *data;
	size_t size;
	enum run_kind kind;
	u64 horizon_ns; /* at the end of a pass */
};

STAILQ_HEAD(runs, run);

/* A thread and its share of the rings. */
struct drain {
	struct pipeline *pipeline;
	struct cpu_rings *rings;
	size_t count;
	pthread_t thread;
	bool started;
	int wake_fd;

	pthread_mutex_t reading; /* guards the rings and these two */
	struct slab *slab;
	bool has_been_full;

	/* Under the pipeline's lock. */
	size_t sample_bytes, sideband_bytes; /* in the queues */
	bool starved; /* it left its rings alone for want of room */

	u64 horizon_ns; /* the worker's own */
};

struct pipeline {
	struct decoder *decoder;
	struct pipeline_options options;
	struct drain *drains;
	int ready_fd;
	bool stopping; /* atomic */

	pthread_mutex_t lock;
	struct runs samples, sideband;
	SLIST_HEAD(, slab) spares;
	size_t spare_count;
};

static void slab_drop(struct pipeline *pipeline, struct slab *slab)
{
	if (!slab || __atomic_sub_fetch(&slab->users, 1, __ATOMIC_ACQ_REL))
		return;
	pthread_mutex_lock(&pipeline->lock);
	if (pipeline->spare_count < SPARE_SLABS_PER_THREAD * pipeline->options.threads) {
		SLIST_INSERT_HEAD(&pipeline->spares, slab, link);
		pipeline->spare_count++;
		slab = NULL;
	}
	pthread_mutex_unlock(&pipeline->lock);
	free(slab);
}

static struct slab *slab_take(struct pipeline *pipeline)
{
	pthread_mutex_lock(&pipeline->lock);

	struct slab *slab = SLIST_FIRST(&pipeline->spares);

	if (slab) {
		SLIST_REMOVE_HEAD(&pipeline->spares, link);
		pipeline->spare_count--;
	}
	pthread_mutex_unlock(&pipeline->lock);
	if (!slab)
		slab = xmalloc(sizeof(*slab));
	slab->used = 0;
	slab->users = 1;
	return slab;
}

static void run_free(void *owner)
{
	struct run *run = owner;

	slab_drop(run->drain->pipeline, run->slab);
	free(run);
}

static void runs_release(struct runs *runs)
{
	for (struct run *run; (run = STAILQ_FIRST(runs));) {
		STAILQ_REMOVE_HEAD(runs, link);
		run_free(run);
	}
}

static void runs_add(struct runs *runs, const struct run *run)
{
	struct run *copy = xmemdup(run, sizeof(*run));

	STAILQ_INSERT_TAIL(runs, copy, link);
}

/* Whether the ring could have refused a record, had nothing been read from `tail` on. */
static bool is_full_from(const struct ring *ring, u64 tail)
{
	return *ring->tail - tail + ring_waiting(ring) + MAX_RECORD > ring->size;
}

/* Moves what the ring holds now into runs, and returns their size. */
static size_t copy_ring(struct drain *drain, struct ring *ring, enum run_kind kind,
			struct runs *runs)
{
	const struct perf_event_attr *layout = drain->pipeline->options.dump_layout;
	size_t copied = 0;

	if (!ring->size)
		return 0;

	u64 start = *ring->tail;

	for (u64 end = start + ring_waiting(ring); *ring->tail < end;) {
		size_t needed = layout ? MAX_RECORD : MIN(end - *ring->tail, (u64)MAX_RECORD);

		if (!drain->slab || SLAB_BYTES - drain->slab->used < needed) {
			slab_drop(drain->pipeline, drain->slab);
			drain->slab = slab_take(drain->pipeline);
		}

		struct slab *slab = drain->slab;
		char *data = slab->data + slab->used;
		size_t room = SLAB_BYTES - slab->used;
		size_t size = layout ? ring_read_trimmed(ring, layout, data, room) :
				       ring_read(ring, data, room);

		if (!size)
			break;
		slab->used += size;
		copied += size;
		__atomic_add_fetch(&slab->users, 1, __ATOMIC_RELAXED);
		runs_add(runs, &(struct run){ .drain = drain,
					      .slab = slab,
					      .data = data,
					      .size = size,
					      .kind = kind });
	}
	drain->has_been_full |= kind == RUN_SAMPLES && is_full_from(ring, start);
	return copied;
}

enum haste {
	HASTE_NONE, /* only data was mapped, which some programs do all the time */
	HASTE_SOON, /* a task came or went, so code may be mapped next */
	HASTE_NOW, /* code was mapped, and its file may soon be gone */
};

static enum haste haste_of(const struct runs *runs)
{
	enum haste haste = HASTE_NONE;
	const struct run *run;

	STAILQ_FOREACH(run, runs, link) {
		records_for_each(record, run->data, run->size) {
			if (record->type != PERF_RECORD_MMAP2)
				haste = HASTE_SOON;
			else if (!(record->misc & PERF_RECORD_MISC_MMAP_DATA))
				return HASTE_NOW;
		}
	}
	return haste;
}

/* Queues the sideband, and with `whole` the samples too. */
static enum haste drain_rings(struct drain *drain, bool whole)
{
	struct pipeline *pipeline = drain->pipeline;
	struct runs samples = STAILQ_HEAD_INITIALIZER(samples);
	struct runs sideband = STAILQ_HEAD_INITIALIZER(sideband);
	size_t sample_bytes = 0, sideband_bytes = 0;
	u64 start_ns = now_ns();

	pthread_mutex_lock(&drain->reading);
	for (struct cpu_rings *cpu = drain->rings; cpu < drain->rings + drain->count; cpu++) {
		size_t slack = MIN(cpu->sideband.size / 2, (size_t)MAX_SIDEBAND_RECORD);
		bool full = ring_waiting(&cpu->sideband) + slack > cpu->sideband.size;

		sideband_bytes += copy_ring(drain, &cpu->sideband,
					    full ? RUN_SIDEBAND_FULL : RUN_SIDEBAND, &sideband);
		if (whole)
			sample_bytes += copy_ring(drain, &cpu->samples, RUN_SAMPLES, &samples);
	}
	if (whole)
		runs_add(&samples,
			 &(struct run){ .drain = drain, .horizon_ns = start_ns - ORDER_MARGIN_NS });

	enum haste haste = whole ? HASTE_NOW : haste_of(&sideband);

	pthread_mutex_lock(&pipeline->lock);
	STAILQ_CONCAT(&pipeline->sideband, &sideband);
	STAILQ_CONCAT(&pipeline->samples, &samples);
	drain->sideband_bytes += sideband_bytes;
	/* An empty pass takes room too, or a worker that is stuck for weeks would pile them up. */
	drain->sample_bytes += sample_bytes + (whole ? sizeof(struct run) : 0);
	pthread_mutex_unlock(&pipeline->lock);
	pthread_mutex_unlock(&drain->reading);
	if (haste == HASTE_NOW)
		eventfd_write(pipeline->ready_fd, 1);
	return haste;
}

/* A pass takes all of the rings or none, so that the horizon can always move on. */
static enum haste drain_if_room(struct drain *drain, bool whole)
{
	struct pipeline *pipeline = drain->pipeline;

	pthread_mutex_lock(&pipeline->lock);

	bool sideband_room = drain->sideband_bytes < SIDEBAND_QUEUE_BYTES;
	bool room = sideband_room && drain->sample_bytes < pipeline->options.queue_bytes;

	drain->starved |= whole && !room;
	pthread_mutex_unlock(&pipeline->lock);
	return sideband_room ? drain_rings(drain, whole && room) : HASTE_NONE;
}

static int ring_poll_fd(const struct ring *ring)
{
	return ring->size ? ring->fd : -1;
}

static u64 pass_interval_ns(const struct drain *drain)
{
	for (size_t i = 0; i < drain->count; i++) {
		if (drain->rings[i].samples.size && drain->rings[i].samples.fd < 0)
			return SILENT_PASS_INTERVAL_NS;
	}
	return PASS_INTERVAL_NS;
}

static void *drain_main(void *argument)
{
	struct drain *drain = argument;
	size_t count = drain->count;
	/* The wake-up, the sample rings, and last, so that they can be left out, the sideband. */
	AUTO_FREE struct pollfd *fds = xcalloc(1 + 2 * count, sizeof(*fds));
	u64 interval_ns = pass_interval_ns(drain), pass_ns = now_ns() + interval_ns;
	bool resting = false;

	fds[0] = (struct pollfd){ drain->wake_fd, POLLIN, 0 };
	for (size_t i = 0; i < count; i++) {
		fds[1 + i] = (struct pollfd){ ring_poll_fd(&drain->rings[i].samples), POLLIN, 0 };
		fds[1 + count + i] =
			(struct pollfd){ ring_poll_fd(&drain->rings[i].sideband), POLLIN, 0 };
	}
	/* Where it is allowed: a busy machine is when the rings fill fastest. */
	setpriority(PRIO_PROCESS, gettid(), PRIO_MIN);

	while (!__atomic_load_n(&drain->pipeline->stopping, __ATOMIC_ACQUIRE)) {
		u64 now = now_ns(),
		    wait_ns = resting ? SIDEBAND_REST_NS : pass_ns - MIN(now, pass_ns);
		int ready = ppoll(fds, 1 + count * (resting ? 1 : 2),
				  &(struct timespec){ .tv_nsec = (long)wait_ns }, NULL);
		bool whole = now_ns() >= pass_ns;

		for (size_t i = 0; ready > 0 && i <= count; i++)
			whole |= fds[i].revents != 0;
		if (ready > 0 && fds[0].revents)
			eventfd_read(drain->wake_fd, &(eventfd_t){ 0 });
		if (whole)
			pass_ns = now_ns() + interval_ns;
		resting = (whole || ready > 0) && drain_if_room(drain, whole) == HASTE_NONE;
	}
	return NULL;
}

static struct error *start_drain(struct drain *drain)
{
	drain->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (drain->wake_fd < 0 || (errno = pthread_create(&drain->thread, NULL, drain_main, drain)))
		return error_errno("cannot start a thread");
	drain->started = true;
	pthread_setname_np(drain->thread, "trc-drain");
	return NULL;
}

struct error *pipeline_new(struct cpu_rings *rings, size_t count, struct decoder *decoder,
			   const struct pipeline_options *options, struct pipeline **out)
{
	AUTO(pipeline) struct pipeline *pipeline = NEW(struct pipeline);
	size_t threads = options->threads ?: ALIGN_UP(count, CPUS_PER_THREAD) / CPUS_PER_THREAD;

	pipeline->decoder = decoder;
	pipeline->options = *options;
	pipeline->options.threads = threads;
	pipeline->options.queue_bytes = options->queue_bytes ?: QUEUE_BYTES;
	pthread_mutex_init(&pipeline->lock, NULL);
	STAILQ_INIT(&pipeline->samples);
	STAILQ_INIT(&pipeline->sideband);
	pipeline->drains = xcalloc(threads, sizeof(*pipeline->drains));
	for (size_t i = 0; i < threads; i++) {
		size_t first = count * i / threads, end = count * (i + 1) / threads;

		pipeline->drains[i] = (struct drain){ .pipeline = pipeline,
						      .rings = rings + first,
						      .count = end - first,
						      .wake_fd = -1,
						      .reading = PTHREAD_MUTEX_INITIALIZER };
	}
	pipeline->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (pipeline->ready_fd < 0)
		return error_errno("cannot make an eventfd");
	for (size_t i = 0; i < threads; i++)
		TRY(start_drain(&pipeline->drains[i]));
	*out = MOVE(pipeline);
	return NULL;
}

#define drains_for_each(drain, pipeline)               \
	for (struct drain *drain = (pipeline)->drains; \
	     drain < (pipeline)->drains + (pipeline)->options.threads; drain++)

void pipeline_wake(struct pipeline *pipeline)
{
	drains_for_each(drain, pipeline)
		eventfd_write(drain->wake_fd, 1);
}

static void join_drains(struct pipeline *pipeline)
{
	__atomic_store_n(&pipeline->stopping, true, __ATOMIC_RELEASE);
	pipeline_wake(pipeline);
	drains_for_each(drain, pipeline) {
		if (drain->started)
			pthread_join(drain->thread, NULL);
		drain->started = false;
	}
}

void pipeline_stop(struct pipeline *pipeline)
{
	join_drains(pipeline);
	drains_for_each(drain, pipeline)
		drain_rings(drain, true);
}

void pipeline_free(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	join_drains(pipeline);
	runs_release(&pipeline->samples);
	runs_release(&pipeline->sideband);
	drains_for_each(drain, pipeline) {
		slab_drop(pipeline, drain->slab);
		close_cleanup(&drain->wake_fd);
	}
	while (pipeline->spare_count)
		free(slab_take(pipeline));
	close_cleanup(&pipeline->ready_fd);
	free(pipeline->drains);
	free(pipeline);
}

int pipeline_fd(const struct pipeline *pipeline)
{
	return pipeline->ready_fd;
}

void pipeline_drain_sideband(struct pipeline *pipeline)
{
	drains_for_each(drain, pipeline)
		drain_rings(drain, false);
}

/* Takes the sideband and, with `pass`, the samples up to the end of a pass. */
static void take_runs(struct pipeline *pipeline, bool pass, struct runs *taken)
{
	pthread_mutex_lock(&pipeline->lock);
	STAILQ_CONCAT(taken, &pipeline->sideband);
	drains_for_each(drain, pipeline)
		drain->sideband_bytes = 0;
	for (struct run *run; pass && (run = STAILQ_FIRST(&pipeline->samples));) {
		struct drain *drain = run->drain;

		STAILQ_REMOVE_HEAD(&pipeline->samples, link);
		STAILQ_INSERT_TAIL(taken, run, link);
		drain->sample_bytes -= run->slab ? run->size : sizeof(*run);
		pass = run->slab;
		if (!pass && drain->starved) {
			drain->starved = false;
			eventfd_write(drain->wake_fd, 1);
		}
	}
	if (STAILQ_EMPTY(&pipeline->samples))
		eventfd_read(pipeline->ready_fd, &(eventfd_t){ 0 });
	pthread_mutex_unlock(&pipeline->lock);
}

static struct error *push_runs(struct pipeline *pipeline, bool pass)
{
	const struct pipeline_options *options = &pipeline->options;
	AUTO_RELEASE(runs) struct runs taken = STAILQ_HEAD_INITIALIZER(taken);

	take_runs(pipeline, pass, &taken);
	for (struct run *run; (run = STAILQ_FIRST(&taken));) {
		struct records records = { run->data, run->size, run_free, run };

		STAILQ_REMOVE_HEAD(&taken, link);
		if (!run->slab) {
			run->drain->horizon_ns = run->horizon_ns;
			run_free(run);
			continue;
		}
		if (options->observe)
			options->observe(options->observer, run->kind, &records);
		TRY(decoder_push(pipeline->decoder, &records));
	}
	return NULL;
}

struct error *pipeline_push_sideband(struct pipeline *pipeline)
{
	return push_runs(pipeline, false);
}

struct error *pipeline_push(struct pipeline *pipeline)
{
	return push_runs(pipeline, true);
}

u64 pipeline_horizon_ns(const struct pipeline *pipeline)
{
	u64 horizon_ns = UINT64_MAX;

	drains_for_each(drain, pipeline)
		horizon_ns = MIN(horizon_ns, drain->horizon_ns);
	return horizon_ns;
}

bool pipeline_is_empty(struct pipeline *pipeline)
{
	pthread_mutex_lock(&pipeline->lock);

	bool empty = STAILQ_EMPTY(&pipeline->samples) && STAILQ_EMPTY(&pipeline->sideband);

	pthread_mutex_unlock(&pipeline->lock);
	return empty;
}

bool pipeline_has_been_full(struct pipeline *pipeline)
{
	bool full = false;

	drains_for_each(drain, pipeline) {
		pthread_mutex_lock(&drain->reading);
		full |= drain->has_been_full;
		for (size_t i = 0; i < drain->count; i++) {
			const struct ring *ring = &drain->rings[i].samples;

			full |= ring->size && is_full_from(ring, *ring->tail);
		}
		pthread_mutex_unlock(&drain->reading);
	}
	return full;
}
