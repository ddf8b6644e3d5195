#include "lib/capture/ring_set.h"

#include <errno.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/parse.h"

enum {
	MIN_RING_BYTES = 256 * KIB,
	SIDEBAND_BYTES = 256 * KIB,
	MIN_SHRUNK_BYTES = 16 * KIB,
	ALL_RINGS_BYTES = 512 * MIB,
};

static size_t wanted_ring_bytes(const struct capture_options *options, size_t cpu_count)
{
	size_t wanted = options->wire_bytes, size = MIN_RING_BYTES;

	for (size_t i = 0; i < options->sampler_count; i++) {
		if (options->samplers[i].event >= 0)
			wanted = MAX(wanted, sampler_ring_bytes(&options->samplers[i]));
	}
	while (size < wanted && 2 * size * cpu_count <= ALL_RINGS_BYTES)
		size *= 2;
	return size;
}

static void close_rings(struct ring_set *set)
{
	for (size_t cpu = 0; cpu < set->cpu_count; cpu++) {
		ring_close(&set->items[cpu].samples);
		ring_close(&set->items[cpu].sideband);
	}
}

static bool open_rings(struct ring_set *set, const struct target *target, const int_vec *cpus,
		       size_t size, size_t sideband)
{
	vec_for_each(cpu, cpus) {
		struct cpu_rings *rings = &set->items[*cpu];

		if (!ring_open(&rings->sideband, *cpu, sideband, 1) ||
		    (target_has_cpu(target, *cpu) &&
		     !ring_open(&rings->samples, *cpu, size, size / 4)))
			return false;
	}
	return true;
}

static struct error *locked_memory_error(const struct capture_options *options, size_t size)
{
	char text[QUANTITY_TEXT_SIZE];
	struct error *error =
		error_new("cannot lock a ring of %s for each CPU", format_size(size, text));

	return error_hint(
		error,
		"%s 'ulimit -l' or kernel.perf_event_mlock_kb, which all of a user's profilers share",
		options->ring_bytes ? "lower -m, or raise" : "raise");
}

/* Halves the rings until the limit on locked memory allows them. */
static struct error *make_rings(struct ring_set *set, const struct capture_options *options)
{
	size_t least = MAX((size_t)getpagesize(), (size_t)MIN_SHRUNK_BYTES);
	size_t sideband = SIDEBAND_BYTES;
	AUTO_VEC int_vec cpus = { 0 };

	TRY(cpus_present(&cpus));
	set->cpu_count = vec_last(&cpus) + 1;
	set->items = xcalloc(set->cpu_count, sizeof(*set->items));
	set->bytes = options->ring_bytes ?: wanted_ring_bytes(options, cpus.count);
	while (!open_rings(set, options->target, &cpus, set->bytes, sideband)) {
		struct perf_event_attr plain = perf_software_attr(PERF_COUNT_SW_DUMMY);
		struct place place = { .pid = options->target->scope == TARGET_TASKS ? 0 : -1 };

		if (errno != ENOMEM)
			return perf_open_error("perf events", &plain, &place);
		close_rings(set);
		if (sideband > least && (options->ring_bytes || sideband > set->bytes / 8))
			sideband /= 2;
		else if (set->bytes > least && !options->ring_bytes)
			set->bytes /= 2;
		else
			return locked_memory_error(options, set->bytes);
	}
	log_debug("rings of %zu KiB for samples and %zu KiB for sideband on %zu CPUs",
		  set->bytes >> 10, sideband >> 10, cpus.count);
	return NULL;
}

static void add_own_rings(struct ring_set *set, const struct capture_options *options)
{
	set->count = set->cpu_count;
	for (size_t i = 0; i < options->sampler_count; i++) {
		const struct ring *rings = options->samplers[i].own_rings;

		if (!rings)
			continue;
		set->items = xrealloc(set->items, set->count + set->cpu_count, sizeof(*set->items));
		for (size_t cpu = 0; cpu < set->cpu_count; cpu++)
			set->items[set->count++] = (struct cpu_rings){ .samples = rings[cpu] };
	}
}

struct error *ring_set_open(struct ring_set *set, const struct capture_options *options)
{
	TRY(make_rings(set, options));
	add_own_rings(set, options);
	return NULL;
}

void ring_set_release(struct ring_set *set)
{
	close_rings(set);
	free(set->items);
}
