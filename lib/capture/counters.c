#include "lib/capture/counters.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/log.h"

enum { READS_AT_A_TIME = 2048, OPEN_ATTEMPTS = 5, CLOCK_SLACK_NS = 20 * NS_PER_MS };

/* What read() gives for READ_FORMAT. */
struct reading {
	u64 count, enabled_ns, lost;
};

#define READ_FORMAT (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_LOST)

enum role { ROLE_SIDEBAND, ROLE_OUTPUT, ROLE_LEADER, ROLE_MEMBER };

struct counter {
	int fd;
	int twin_fd; /* counts a tracepoint's hits whatever its filter says; or -1 */
	enum role role;
	int cpu;
	bool whole_cpu; /* it follows no thread */
	struct sampler *sampler; /* of a leader or a member */
	struct reading last;
	u64 twin_count;
	u64 read_ns; /* when `last` held; 0 if that is not known */
};

struct counters {
	struct counters_options options;
	struct perf_event_attr sideband, output;
	u32 sideband_stream, output_stream;
	u64 read_format;
	VEC(struct counter) all;
	size_t next_read;
	bool running;
	u64 lost_sideband;
	struct u32_map samplers_by_id; /* only without PERF_FORMAT_LOST */
	int *group_fds; /* by sampler, at the place that is being opened */
	bool *covered; /* by CPU: it has its events on the whole CPU */
};

static u64 probe_read_format(void)
{
	struct perf_event_attr attr = perf_software_attr(PERF_COUNT_SW_DUMMY);

	attr.read_format = READ_FORMAT;

	AUTO_CLOSE int fd = perf_open(&attr, 0, -1, -1, 0);

	return fd < 0 && errno == EINVAL ? READ_FORMAT & ~PERF_FORMAT_LOST : READ_FORMAT;
}

static void add_own_streams(struct counters *counters)
{
	const struct counters_options *options = &counters->options;
	struct perf_event_attr *sideband = &counters->sideband, *output = &counters->output;

	*sideband = perf_software_attr(PERF_COUNT_SW_DUMMY);
	sideband->sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	sideband->mmap = sideband->mmap2 = sideband->build_id = sideband->ksymbol = 1;
	sideband->comm = sideband->comm_exec = sideband->task = 1;
	sideband->mmap_data = !!(options->columns & BIT(COL_DATA));
	sideband->cgroup = !!(options->columns & BIT(COL_CGROUP));
	/* Even with --no-inherit: a thread that is left out can map code for one that is not. */
	sideband->inherit = options->target->scope == TARGET_TASKS;

	*output = perf_software_attr(PERF_COUNT_SW_BPF_OUTPUT);
	output->sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_RAW;
	output->sample_period = 1;

	sideband->sample_id_all = output->sample_id_all = 1;
	sideband->read_format = output->read_format = counters->read_format;
	counters->sideband_stream = decoder_add_stream(
		options->decoder, &(struct stream){ .attr = *sideband, .event = STREAM_SIDEBAND });
	if (options->output_map >= 0)
		counters->output_stream = decoder_add_stream(
			options->decoder,
			&(struct stream){ .attr = *output, .event = STREAM_WIRE });
}

struct counters *counters_new(const struct counters_options *options)
{
	struct counters *counters = NEW(struct counters);

	counters->options = *options;
	counters->read_format = probe_read_format();
	counters->group_fds = xcalloc(options->sampler_count, sizeof(*counters->group_fds));
	counters->covered = xcalloc(options->cpu_count, sizeof(*counters->covered));
	add_own_streams(counters);
	return counters;
}

static void close_counter(struct counter *counter)
{
	close_cleanup(&counter->twin_fd);
	close_cleanup(&counter->fd);
}

static void close_from(struct counters *counters, size_t first)
{
	while (counters->all.count > first)
		close_counter(&counters->all.items[--counters->all.count]);
}

void counters_free(struct counters *counters)
{
	if (!counters)
		return;
	close_from(counters, 0);
	vec_release(&counters->all);
	u32_map_release(&counters->samplers_by_id);
	free(counters->group_fds);
	free(counters->covered);
	free(counters);
}

