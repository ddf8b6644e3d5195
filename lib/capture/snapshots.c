#include "lib/capture/snapshots.h"

#include "lib/base/map.h"
#include "lib/capture/snapshot_wire.h"

/* The most time that can pass between a perf sample's timestamp and its snapshot's. */
#define MAX_SKEW_NS (200 * NS_PER_MS)

/* Named pages can be many, so they are kept no longer than their samples are likely to need. */
#define PAGE_KEPT_NS (3ULL * WIRE_STACK_PAGE_LIFE_NS)

/* The data of one record, or of several that adjoin. */
struct part {
	u64 addr, size;
	bool hashes;
};

struct snapshot {
	struct snapshot *next; /* in its queue, by time */
	u64 time_ns;
	u32 flags;
	u64 regs[UNWIND_REGS_COUNT];
	VEC(struct part) parts;
	struct buf data;
	VEC(struct stack_piece) pieces; /* once it is taken */
};

struct page {
	u64 time_ns;
	u8 *bytes;
};

struct queue {
	struct snapshot *first, *last;
};

DEFINE_MAP(page_map, u64, struct page, hash_u64, map_equal)
DEFINE_MAP(queue_map, u32, struct queue, hash_u64, map_equal)

struct snapshots {
	struct queue_map by_cpu, by_thread;
	struct page_map pages; /* by hash */
	VEC(struct snapshot *) spares;
	VEC(u8 *) spare_pages;
	/* Kernels stamp a sample before its BPF program runs (positive), or after (negative). */
	s64 stamped_first;
};

static void recycle(struct snapshots *snapshots, struct snapshot *snapshot)
{
	vec_push(&snapshots->spares, snapshot);
}

static struct snapshot *snapshot_new(struct snapshots *snapshots)
{
	if (!snapshots->spares.count)
		return NEW(struct snapshot);

	struct snapshot *snapshot = snapshots->spares.items[--snapshots->spares.count];

	snapshot->parts.count = snapshot->data.size = 0;
	return snapshot;
}

static struct snapshot *queue_pop(struct queue *queue)
{
	struct snapshot *first = queue->first;

	queue->first = first->next;
	if (!queue->first)
		queue->last = NULL;
	return first;
}

static void queue_drop_until(struct snapshots *snapshots, struct queue *queue, u64 time_ns)
{
	while (queue->first && queue->first->time_ns <= time_ns)
		recycle(snapshots, queue_pop(queue));
}

/* Of the snapshots up to this time, keeps only the latest, and returns it. */
static struct snapshot *queue_keep_latest(struct snapshots *snapshots, struct queue *queue,
					  u64 time_ns)
{
	while (queue->first && queue->first->next && queue->first->next->time_ns <= time_ns)
		recycle(snapshots, queue_pop(queue));
	return queue->first && queue->first->time_ns <= time_ns ? queue->first : NULL;
}

/* The snapshot with this time, added if it is new. A thread's may come from several rings. */
static struct snapshot *queue_slot(struct snapshots *snapshots, struct queue *queue, u64 time_ns)
{
	struct snapshot **link = &queue->first;

	if (queue->last && queue->last->time_ns == time_ns)
		return queue->last;
	if (queue->last && queue->last->time_ns < time_ns)
		link = &queue->last->next;
	while (*link && (*link)->time_ns < time_ns)
		link = &(*link)->next;
	if (*link && (*link)->time_ns == time_ns)
		return *link;

	struct snapshot *snapshot = snapshot_new(snapshots);

	snapshot->time_ns = time_ns;
	snapshot->next = *link;
	if (!snapshot->next)
		queue->last = snapshot;
	return *link = snapshot;
}

struct snapshots *snapshots_new(void)
{
	return NEW(struct snapshots);
}

static void add_page(struct snapshots *snapshots, const struct wire_stack *record)
{
	if (record->size != WIRE_STACK_PAGE_SIZE)
		return;

	struct page *page = page_map_slot(&snapshots->pages, record->addr);

	page->time_ns = MAX(page->time_ns, record->head.time_ns);
	if (page->bytes)
		return;
	page->bytes = snapshots->spare_pages.count ?
			      snapshots->spare_pages.items[--snapshots->spare_pages.count] :
			      xmalloc(WIRE_STACK_PAGE_SIZE);
	memcpy(page->bytes, record + 1, WIRE_STACK_PAGE_SIZE);
}

void snapshots_add(struct snapshots *snapshots, const struct wire_head *record)
{
	const struct wire_stack *part = (const struct wire_stack *)record;
	u64 size = sizeof(record->size) + record->size;

	if (size < sizeof(*part) || part->size > size - sizeof(*part))
		return;
	if (part->flags & WIRE_STACK_PAGE) {
		add_page(snapshots, part);
		return;
	}

	struct queue_map *queues =
		part->flags & WIRE_STACK_BY_CPU ? &snapshots->by_cpu : &snapshots->by_thread;
	struct snapshot *snapshot =
		queue_slot(snapshots, queue_map_slot(queues, part->owner), record->time_ns);
	struct part *last = snapshot->parts.count ? &vec_last(&snapshot->parts) : NULL;
	bool hashes = part->flags & WIRE_STACK_HASHES;

	snapshot->flags = part->flags;
	memcpy(snapshot->regs, part->regs, sizeof(snapshot->regs));
	if (!part->size)
		return;
	if (last && !last->hashes && !hashes && last->addr + last->size == part->addr)
		last->size += part->size;
	else
		vec_push(&snapshot->parts, (struct part){ part->addr, part->size, hashes });
	buf_add(&snapshot->data, part + 1, part->size);
}

