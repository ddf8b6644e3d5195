#include "lib/capture/sampler.h"

#include <errno.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/parse.h"
#include "lib/capture/sample.h"
#include "lib/unwind/registers.h"

enum {
	MIN_CLOCK_PERIOD_NS = 10000, /* the kernel's timer goes no lower */
	MIN_FITTED_FREQUENCY = 99,
	MIN_FITTED_DUMP = 2 * KIB,
	RING_FILLS_PER_SEC = 20,
};

static const u64 column_bits[COLUMNS] = {
	[COL_ADDR] = PERF_SAMPLE_ADDR,
	[COL_DATA] = PERF_SAMPLE_ADDR,
	[COL_DATA_SRC] = PERF_SAMPLE_DATA_SRC,
	[COL_WEIGHT] = PERF_SAMPLE_WEIGHT_STRUCT,
	[COL_TRANSACTION] = PERF_SAMPLE_TRANSACTION,
	[COL_PHYS_ADDR] = PERF_SAMPLE_PHYS_ADDR,
	[COL_DATA_PAGE_SIZE] = PERF_SAMPLE_DATA_PAGE_SIZE,
	[COL_CODE_PAGE_SIZE] = PERF_SAMPLE_CODE_PAGE_SIZE,
	[COL_ID] = PERF_SAMPLE_ID,
	[COL_CGROUP] = PERF_SAMPLE_CGROUP,
};