static struct counter *add_counter(struct counters *counters, int fd, enum role role,
				   const struct place *place)
{
	vec_push(&counters->all, (struct counter){ .fd = fd,
						   .twin_fd = -1,
						   .role = role,
						   .cpu = place->cpu,
						   .whole_cpu = place->pid < 0 || place->cgroup });
	return &vec_last(&counters->all);
}

static struct error *connect_counter(struct counters *counters, const struct counter *counter,
				     const struct ring *ring, u32 stream)
{
	u64 id;

	if (ioctl(counter->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0 ||
	    ioctl(counter->fd, PERF_EVENT_IOC_ID, &id) != 0)
		return error_errno("cannot connect an event to its ring");
	decoder_add_id_on_cpu(counters->options.decoder, stream, id, counter->cpu);
	if (counter->sampler && !(counters->read_format & PERF_FORMAT_LOST))
		*u32_map_slot(&counters->samplers_by_id, id) =
			counter->sampler - counters->options.samplers;
	return NULL;
}

static void enable_last(struct counters *counters)
{
	ioctl(vec_last(&counters->all).fd, PERF_EVENT_IOC_ENABLE, 0);
	vec_last(&counters->all).read_ns = now_ns();
}

static struct error *open_sideband(struct counters *counters, const struct place *place,
				   bool at_exec)
{
	counters->sideband.enable_on_exec = at_exec;

	int fd = perf_open(&counters->sideband, place->pid, place->cpu, -1, 0);

	if (fd < 0)
		return perf_open_error("perf events", &counters->sideband, place);
	TRY(connect_counter(counters, add_counter(counters, fd, ROLE_SIDEBAND, place),
			    &counters->options.rings[place->cpu].sideband,
			    counters->sideband_stream));
	if (!at_exec)
		enable_last(counters);
	return NULL;
}

static struct error *open_output(struct counters *counters, const struct place *place)
{
	int fd = perf_open(&counters->output, -1, place->cpu, -1, 0);
	union bpf_attr update;

	if (fd < 0)
		return perf_open_error("the output of BPF programs", &counters->output, place);
	TRY(connect_counter(counters, add_counter(counters, fd, ROLE_OUTPUT, place),
			    &counters->options.rings[place->cpu].samples, counters->output_stream));
	enable_last(counters);
	memset(&update, 0, sizeof(update));
	update.map_fd = counters->options.output_map;
	update.key = (uintptr_t)&place->cpu;
	update.value = (uintptr_t)&fd;
	if (syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &update, sizeof(update)) != 0)
		return error_errno("cannot give BPF programs the ring of CPU %d", place->cpu);
	return NULL;
}

/* A filtered-out hit does not count, so the drops are what an unfiltered twin counts beyond. */
static struct error *filter_tracepoint(struct counter *counter, const struct place *place,
				       int group_fd)
{
	struct sampler *sampler = counter->sampler;
	struct sampler twin = *sampler;

	if (ioctl(counter->fd, PERF_EVENT_IOC_SET_FILTER, sampler->tracepoint_filter) != 0) {
		log_debug("the kernel refuses the filter '%s'", sampler->tracepoint_filter);
		sampler->filter_refused = true;
	}
	twin.attr.sample_type = twin.attr.sample_period = 0;
	twin.attr.sample_regs_user = twin.attr.sample_stack_user = 0;
	twin.attr.disabled = twin.attr.enable_on_exec = twin.attr.pinned = twin.attr.exclusive = 0;
	return sampler_open(&twin, place, group_fd, &counter->twin_fd);
}

