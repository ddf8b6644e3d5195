#include "bpf/probe.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <unistd.h>

#include "bpf/probe_abi.h"
#include "bpf/probe_anchors.h"
#include "bpf/probe_registry.h"
#include "bpf/sender.h"
#include "lib/capture/target_tasks.h"

#include "bpf/probe.skel.h"

struct site {
	const struct probe_site *place;
	u32 slot;
	int front; /* its event's filter, if that runs ahead of on_probe(); or -1. Borrowed. */
	struct anchors anchors;
	size_t first_anchors; /* how many were made at the start: the others descend from them */
	bool everywhere; /* its link's anchor is for all processes */
	int link;
};

struct probes {
	struct sender sender;
	struct probe_bpf *bpf;
	struct probe_registry *registry;
	struct error *(*start_sender)(struct producer *producer);
	void (*count_sender)(struct producer *producer);
	struct producer_event *events; /* as the sender gets them: without the filters in front */
	VEC(struct site) sites;
	struct ring_buffer *births; /* NULL unless inheritance is loose */
	int_vec newcomers;
	u64 next_survey_ns;
};

static struct probes *probes_of(struct producer *producer)
{
	return container_of(producer, struct probes, sender.producer);
}

static const struct probe *probe_of(const struct probes *probes, const struct site *site)
{
	return probes->sender.events[site->slot].spec->probe;
}

static struct error *store_layouts(const struct probes *probes)
{
	for (u32 i = 0; i < probes->sites.count; i++) {
		const struct site *site = &probes->sites.items[i];
		struct probe_layout layout = { site->slot, probe_of(probes, site)->argument_count,
					       site->place->arguments };

		if (bpf_map_update_elem(bpf_map__fd(probes->bpf->maps.probe_layouts), &i, &layout,
					0))
			return error_errno("cannot store the arguments of a probe");
	}
	return NULL;
}

/*
 * A filter in front drops a hit at next to no cost. It knows one way to find the arguments, and it
 * counts drops without asking whose they are, so the anchors alone must make the selection.
 */
static bool can_filter_in_front(const struct producer_event *event, const struct target *target)
{
	const struct probe *probe = event->spec->probe;

	for (size_t i = 1; i < probe->site_count; i++)
		if (!map_equal_structs(probe->sites[i].arguments, probe->sites[0].arguments))
			return false;
	return event->filtered_by_payload && event->period <= 1 && !event->frequency &&
	       target->scope != TARGET_CGROUPS && !target->no_inherit && !target->tids.count &&
	       !target->cpus.count;
}

static struct error *load_front_filter(struct probes *probes, u32 slot)
{
	const struct bpf_program *next = probes->bpf->progs.on_probe;
	struct producer_host *host = probes->sender.host;
	struct wire_filter request = {
		.event = probes->events[slot].index,
		.type = bpf_program__type(next),
		.attach_type = bpf_program__expected_attach_type(next),
		.arguments = &probes->events[slot].spec->probe->sites[0].arguments,
		.next_fd = bpf_program__fd(next),
	};
	int program;

	TRY(host->load_filter(host, &request, &program));
	vec_for_each(site, &probes->sites)
		if (site->slot == slot)
			site->front = program;
	return NULL;
}

static struct error *prepare(struct producer *producer, struct producer_host *host,
			     const struct producer_event *events, size_t count)
{
	struct probes *probes = probes_of(producer);

	probes->events = xmemdup(events, count * sizeof(*events));
	for (u32 slot = 0; slot < count; slot++) {
		const struct probe *probe = events[slot].spec->probe;

		if (can_filter_in_front(&events[slot], host->target))
			probes->events[slot].filtered = false;
		for (size_t i = 0; i < probe->site_count; i++)
			vec_push(&probes->sites,
				 (struct site){ &probe->sites[i], slot, .front = -1, .link = -1 });
	}
	loader_init();
	probes->bpf = probe_bpf__open();
	if (!probes->bpf ||
	    bpf_map__set_max_entries(probes->bpf->maps.probe_layouts, probes->sites.count))
		return error_errno("cannot open the BPF program for probes");
	SENDER_BIND(&probes->sender, probes->bpf);
	TRY(sender_load(&probes->sender, host, probes->events, count, probes->bpf->progs.on_probe));
	for (u32 slot = 0; slot < count; slot++)
		if (events[slot].filtered && !probes->events[slot].filtered)
			TRY(load_front_filter(probes, slot));
	TRY(store_layouts(probes));
	return probe_registry_new(&probes->registry);
}

static struct error *attach(struct producer *producer)
{
	return selection_attach(&probes_of(producer)->sender.selection);
}

/* Appends the target's threads at this moment, and perhaps some that have ended. */
static void list_tasks(const struct probes *probes, int_vec *tids)
{
	const struct target *target = probes->sender.host->target;
	const u64 *selected = probes->sender.selection.state->tids;

	if (target->scope == TARGET_CGROUPS)
		target_list_cgroup_threads(target, tids);
	if (target->scope != TARGET_TASKS)
		return;
	/* Until its exec, a command is not among the selected. */
	if (target->launched)
		vec_push(tids, target->pids.items[0]);
	for (int word = 0; word < SELECTION_TIDS / 64; word++)
		for (u64 bits = selected[word]; bits; bits &= bits - 1)
			vec_push(tids, word * 64 + __builtin_ctzll(bits));
}