static bool is_software(const struct perf_event_attr *attr, u64 config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static bool is_clock(const struct perf_event_attr *attr)
{
	return is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
	       is_software(attr, PERF_COUNT_SW_TASK_CLOCK);
}

/* These tracepoints add nanoseconds to their count, not hits. */
static bool counts_time(const struct sampler *sampler)
{
	return starts_with(sampler->spec->event.name, "sched:sched_stat_");
}

static void set_frequency(struct sampler *sampler, u64 frequency)
{
	struct perf_event_attr *attr = &sampler->attr;

	sampler->frequency = frequency;
	/* The kernel would do the same, and then repeat the period in every sample. */
	if (is_clock(attr)) {
		attr->sample_period = MAX(NS_PER_SEC / frequency, (u64)MIN_CLOCK_PERIOD_NS);
	} else {
		attr->freq = 1;
		attr->sample_freq = frequency;
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	}
}

/* Leaves out PERF_SAMPLE_PERIOD, with which a software event samples every hit. */
static struct error *set_period(struct sampler *sampler, u64 period)
{
	const struct event_spec *spec = sampler->spec;

	if (spec->period_step && period % spec->period_step)
		return error_usage("the period of %s must be a multiple of %u", spec->event.name,
				   spec->period_step);
	if (is_clock(&sampler->attr) && period < MIN_CLOCK_PERIOD_NS) {
		log_warn("the period of %s is in ns and at least %d: using that", spec->event.name,
			 MIN_CLOCK_PERIOD_NS);
		period = MIN_CLOCK_PERIOD_NS;
	}
	sampler->attr.sample_period = period;
	if (period == 1 && counts_time(sampler))
		sampler->attr.sample_type |= PERF_SAMPLE_PERIOD;
	return NULL;
}

static struct error *set_rate(struct sampler *sampler, const struct sampling *sampling)
{
	sampler->rate_given = sampling->period || sampling->frequency;
	if (sampling->period || (!sampling->frequency && sampler->spec->every_hit))
		return set_period(sampler, sampling->period ?: 1);

	u64 frequency = sampling->frequency ?: DEFAULT_FREQUENCY;
	u64 most = file_read_number(frequency, "/proc/sys/kernel/perf_event_max_sample_rate");

	if (frequency > most && sampler->rate_given)
		log_warn(
			"sampling %s at %llu Hz, the most that kernel.perf_event_max_sample_rate allows",
			sampler->spec->event.name, most);
	set_frequency(sampler, MIN(frequency, most));
	return NULL;
}

static void exclude_kernel(struct perf_event_attr *attr)
{
	attr->exclude_kernel = attr->exclude_hv = 1;
	attr->exclude_callchain_kernel = !!(attr->sample_type & PERF_SAMPLE_CALLCHAIN);
}

static void set_fields(struct perf_event_attr *attr, const struct sampling *sampling)
{
	/* The id tells the CPU. */
	attr->sample_type |=
		PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	for (enum column column = 0; column < COLUMNS; column++) {
		if (sampling->columns & BIT(column))
			attr->sample_type |= column_bits[column];
	}
	if (attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT)
		attr->sample_type &= ~(u64)PERF_SAMPLE_WEIGHT;
	if (sampling->stacks != STACKS_NONE) {
		u64 most = file_read_number(0, "/proc/sys/kernel/perf_event_max_stack");
		u64 depth = attr->sample_max_stack ?: sampling->max_depth ?: UINT16_MAX;

		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr->sample_max_stack = MIN(depth, most);
		attr->exclude_callchain_user = sampling->stacks == STACKS_UNWIND;
		attr->exclude_callchain_kernel = attr->exclude_kernel;
	}
}

struct error *sampler_init(struct sampler *sampler, const struct event_spec *spec,
			   const struct sampling *sampling)
{
	struct perf_event_attr *attr = &sampler->attr;

	*sampler = (struct sampler){ .spec = spec, .attr = spec->attr, .event = -1, .program = -1 };
	sampler->modes_given = spec->modes_given || sampling->user_only || sampling->kernel_only;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	if (!spec->modes_given && sampling->user_only)
		exclude_kernel(attr);
	if (!spec->modes_given && sampling->kernel_only)
		attr->exclude_user = 1;
	if (spec->cpus)
		TRY(parse_int_list(spec->cpus, MAX_CPUS - 1, &sampler->cpus));
	if (spec->auxiliary)
		return NULL;
	attr->sample_id_all = 1;
	set_fields(attr, sampling);
	return set_rate(sampler, sampling);
}

void sampler_release(struct sampler *sampler)
{
	vec_release(&sampler->cpus);
	free(sampler->tracepoint_filter);
}

void sampler_dump_stacks(struct sampler *sampler, u32 bytes)
{
	sampler->dump_given = bytes;
	sampler->attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	sampler->attr.sample_regs_user = UNWIND_REGS_MASK;
	sampler->attr.sample_stack_user = bytes ?: UNWIND_MAX_DUMP;
}

void sampler_describe(const struct sampler *sampler, struct event *event)
{
	event->columns |= COLUMNS_BASIC | sample_columns(&sampler->attr);
	event->frequency = sampler->frequency;
	event->rate = sampler->frequency ?: sampler->attr.sample_period;
	event->stacks = sampler->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
	event->weight_struct = sampler->attr.sample_type & PERF_SAMPLE_WEIGHT_STRUCT;
}

bool sampler_samples_every_hit(const struct sampler *sampler)
{
	const struct perf_event_attr *attr = &sampler->attr;

	if (attr->freq || attr->sample_period != 1 || counts_time(sampler))
		return false;
	return attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT ||
	       attr->type == PERF_TYPE_BREAKPOINT;
}

bool samplers_collide(const struct sampler *a, const struct sampler *b)
{
	const struct perf_event_attr *first = &a->attr, *second = &b->attr;

	if (!is_software(first, second->config) || second->type != PERF_TYPE_SOFTWARE ||
	    is_clock(first))
		return false;
	return !(first->exclude_user || second->exclude_user) ||
	       !(first->exclude_kernel || second->exclude_kernel);
}

size_t sampler_ring_bytes(const struct sampler *sampler)
{
	const struct perf_event_attr *attr = &sampler->attr;
	u64 per_sec = is_clock(attr) ? NS_PER_SEC / attr->sample_period : sampler->frequency;
	u64 typical_bytes = attr->sample_type & PERF_SAMPLE_CALLCHAIN ? 512 : 64;

	if (sampler->own_rings)
		return 0;
	if (attr->sample_stack_user)
		return per_sec ? 16 * MIB : 32 * MIB;
	/* rustc changes 100 KiB of its stack between two samples. */
	if (sampler->snapshots)
		return 16 * MIB;
	/*
	 * The kernel takes a while to find the period for a frequency, and samples much until then.
	 */
	if (!is_clock(attr) && attr->type == PERF_TYPE_SOFTWARE)
		per_sec = 0;
	return per_sec ? MIN(per_sec * typical_bytes / 4, 4 * MIB) : 4 * MIB;
}

bool sampler_fit_ring(struct sampler *sampler, size_t ring_bytes)
{
	u32 *dump = &sampler->attr.sample_stack_user, before = *dump;

	if (!*dump)
		return false;
	while (!sampler->dump_given && *dump > MIN_FITTED_DUMP &&
	       ring_bytes / *dump * RING_FILLS_PER_SEC < MIN_FITTED_FREQUENCY)
		*dump = ALIGN_UP(*dump / 2, 8);

	u64 frequency = MAX(ring_bytes / *dump * RING_FILLS_PER_SEC, (u64)MIN_FITTED_FREQUENCY);

	if (sampler->rate_given || frequency >= sampler->frequency)
		return *dump != before;
	set_frequency(sampler, frequency);
	return true;
}

static int open_at(const struct sampler *sampler, struct perf_event_attr attr,
		   const struct place *place, int group_fd)
{
	if (sampler->own_rings)
		attr.sample_type &= PERF_SAMPLE_ADDR;
	return perf_open(&attr, place->pid, place->cpu, group_fd,
			 place->cgroup ? PERF_FLAG_PID_CGROUP : 0);
}

/* Without kernel samples these would open, and then never fire. */
static bool fires_only_in_kernel(const struct sampler *sampler)
{
	const struct perf_event_attr *attr = &sampler->attr;

	if (attr->type == PERF_TYPE_TRACEPOINT)
		return !starts_with(sampler->spec->event.name, "syscalls:");
	return is_software(attr, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       is_software(attr, PERF_COUNT_SW_CPU_MIGRATIONS) ||
	       is_software(attr, PERF_COUNT_SW_CGROUP_SWITCHES);
}

static int open_precisely(const struct sampler *sampler, struct perf_event_attr *attr,
			  const struct place *place, int group_fd)
{
	for (;; attr->precise_ip--) {
		int fd = open_at(sampler, *attr, place, group_fd);

		if (fd >= 0 || !sampler->spec->precise_max || !attr->precise_ip ||
		    (errno != EINVAL && errno != EOPNOTSUPP))
			return fd;
	}
}

static int open_first(struct sampler *sampler, const struct place *place, int group_fd)
{
	struct perf_event_attr attr = sampler->attr;
	int fd = open_precisely(sampler, &attr, place, group_fd);

	if (fd < 0 && errno == EACCES && !sampler->modes_given && !fires_only_in_kernel(sampler)) {
		exclude_kernel(&attr);
		fd = open_precisely(sampler, &attr, place, group_fd);
		/* Some PMUs cannot leave the kernel out, and then the permission is the cause. */
		if (fd < 0 && (errno == EINVAL || errno == EOPNOTSUPP))
			errno = EACCES;
	}
	if (fd >= 0)
		sampler->attr = attr;
	return fd;
}

struct error *sampler_open(struct sampler *sampler, const struct place *place, int group_fd,
			   int *fd)
{
	*fd = sampler->opened ? open_at(sampler, sampler->attr, place, group_fd) :
				open_first(sampler, place, group_fd);
	if (*fd < 0)
		return perf_open_error(sampler->spec->event.name, &sampler->attr, place);
	sampler->opened = true;
	return NULL;
}

static bool is_anothers(const struct place *place)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", place->pid);
	struct stat status;

	return place->pid > 0 && !place->cgroup && stat(path, &status) == 0 &&
	       status.st_uid != geteuid();
}

static struct error *hint_permission(struct error *error, const struct perf_event_attr *attr,
				     const struct place *place)
{
	s64 paranoid = file_read_number(2, "/proc/sys/kernel/perf_event_paranoid");
	const char *what = "recording as an ordinary user";
	int needed = 2;

	if (attr->type == PERF_TYPE_TRACEPOINT) {
		what = "a tracepoint";
		needed = -1;
	} else if (place->pid < 0 || place->cgroup) {
		what = "recording whole CPUs";
		needed = 0;
	} else if (attr->sample_type & PERF_SAMPLE_PHYS_ADDR) {
		what = "a physical address";
		needed = 1;
	} else if (!attr->exclude_kernel) {
		what = "a sample in the kernel";
		needed = 1;
	}
	if (geteuid() != 0 && is_anothers(place))
		return error_hint(error, "task %d is another user's, or setuid: run trc as root",
				  place->pid);
	if (paranoid <= needed)
		return error_hint(
			error,
			"kernel.perf_event_paranoid allows it, so seccomp or a security module forbids it; "
			"a container needs CAP_PERFMON or CAP_SYS_ADMIN");
	return error_hint(error_hint(error,
				     "kernel.perf_event_paranoid is %lld, and %s needs %d or less",
				     paranoid, what, needed),
			  "run trc as root, or: sudo sysctl kernel.perf_event_paranoid=%d", needed);
}

static const char *remedy_for(int errnum, const struct perf_event_attr *attr)
{
	bool breakpoint = attr->type == PERF_TYPE_BREAKPOINT;

	switch (errnum) {
	case ENOENT:
	case ENODEV:
		return "this machine does not have it; 'trc list' shows what it has, such as cpu-clock";
	case EOPNOTSUPP:
		return attr->precise_ip ? "the PMU is not that precise; try fewer p modifiers" :
					  "the PMU can count it, but cannot sample it in this way";
	case EMFILE:
		return "each thread takes a descriptor for each CPU and event; raise 'ulimit -Hn', or use -a or -G";
	case ENOSPC:
		return breakpoint ? "the CPU has no more breakpoint registers; x86-64 has four" :
				    NULL;
	case EBUSY:
		return "another profiler has the PMU to itself";
	case ENOSYS:
		return "this kernel or sandbox has no perf events";
	case EINVAL:
		return breakpoint ?
			       "the address must be a multiple of the length, and x86-64 cannot watch reads alone: use :rw" :
			       "the kernel refuses these settings, which --dry-run shows";
	default:
		return NULL;
	}
}

struct error *perf_open_error(const char *name, const struct perf_event_attr *attr,
			      const struct place *place)
{
	struct error *error = error_errno("cannot open %s", name);
	const char *remedy = remedy_for(error->errnum, attr);

	if (error->errnum == EACCES || error->errnum == EPERM)
		return hint_permission(error, attr, place);
	if (error->errnum == ENOENT && place->cgroup)
		remedy =
			"the machine lacks the event, or the cgroup the perf_event controller; "
			"it gets that once the root's cgroup.subtree_control has had any controller";
	return remedy ? error_hint(error, "%s", remedy) : error;
}