static struct error *open_sampler(struct counters *counters, size_t index,
				  const struct place *place, bool at_exec)
{
	const struct counters_options *options = &counters->options;
	struct sampler *sampler = &options->samplers[index];
	bool leads = sampler->leader == index || counters->group_fds[sampler->leader] < 0;
	int group_fd = leads ? -1 : counters->group_fds[sampler->leader];
	bool first = !sampler->opened;
	int fd;

	sampler->attr.inherit =
		options->target->scope == TARGET_TASKS && !options->target->no_inherit;
	sampler->attr.disabled = leads;
	sampler->attr.enable_on_exec = leads && at_exec && !options->delayed;
	sampler->attr.read_format = counters->read_format;
	TRY(sampler_open(sampler, place, group_fd, &fd));
	counters->group_fds[index] = fd;

	struct counter *counter =
		add_counter(counters, fd, leads ? ROLE_LEADER : ROLE_MEMBER, place);

	counter->sampler = sampler;
	if (sampler->event < 0)
		return NULL;
	/* At once: a task that is forked before this inherits the event without the program. */
	if (sampler->program >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_BPF, sampler->program) != 0)
		return error_errno("cannot attach a BPF program to %s", sampler->spec->event.name);
	if (first)
		sampler->stream = decoder_add_stream(
			options->decoder, &(struct stream){ .attr = sampler->attr,
							    .event = sampler->event,
							    .snapshots = sampler->snapshots,
							    .wire_creds = sampler->wire_creds });
	if (sampler->own_rings) {
		decoder_add_id_on_cpu(options->decoder, sampler->stream,
				      sampler->first_own_id + place->cpu, place->cpu);
		return NULL;
	}
	if (sampler->tracepoint_filter)
		TRY(filter_tracepoint(counter, place, leads ? fd : group_fd));
	return connect_counter(counters, counter, &options->rings[place->cpu].samples,
			       sampler->stream);
}

static bool list_has(const int_vec *list, int value)
{
	vec_for_each(item, list) {
		if (*item == value)
			return true;
	}
	return false;
}

static struct error *open_each_sampler(struct counters *counters, const struct place *place,
				       bool at_exec)
{
	for (size_t i = 0; i < counters->options.sampler_count; i++) {
		const int_vec *cpus = &counters->options.samplers[i].cpus;

		counters->group_fds[i] = -1;
		if (!cpus->count || list_has(cpus, place->cpu))
			TRY(open_sampler(counters, i, place, at_exec));
	}
	return NULL;
}

static void switch_leaders(struct counters *counters, size_t first, unsigned long request)
{
	for (size_t i = first; i < counters->all.count; i++) {
		if (counters->all.items[i].role == ROLE_LEADER)
			ioctl(counters->all.items[i].fd, request, 0);
	}
}

static struct error *open_samplers(struct counters *counters, const struct place *place,
				   bool at_exec)
{
	size_t first = counters->all.count;

	if (!counters->options.rings[place->cpu].samples.size)
		return NULL;
	for (int attempt = 1;; attempt++) {
		AUTO(error) struct error *error = open_each_sampler(counters, place, at_exec);

		if (!error)
			break;
		close_from(counters, first);
		/* A thread that forks can trade a half-made group for its child's copy. */
		if (error->errnum != EINVAL || attempt == OPEN_ATTEMPTS)
			return MOVE(error);
	}
	if (counters->running && !at_exec)
		switch_leaders(counters, first, PERF_EVENT_IOC_ENABLE);
	return NULL;
}

/* Swallows an error with this errno. */
static struct error *unless_errno(struct error *error, int errnum)
{
	if (!error || error->errnum != errnum)
		return error;
	error_free(error);
	return NULL;
}

/* On CPUs that are offline too: a thread's events come alive with them. */
static struct error *open_thread(struct counters *counters, int tid, bool sampled, bool at_exec)
{
	const struct counters_options *options = &counters->options;
	struct place place = { .pid = tid };

	for (place.cpu = 0; place.cpu < (int)options->cpu_count; place.cpu++) {
		if (options->rings[place.cpu].sideband.size)
			TRY(open_sideband(counters, &place, at_exec));
	}
	for (place.cpu = 0; sampled && place.cpu < (int)options->cpu_count; place.cpu++) {
		AUTO(error) struct error *error = open_samplers(counters, &place, at_exec);

		if (error && (error->errnum == ESRCH || cpu_is_online(place.cpu)))
			return MOVE(error);
	}
	return NULL;
}

struct error *counters_open_thread(struct counters *counters, int tid, bool sampled, bool at_exec)
{
	return unless_errno(open_thread(counters, tid, sampled, at_exec), ESRCH);
}

static struct error *open_cpu(struct counters *counters, int cpu)
{
	const struct counters_options *options = &counters->options;
	const struct target *target = options->target;
	struct place place = { .pid = -1, .cpu = cpu };