static void add_named_pages(struct snapshots *snapshots, struct snapshot *snapshot, u64 addr,
			    struct cursor hashes)
{
	for (; cursor_left(&hashes); addr += WIRE_STACK_PAGE_SIZE) {
		const struct page *page = page_map_find(&snapshots->pages, cursor_u64(&hashes));

		if (page)
			vec_push(&snapshot->pieces,
				 (struct stack_piece){ addr, WIRE_STACK_PAGE_SIZE, page->bytes });
	}
}

static void take_first(struct snapshots *snapshots, struct queue *queue, struct user_stack *stack)
{
	struct snapshot *snapshot = queue_pop(queue);
	const u8 *data = (const u8 *)snapshot->data.data;

	recycle(snapshots, snapshot);
	snapshot->pieces.count = 0;
	vec_for_each(part, &snapshot->parts) {
		if (part->hashes)
			add_named_pages(snapshots, snapshot, part->addr,
					cursor_over(data, part->size));
		else
			vec_push(&snapshot->pieces,
				 (struct stack_piece){ part->addr, part->size, data });
		data += part->size;
	}
	*stack = (struct user_stack){
		.abi = snapshot->flags & WIRE_STACK_32_BIT ? PERF_SAMPLE_REGS_ABI_32 :
							     PERF_SAMPLE_REGS_ABI_64,
		.regs_mask = UNWIND_REGS_MASK,
		.regs = snapshot->regs,
		.pieces = snapshot->pieces.items,
		.piece_count = snapshot->pieces.count,
		.in_kernel = stack->in_kernel,
		.gone = snapshot->flags & WIRE_STACK_GONE,
	};
}

static bool matches(const struct snapshot *snapshot, const struct user_stack *sampled)
{
	u64 sp, pc;

	return snapshot && user_stack_register(sampled, UNWIND_REG_SP, &sp) &&
	       user_stack_register(sampled, UNWIND_REG_PC, &pc) &&
	       snapshot->regs[UNWIND_REG_SP] == sp && snapshot->regs[UNWIND_REG_PC] == pc;
}

/*
 * A sample's own snapshot is next to it in time on its CPU. Where the registers fit both
 * neighbours, the samples that fitted only one have shown which side it is on. Until then it is
 * the earlier: had the kernel stamped first, an earlier sample would have taken that one.
 */
bool snapshots_take(struct snapshots *snapshots, const struct raw_sample *sample,
		    struct user_stack *stack)
{
	struct queue *queue = queue_map_find(&snapshots->by_cpu, sample->values[COL_CPU]);
	u64 time_ns = sample->values[COL_TIME];

	if (!queue)
		return false;

	/* On a coarse clock the two times can be equal. */
	struct snapshot *before =
		queue_keep_latest(snapshots, queue, time_ns - (snapshots->stamped_first > 0));
	struct snapshot *after = before ? before->next : queue->first;
	bool use_before = matches(before, &sample->user);
	bool use_after = matches(after, &sample->user);

	if (!use_before && !use_after)
		return false;
	if (use_before != use_after)
		snapshots->stamped_first += use_after ? 1 : -1;
	else
		use_after = snapshots->stamped_first > 0;
	if (use_after && before)
		recycle(snapshots, queue_pop(queue));
	take_first(snapshots, queue, stack);
	return true;
}

bool snapshots_take_wire(struct snapshots *snapshots, s32 tid, u64 time_ns,
			 struct user_stack *stack)
{
	struct queue *queue = queue_map_find(&snapshots->by_thread, tid);

	if (!queue || !queue_keep_latest(snapshots, queue, time_ns))
		return false;
	take_first(snapshots, queue, stack);
	return true;
}

static void queues_drop_until(struct snapshots *snapshots, struct queue_map *queues, u64 time_ns)
{
	struct queue_map kept = { 0 };

	map_for_each(entry, queues) {
		queue_drop_until(snapshots, &entry->value, time_ns);
		if (entry->value.first)
			*queue_map_slot(&kept, entry->key) = entry->value;
	}
	queue_map_release(queues);
	*queues = kept;
}

static void pages_drop_until(struct snapshots *snapshots, u64 time_ns)
{
	struct page_map *pages = &snapshots->pages;
	struct page_map kept = { 0 };

	map_for_each(entry, pages) {
		if (entry->value.time_ns > time_ns)
			*page_map_slot(&kept, entry->key) = entry->value;
		else
			vec_push(&snapshots->spare_pages, entry->value.bytes);
	}
	page_map_release(pages);
	*pages = kept;
}

void snapshots_expire(struct snapshots *snapshots, u64 time_ns)
{
	if (time_ns <= MAX_SKEW_NS)
		return;
	queues_drop_until(snapshots, &snapshots->by_cpu, time_ns - MAX_SKEW_NS);
	queues_drop_until(snapshots, &snapshots->by_thread, time_ns - MAX_SKEW_NS);
	pages_drop_until(snapshots, time_ns - PAGE_KEPT_NS);
}

void snapshots_free(struct snapshots *snapshots)
{
	if (!snapshots)
		return;
	queues_drop_until(snapshots, &snapshots->by_cpu, UINT64_MAX);
	queues_drop_until(snapshots, &snapshots->by_thread, UINT64_MAX);
	pages_drop_until(snapshots, UINT64_MAX);
	vec_for_each(spare, &snapshots->spares) {
		vec_release(&(*spare)->parts);
		vec_release(&(*spare)->pieces);
		buf_release(&(*spare)->data);
		free(*spare);
	}
	vec_for_each(page, &snapshots->spare_pages)
		free(*page);
	vec_release(&snapshots->spares);
	vec_release(&snapshots->spare_pages);
	free(snapshots);
}
