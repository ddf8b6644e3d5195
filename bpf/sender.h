/*
 * The loader's side of send.bpf.h: what every producer with a BPF object has in common.
 *
 *	prepare():  loader_init, (open), SENDER_BIND, (complete the events' rows), sender_load
 *	attach():   selection_attach, (attach the programs)
 *
 * An event's slot is its place in the array that sender_load() gets.
 */
#pragma once

#include "bpf/selection.h"
#include "bpf/send_abi.h"
#include "lib/capture/producer.h"
#include "lib/model/batch.h"

/* The columns that send_begin() can fill besides COLUMNS_BASIC. */
#define SENDER_COLUMNS (BIT(COL_UID) | BIT(COL_GID) | BIT(COL_CGROUP))

struct sender {
	/* Its start(), count() and stop() are set. Begin the producer's state with the sender. */
	struct producer producer;
	struct selection selection;
	struct links links; /* for the producer's own programs */
	struct bpf_object_skeleton *skeleton;
	struct send_config *config;
	struct bpf_map *buffers, *cell_map, *filters, *outputs;
	struct producer_host *host;
	const struct producer_event *events;
	size_t event_count, cpu_count;
	struct mapped_array cells;
};

/* Points the sender at an open skeleton whose source includes send.bpf.h. */
#define SENDER_BIND(sender, bpf)                                \
	({                                                      \
		(sender)->selection = SELECTION_OF(bpf);        \
		(sender)->skeleton = (bpf)->skeleton;           \
		(sender)->config = &(bpf)->rodata->send_config; \
		(sender)->buffers = (bpf)->maps.send_buffers;   \
		(sender)->cell_map = (bpf)->maps.send_cells;    \
		(sender)->filters = (bpf)->maps.send_filters;   \
		(sender)->outputs = (bpf)->maps.send_outputs;   \
	})

/* Sets `uses_bpf`, start(), count() and stop() in a zeroed sender. */
void sender_init(struct sender *sender);
/* For a producer that has more to do in start() or stop(). */
struct error *sender_start(struct producer *producer) MUST_USE;
struct error *sender_stop(struct producer *producer) MUST_USE;
/*
 * Sets the rate, the stacks and the common columns in the events' rows, and loads the object and
 * the filters. `caller` is a program that calls send_finish().
 */
struct error *sender_load(struct sender *sender, struct producer_host *host,
			  const struct producer_event *events, size_t count,
			  const struct bpf_program *caller) MUST_USE;
/* Detaches the programs. The skeleton is the producer's to destroy, afterwards. */
void sender_release(struct sender *sender);

static inline struct send_cell *sender_cell(const struct sender *sender, size_t cpu, size_t slot)
{
	return (struct send_cell *)sender->cells.items + cpu * sender->event_count + slot;
}

/* The event's row in the recording, until one is added. */
static inline struct event *sender_row(const struct sender *sender, size_t slot)
{
	return &sender->host->recording->events.items[sender->events[slot].index];
}