static struct error *anchor_in(struct site *site, const int_vec *tids)
{
	vec_for_each(tid, tids)
		TRY(anchors_add(&site->anchors, *tid));
	return NULL;
}

/* The program belongs to the tracepoint, so one link serves all anchors. */
static struct error *link_program(const struct probes *probes, struct site *site)
{
	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .perf_event.bpf_cookie = site - probes->sites.items);
	int program = site->front >= 0 ? site->front : bpf_program__fd(probes->bpf->progs.on_probe);
	AUTO_CLOSE int holder = -1;

	for (size_t i = 0; i < site->anchors.open.count && holder < 0; i++)
		holder = anchors_open_holder(&site->anchors, site->anchors.open.items[i].tid);
	/* A cgroup may have no task yet. */
	if (holder < 0)
		holder = anchors_open_holder(&site->anchors, site->everywhere ? -1 : getpid());
	if (holder < 0)
		return error_errno("cannot switch the probe on");
	site->link = bpf_link_create(program, holder, BPF_PERF_EVENT, &options);
	return site->link < 0 ? error_errno("cannot attach the BPF program") : NULL;
}

static struct error *plant(struct probes *probes, struct site *site, const int_vec *tids)
{
	const struct target *target = probes->sender.host->target;
	const char *path = probe_of(probes, site)->path;
	AUTO_CLOSE int file = open(path, O_PATH | O_CLOEXEC);

	if (file < 0)
		return error_errno("cannot open %s", path);
	TRY(probe_registry_add(probes->registry, file, site->place, &site->anchors.id));

	/*
	 * Nothing follows a task into a cgroup, so only a semaphore is worth the search for them.
	 */
	site->everywhere = target->scope == TARGET_SYSTEM ||
			   (target->scope == TARGET_CGROUPS && !site->place->semaphore_offset);
	site->anchors.from_exec = probes->sender.selection.state->launched;
	site->anchors.inherit = !target->no_inherit;
	if (!site->everywhere)
		TRY(anchor_in(site, tids));
	site->first_anchors = site->anchors.open.count;
	TRY(link_program(probes, site));
	site->anchors.from_exec = false;
	return NULL;
}

static int note_birth(void *context, void *pid, UNUSED size_t size)
{
	vec_push(&((struct probes *)context)->newcomers, *(int *)pid);
	return 0;
}

static struct error *watch_births(struct probes *probes)
{
	int ring = bpf_map__fd(probes->bpf->maps.probe_births);

	probes->births = ring_buffer__new(ring, note_birth, probes, NULL);
	if (!probes->births)
		return error_errno("cannot watch for new processes");
	probes->sender.host->watch(probes->sender.host, ring);
	return links_attach(&probes->sender.links, probes->bpf->progs.on_fork);
}

static struct error *start(struct producer *producer)
{
	struct probes *probes = probes_of(producer);
	AUTO_VEC int_vec tids = { 0 };

	list_tasks(probes, &tids);
	vec_for_each(site, &probes->sites) {
		TRY(error_wrap(plant(probes, site, &tids), "%s",
			       sender_row(&probes->sender, site->slot)->name));
		if (site->anchors.inheritance_is_loose && !probes->births)
			TRY(watch_births(probes));
	}
	return probes->start_sender(producer);
}

/* Anchors the probes in the tasks that inheritance does not reach, or does not hold. */
static struct error *poll_tasks(struct producer *producer)
{
	struct probes *probes = probes_of(producer);
	bool survey = now_ns() >= probes->next_survey_ns;

	if (!probes->sender.selection.state->running && !probes->births)
		return NULL;
	probes->newcomers.count = 0;
	if (probes->births)
		ring_buffer__consume(probes->births);
	if (survey) {
		target_list_cgroup_threads(probes->sender.host->target, &probes->newcomers);
		probes->next_survey_ns = now_ns() + 50 * NS_PER_MS;
	}
	vec_for_each(site, &probes->sites) {
		if (!site->everywhere)
			TRY(anchor_in(site, &probes->newcomers));
		if (survey)
			anchors_prune(&site->anchors, site->first_anchors);
	}
	return NULL;
}

/* The sender does not see the hits that a filter in front drops. */
static void count(struct producer *producer)
{
	struct probes *probes = probes_of(producer);

	probes->count_sender(producer);
	vec_for_each(site, &probes->sites) {
		struct event_counts *counts = &sender_row(&probes->sender, site->slot)->counts;

		if (site->front >= 0 && site->place == probe_of(probes, site)->sites)
			counts->count += counts->filtered_kernel;
	}
}

static void probes_free(struct producer *producer)
{
	struct probes *probes = probes_of(producer);

	vec_for_each(site, &probes->sites) {
		close_cleanup(&site->link);
		anchors_release(&site->anchors);
	}
	vec_release(&probes->sites);
	vec_release(&probes->newcomers);
	ring_buffer__free(probes->births);
	free(probes->events);
	if (probes->registry)
		probe_registry_free(probes->registry);
	sender_release(&probes->sender);
	probe_bpf__destroy(probes->bpf);
	free(probes);
}

struct producer *probe_producer_new(void)
{
	struct probes *probes = NEW(struct probes);
	struct producer *producer = &probes->sender.producer;

	sender_init(&probes->sender);
	probes->start_sender = producer->start;
	probes->count_sender = producer->count;
	producer->count = count;
	producer->prepare = prepare;
	producer->attach = attach;
	producer->start = start;
	producer->poll = poll_tasks;
	producer->free = probes_free;
	return producer;
}
