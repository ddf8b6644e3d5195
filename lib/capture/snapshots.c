#include "lib/capture/snapshots.h"

#include "lib/base/map.h"
#include "lib/capture/snapshot_wire.h"

/* The most time that can pass between a perf sample's timestamp and its snapshot's. */
#define MAX_SKEW_NS (200 * NS_PER_MS)

struct snapshot {
	struct snapshot *next; /* in its queue, by time */
	u64 time_ns;
	u32 flags;
	u64 regs[UNWIND_REGS_COUNT];
	VEC(struct stack_piece) pieces; /* their `data` is set when the snapshot is taken */
	VEC(u8) bytes;
};

struct queue {
	struct snapshot *first, *last;
};

DEFINE_MAP(queue_map, u32, struct queue, hash_u64, map_equal)

struct snapshots {
	struct queue_map by_cpu, by_thread;
	struct snapshot *taken;
	/* Kernels stamp a sample before its BPF program runs (positive), or after (negative). */
	s64 stamped_first;
};

static void snapshot_free(struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	vec_release(&snapshot->pieces);
	vec_release(&snapshot->bytes);
	free(snapshot);
}

static struct snapshot *queue_pop(struct queue *queue)
{
	struct snapshot *first = queue->first;

	queue->first = first->next;
	if (!queue->first)
		queue->last = NULL;
	return first;
}

static void queue_drop_until(struct queue *queue, u64 time_ns)
{
	while (queue->first && queue->first->time_ns <= time_ns)
		snapshot_free(queue_pop(queue));
}

/* Of the snapshots up to this time, keeps only the latest, and returns it. */
static struct snapshot *queue_keep_latest(struct queue *queue, u64 time_ns)
{
	while (queue->first && queue->first->next && queue->first->next->time_ns <= time_ns)
		snapshot_free(queue_pop(queue));
	return queue->first && queue->first->time_ns <= time_ns ? queue->first : NULL;
}

/* The snapshot with this time, added if it is new. A thread's may come from several rings. */
static struct snapshot *queue_slot(struct queue *queue, u64 time_ns)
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

	struct snapshot *snapshot = NEW(struct snapshot);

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

void snapshots_add(struct snapshots *snapshots, const struct wire_head *record)
{
	const struct wire_stack *part = (const struct wire_stack *)record;
	u64 size = sizeof(record->size) + record->size;

	if (size < sizeof(*part) || part->size > size - sizeof(*part))
		return;

	struct queue_map *queues =
		part->flags & WIRE_STACK_BY_CPU ? &snapshots->by_cpu : &snapshots->by_thread;
	struct snapshot *snapshot =
		queue_slot(queue_map_slot(queues, part->owner), record->time_ns);
	struct stack_piece *last = snapshot->pieces.count ? &vec_last(&snapshot->pieces) : NULL;

	snapshot->flags = part->flags;
	memcpy(snapshot->regs, part->regs, sizeof(snapshot->regs));
	if (!part->size)
		return;
	if (last && last->addr + last->size == part->addr)
		last->size += part->size;
	else
		vec_push(&snapshot->pieces, (struct stack_piece){ part->addr, part->size, NULL });
	vec_reserve(&snapshot->bytes, part->size);
	memcpy(snapshot->bytes.items + snapshot->bytes.count, part + 1, part->size);
	snapshot->bytes.count += part->size;
}

static void take_first(struct snapshots *snapshots, struct queue *queue, struct user_stack *stack)
{
	struct snapshot *snapshot = queue_pop(queue);
	const u8 *data = snapshot->bytes.items;

	snapshot_free(snapshots->taken);
	snapshots->taken = snapshot;
	vec_for_each(piece, &snapshot->pieces) {
		piece->data = data;
		data += piece->size;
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
 * neighbours, the samples that fitted only one have shown which side it is on.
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
		queue_keep_latest(queue, time_ns - (snapshots->stamped_first > 0));
	struct snapshot *after = before ? before->next : queue->first;
	bool use_before = matches(before, &sample->user);
	bool use_after = matches(after, &sample->user);

	if (!use_before && !use_after)
		return false;
	if (use_before != use_after)
		snapshots->stamped_first += use_after ? 1 : -1;
	else if (snapshots->stamped_first)
		use_after = snapshots->stamped_first > 0;
	else
		use_after = after->time_ns - time_ns < time_ns - before->time_ns;
	if (use_after && before)
		snapshot_free(queue_pop(queue));
	take_first(snapshots, queue, stack);
	return true;
}

bool snapshots_take_wire(struct snapshots *snapshots, s32 tid, u64 time_ns,
			 struct user_stack *stack)
{
	struct queue *queue = queue_map_find(&snapshots->by_thread, tid);

	if (!queue || !queue_keep_latest(queue, time_ns))
		return false;
	take_first(snapshots, queue, stack);
	return true;
}

static void queues_drop_until(struct queue_map *queues, u64 time_ns)
{
	struct queue_map kept = { 0 };

	map_for_each(entry, queues) {
		queue_drop_until(&entry->value, time_ns);
		if (entry->value.first)
			*queue_map_slot(&kept, entry->key) = entry->value;
	}
	queue_map_release(queues);
	*queues = kept;
}

void snapshots_expire(struct snapshots *snapshots, u64 time_ns)
{
	if (time_ns <= MAX_SKEW_NS)
		return;
	queues_drop_until(&snapshots->by_cpu, time_ns - MAX_SKEW_NS);
	queues_drop_until(&snapshots->by_thread, time_ns - MAX_SKEW_NS);
}

void snapshots_free(struct snapshots *snapshots)
{
	if (!snapshots)
		return;
	queues_drop_until(&snapshots->by_cpu, UINT64_MAX);
	queues_drop_until(&snapshots->by_thread, UINT64_MAX);
	snapshot_free(snapshots->taken);
	free(snapshots);
}