	if (target->scope != TARGET_TASKS)
		TRY(open_sideband(counters, &place, false));
	if (options->output_map >= 0 && options->rings[cpu].samples.size)
		TRY(open_output(counters, &place));
	if (target->scope == TARGET_SYSTEM)
		TRY(open_samplers(counters, &place, false));
	vec_for_each(cgroup, &target->cgroups)
		TRY(open_samplers(counters, &(struct place){ cgroup->fd, cpu, true }, false));
	return NULL;
}

struct error *counters_open_cpus(struct counters *counters, bool *opened_any)
{
	const struct counters_options *options = &counters->options;
	AUTO_VEC int_vec online = { 0 };
	size_t before = counters->all.count;

	*opened_any = false;
	if (options->target->scope == TARGET_TASKS && options->output_map < 0)
		return NULL;
	TRY(cpus_online(&online));
	vec_for_each(cpu, &online) {
		size_t first = counters->all.count;

		if (*cpu >= (int)options->cpu_count || counters->covered[*cpu] ||
		    !options->rings[*cpu].sideband.size)
			continue;

		AUTO(error) struct error *error = open_cpu(counters, *cpu);

		counters->covered[*cpu] = !error;
		if (error)
			close_from(counters, first);
		if (error && cpu_is_online(*cpu))
			return MOVE(error);
	}
	*opened_any = counters->all.count > before;
	return NULL;
}

static void read_counter(struct counters *counters, struct counter *counter)
{
	struct sampler *sampler = counter->sampler;
	struct reading now = counter->last, before = counter->last;
	u64 elapsed_ns = counter->read_ns ? now_ns() - counter->read_ns : 0;

	/* The twin comes first, so that hits in between do not pass for drops. */
	if (counter->twin_fd >= 0 && read(counter->twin_fd, &now, sizeof(now)) > 0) {
		sampler->unfiltered_count += now.count - counter->twin_count;
		counter->twin_count = now.count;
	}
	if (read(counter->fd, &now, sizeof(now)) <= 0)
		return;
	counter->last = now;
	counter->read_ns = now_ns();
	if (sampler) {
		sampler->count += now.count - before.count;
		sampler->lost += now.lost - before.lost;
	} else if (counter->role == ROLE_SIDEBAND) {
		counters->lost_sideband += now.lost - before.lost;
	}
	/* The clock of a CPU's own events stops for good when the CPU goes offline. */
	if (counter->whole_cpu && !sampler &&
	    now.enabled_ns - before.enabled_ns + CLOCK_SLACK_NS < elapsed_ns - elapsed_ns / 16)
		counters->covered[counter->cpu] = false;
}

void counters_read(struct counters *counters, bool all)
{
	size_t count = counters->all.count;

	for (size_t left = all ? count : MIN(count, (size_t)READS_AT_A_TIME); left; left--)
		read_counter(counters, &counters->all.items[counters->next_read++ % count]);
}

void counters_close_dead(struct counters *counters)
{
	size_t kept = 0;

	vec_for_each(counter, &counters->all) {
		if (counter->whole_cpu && !counter->sampler)
			read_counter(counters, counter);
	}
	vec_for_each(counter, &counters->all) {
		if (!counter->whole_cpu || counters->covered[counter->cpu]) {
			counters->all.items[kept++] = *counter;
		} else {
			read_counter(counters, counter);
			close_counter(counter);
		}
	}
	counters->all.count = kept;
}

void counters_start(struct counters *counters)
{
	counters->running = true;
	if (!counters->options.target->launched || counters->options.delayed)
		switch_leaders(counters, 0, PERF_EVENT_IOC_ENABLE);
}

void counters_stop(struct counters *counters)
{
	counters->running = false;
	switch_leaders(counters, 0, PERF_EVENT_IOC_DISABLE);
}

u64 counters_lost_sideband(const struct counters *counters)
{
	return counters->lost_sideband;
}

void counters_observe(struct counters *counters, const struct records *records, bool sideband)
{
	if (counters->read_format & PERF_FORMAT_LOST)
		return;
	records_for_each(record, records->data, records->size) {
		const struct {
			u64 id, count;
		} *lost = (const void *)(record + 1);

		if (record->type != PERF_RECORD_LOST)
			continue;

		const u32 *index = u32_map_find(&counters->samplers_by_id, lost->id);

		if (sideband)
			counters->lost_sideband += lost->count;
		else if (index)
			counters->options.samplers[*index].lost += lost->count;
	}
}
