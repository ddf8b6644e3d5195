#include "lib/capture/order.h"

static bool precedes(const struct ordered *entry, u64 arrival, const struct order_run *other)
{
	return entry->time_ns < other->at->time_ns ||
	       (entry->time_ns == other->at->time_ns && arrival < other->arrival);
}

static bool run_precedes(const struct order_run *run, const struct order_run *other)
{
	return precedes(run->at, run->arrival, other);
}

static void push_run(struct order *order, struct order_run run)
{
	size_t at = vec_push(&order->heap, run);
	struct order_run *heap = order->heap.items;

	for (; at && run_precedes(&run, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = run;
}

/* The earlier child of a place in the heap, or 0. */
static size_t first_child(const struct order *order, size_t at)
{
	size_t left = 2 * at + 1;

	if (left + 1 >= order->heap.count)
		return left < order->heap.count ? left : 0;
	return left + run_precedes(&order->heap.items[left + 1], &order->heap.items[left]);
}

static void replace_top(struct order *order, struct order_run run)
{
	struct order_run *heap = order->heap.items;
	size_t at = 0;

	for (size_t child; (child = first_child(order, at)) && run_precedes(&heap[child], &run);) {
		heap[at] = heap[child];
		at = child;
	}
	heap[at] = run;
}

static void drop_run(struct order_block *block)
{
	if (--block->runs_left)
		return;
	if (block->release)
		block->release(block->owner);
	vec_release(&block->entries);
	free(block);
}

void order_add(struct order *order, const struct order_block *given)
{
	struct order_block *block = xmemdup(given, sizeof(*given));
	const struct ordered *entries = block->entries.items;

	block->runs_left = 1;
	for (size_t start = 0, end = 1; start < block->entries.count; end++) {
		if (end < block->entries.count && entries[end].time_ns >= entries[end - 1].time_ns)
			continue;
		block->runs_left++;
		push_run(order, (struct order_run){ entries + start, entries + end, block,
						    order->arrivals++ });
		start = end;
	}
	drop_run(block);
}

bool order_peek(const struct order *order, u64 limit_ns, struct order_run *stretch)
{
	if (!order->heap.count || order->heap.items[0].at->time_ns > limit_ns)
		return false;

	const struct order_run *top = &order->heap.items[0];
	size_t rival = first_child(order, 0);
	const struct ordered *end = top->at + 1;

	while (end < top->end && end->time_ns <= limit_ns &&
	       (!rival || precedes(end, top->arrival, &order->heap.items[rival])))
		end++;
	*stretch = *top;
	stretch->end = end;
	return true;
}

void order_pop(struct order *order, const struct order_run *stretch)
{
	struct order_run run = order->heap.items[0];

	run.at = stretch->end;
	if (run.at == run.end) {
		vec_push(&order->finished, run.block);
		run = order->heap.items[--order->heap.count];
	}
	if (order->heap.count)
		replace_top(order, run);
}

void order_reclaim(struct order *order)
{
	while (order->finished.count)
		drop_run(order->finished.items[--order->finished.count]);
}

void order_release(struct order *order)
{
	order_reclaim(order);
	vec_release(&order->finished);
	vec_for_each(run, &order->heap)
		drop_run(run->block);
	vec_release(&order->heap);
}
