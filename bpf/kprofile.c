#include "bpf/kprofile.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bpf/kprofile_abi.h"
#include "bpf/selection.h"
#include "lib/base/log.h"

#include "bpf/kprofile.skel.h"

struct kprofile {
	struct kprofile_bpf *bpf;
	struct selection selection;
	struct links links;
	u64 frequency;
};

struct error *kprofile_new(const struct target *target, u64 frequency, struct kprofile **out)
{
	AUTO(kprofile) struct kprofile *kprofile = NEW(struct kprofile);

	loader_init();

	struct kprofile_bpf *bpf = kprofile->bpf = kprofile_bpf__open();

	if (!bpf)
		return error_errno("cannot open the BPF programs for kprofile");
	kprofile->frequency = frequency;
	kprofile->selection = SELECTION_OF(bpf);
	TRY(selection_prepare(&kprofile->selection, target));
	bpf_program__set_autoload(bpf->progs.kprofile_tick, frequency);
	bpf_program__set_autoload(bpf->progs.kprofile_schedule, !frequency);
	TRY(loader_load(bpf->skeleton, "kprofile"));
	*out = MOVE(kprofile);
	return NULL;
}

void kprofile_free(struct kprofile *kprofile)
{
	links_release(&kprofile->links);
	selection_release(&kprofile->selection);
	kprofile_bpf__destroy(kprofile->bpf);
	free(kprofile);
}

static struct error *attach_timer(struct kprofile *kprofile, int tid, int cpu)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.sample_period = NS_PER_SEC / kprofile->frequency,
					.disabled = 1,
					.exclude_user = 1,
					.inherit =
						tid >= 0 && kprofile->selection.config->inherit };
	AUTO_CLOSE int timer =
		(int)syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (timer < 0)
		return errno == ESRCH ? NULL : error_errno("cannot open a cpu-clock event");

	struct bpf_link *link =
		bpf_program__attach_perf_event(kprofile->bpf->progs.kprofile_tick, timer);

	if (!link)
		return error_errno("cannot attach to a cpu-clock event");
	timer = -1;
	vec_push(&kprofile->links.all, link);
	return NULL;
}

/* Timers on the target's own threads, where it has any, leave the rest of the machine alone. */
static struct error *attach_timers(struct kprofile *kprofile)
{
	const struct target *target = kprofile->selection.target;
	AUTO_VEC int_vec tids = { 0 };
	AUTO_VEC int_vec cpus = { 0 };

	if (target->scope == TARGET_TASKS)
		target_list_threads(target, &tids);
	else
		TRY(cpus_online(&cpus));
	vec_for_each(tid, &tids)
		TRY(attach_timer(kprofile, *tid, -1));
	vec_for_each(cpu, &cpus) {
		if (target_has_cpu(target, *cpu))
			TRY(attach_timer(kprofile, -1, *cpu));
	}
	return NULL;
}

static struct error *attach_scheduler(struct kprofile *kprofile)
{
	const struct bpf_program *program = kprofile->bpf->progs.kprofile_schedule;
	/* Only the first sees the calls that end in no switch. */
	struct bpf_link *link = bpf_program__attach_raw_tracepoint(program, "sched_entry_tp") ?:
					bpf_program__attach_raw_tracepoint(program, "sched_switch");

	if (!link)
		return error_errno("cannot attach to sched_switch");
	vec_push(&kprofile->links.all, link);
	return NULL;
}

struct error *kprofile_start(struct kprofile *kprofile)
{
	TRY(selection_attach(&kprofile->selection));
	TRY(kprofile->frequency ? attach_timers(kprofile) : attach_scheduler(kprofile));
	selection_start(&kprofile->selection);
	return NULL;
}

/* The frame below __schedule() and schedule(), or 0. */
static u64 find_caller(const struct kprofile_place *place, struct kernel_symbols *symbols)
{
	bool inside = false;

	for (size_t i = 0; i < KPROFILE_FRAMES && place->frames[i]; i++) {
		u64 call = place->frames[i] - 1;
		struct found_symbol found;
		const char *module;
		bool named = kernel_symbols_find(symbols, call, &found, &module);

		if (named && (!strcmp(found.name, "__schedule") ||
			      (!strcmp(found.name, "schedule") && place->call != KPROFILE_RETRY)))
			inside = true;
		else if (inside)
			return call;
	}
	return 0;
}

struct error *kprofile_finish(struct kprofile *kprofile, struct kernel_symbols *symbols,
			      void (*add)(void *context, u64 addr, u64 count), void *context)
{
	int places = bpf_map__fd(kprofile->bpf->maps.places), cpus = libbpf_num_possible_cpus();
	AUTO_FREE u64 *counts = xcalloc(MAX(cpus, 1), sizeof(*counts));
	struct kprofile_place place;

	selection_stop(&kprofile->selection);
	for (void *last = NULL; !bpf_map_get_next_key(places, last, &place); last = &place) {
		u64 sum = 0;

		if (bpf_map_lookup_elem(places, &place, counts))
			return error_errno("cannot read the counters");
		for (int cpu = 0; cpu < cpus; cpu++)
			sum += counts[cpu];
		add(context, kprofile->frequency ? place.frames[0] : find_caller(&place, symbols),
		    sum);
	}

	u64 overflows = kprofile->bpf->bss->overflows;

	if (overflows) {
		log_warn("the table of %d addresses was full: %llu counts are under *unknown*; "
			 "choose a shorter time or a smaller target",
			 KPROFILE_PLACES, overflows);
		add(context, 0, overflows);
	}
	return NULL;
}
