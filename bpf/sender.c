#include "bpf/sender.h"

#include <bpf/bpf.h>

static struct sender *sender_of(struct producer *producer)
{
	return container_of(producer, struct sender, producer);
}

struct error *sender_start(struct producer *producer)
{
	selection_start(&sender_of(producer)->selection);
	return NULL;
}

struct error *sender_stop(struct producer *producer)
{
	selection_stop(&sender_of(producer)->selection);
	/* A hit that is counted must have reached its ring before the last drain. */
	loader_quiesce();
	return NULL;
}

static void count(struct producer *producer)
{
	const struct sender *sender = sender_of(producer);

	for (size_t slot = 0; slot < sender->event_count; slot++) {
		struct event_counts *counts = &sender_row(sender, slot)->counts;

		counts->count = counts->lost = 0;
		for (size_t cpu = 0; cpu < sender->cpu_count; cpu++) {
			const struct send_cell *cell = sender_cell(sender, cpu, slot);

			counts->count += __atomic_load_n(&cell->hits, __ATOMIC_RELAXED);
			counts->lost += __atomic_load_n(&cell->lost, __ATOMIC_RELAXED);
		}
	}
}

void sender_init(struct sender *sender)
{
	sender->producer = (struct producer){
		.uses_bpf = true, .start = sender_start, .count = count, .stop = sender_stop
	};
}

static struct error *configure(struct sender *sender)
{
	struct send_config *config = sender->config;

	config->event_count = sender->event_count;
	for (size_t slot = 0; slot < sender->event_count; slot++) {
		const struct producer_event *event = &sender->events[slot];
		struct event *row = sender_row(sender, slot);

		config->any_filter |= event->filtered;
		config->any_stacks |= event->stacks != STACKS_NONE;
		config->any_unwind |= event->stacks == STACKS_UNWIND;
		row->columns |= COLUMNS_BASIC | (event->columns & SENDER_COLUMNS);
		row->stacks = event->stacks != STACKS_NONE;
		row->frequency = !event->period && event->frequency;
		row->rate = event->period ?: event->frequency ?: 1;
	}
	if (bpf_map__set_max_entries(sender->cell_map, sender->cpu_count * sender->event_count) ||
	    bpf_map__set_max_entries(sender->filters, sender->event_count) ||
	    bpf_map__reuse_fd(sender->outputs, sender->host->output_map))
		return error_errno("cannot set up the BPF maps");
	return selection_prepare(&sender->selection, sender->host->target);
}

static void fill_cells(const struct sender *sender, size_t slot)
{
	const struct producer_event *event = &sender->events[slot];
	const struct event *row = sender_row(sender, slot);

	for (size_t cpu = 0; cpu < sender->cpu_count; cpu++) {
		*sender_cell(sender, cpu, slot) = (struct send_cell){
			.event = event->index,
			.slot = slot,
			.stacks = event->stacks != STACKS_NONE,
			.unwind = event->stacks == STACKS_UNWIND,
			.period = row->frequency ? 0 : row->rate,
			.interval_ns = row->frequency ? NS_PER_SEC / row->rate : 0,
		};
	}
}

static struct error *load_filter(const struct sender *sender, u32 slot,
				 const struct bpf_program *caller)
{
	struct wire_filter request = {
		.event = sender->events[slot].index,
		.type = bpf_program__type(caller),
		.attach_type = bpf_program__expected_attach_type(caller),
		.prog_flags = bpf_program__flags(caller),
		.sample_map_fd = bpf_map__fd(sender->buffers),
	};
	int program = -1;

	TRY(sender->host->load_filter(sender->host, &request, &program));
	if (program >= 0 && bpf_map_update_elem(bpf_map__fd(sender->filters), &slot, &program, 0))
		return error_errno("cannot give %s its filter", sender_row(sender, slot)->name);
	return NULL;
}

struct error *sender_load(struct sender *sender, struct producer_host *host,
			  const struct producer_event *events, size_t count,
			  const struct bpf_program *caller)
{
	sender->host = host;
	sender->events = events;
	sender->event_count = count;
	sender->cpu_count = cpus_possible();
	TRY(configure(sender));
	TRY(loader_load(sender->skeleton, sender_row(sender, 0)->name));
	TRY(mapped_array_open(&sender->cells, sender->cell_map));
	for (size_t slot = 0; slot < count; slot++) {
		fill_cells(sender, slot);
		if (events[slot].filtered)
			TRY(load_filter(sender, slot, caller));
	}
	return NULL;
}

void sender_release(struct sender *sender)
{
	links_release(&sender->links);
	selection_release(&sender->selection);
	mapped_array_release(&sender->cells);
}
