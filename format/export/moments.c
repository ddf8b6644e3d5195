#include "format/export/moments.h"

enum {
	FIRST_LIMIT = 1 << 18,
	RECENT_SLOTS = 1 << 14,
};

u32 moments_shift_for(const struct moments *moments, u32 slices)
{
	u64 slice_ns = (moments->last_ns - moments->first_ns) / slices;

	return slice_ns ? 64 - __builtin_clzll(slice_ns) : 0;
}

static bool can_merge(const struct moment *a, const struct moment *b, u32 shift)
{
	return a->path == b->path && a->thread == b->thread && a->event == b->event &&
	       a->end_ns >> shift == b->end_ns >> shift &&
	       (a->end_ns - a->length_ns) >> shift == (b->end_ns - b->length_ns) >> shift &&
	       a->samples <= UINT32_MAX - b->samples;
}

/*
 * Merges the moments from `from` up to `to` into those from `base` on, and returns their new end.
 * As they are in time order, a small cache of recent ones finds nearly every match.
 */
static size_t merge_range(struct moments *moments, size_t from, size_t to, size_t base)
{
	AUTO_FREE size_t *recent = xcalloc(RECENT_SLOTS, sizeof(*recent));
	struct moment *all = moments->all.items;
	size_t kept = base;

	for (struct moment *next = all + from; next < all + to; next++) {
		u64 hash = hash_pair((u64)next->path << 32 | next->thread, next->event);
		size_t *slot = &recent[hash % RECENT_SLOTS];

		if (*slot && can_merge(&all[*slot - 1], next, moments->shift)) {
			all[*slot - 1].weight += next->weight;
			all[*slot - 1].samples += next->samples;
		} else {
			all[kept++] = *next;
			*slot = kept;
		}
	}
	return kept;
}

static void merge(struct moments *moments)
{
	size_t named = moments->named;

	moments->shift = MAX(1U, moments_shift_for(moments, moments->slices));
	moments->named = merge_range(moments, 0, named, 0);
	moments->all.count = merge_range(moments, named, moments->all.count, moments->named);
	moments->limit = MAX(moments->limit, 2 * moments->all.count);
}

static u32 intern_thread(struct moments *moments, const struct tables *tables, u32 id)
{
	const struct thread *thread = &tables->threads.items[id];
	struct moment_thread key = {
		.pid = thread->pid,
		.tid = thread->tid,
		.comm = strings_intern(&moments->comms, tables_string(tables, thread->comm)),
	};
	u32 *known = moment_thread_map_slot(&moments->thread_ids, key);

	if (!*known)
		*known = vec_push(&moments->threads, key) + 1;
	return *known;
}

static struct error *take_batch(struct sink *sink, struct batch *batch)
{
	struct moments *moments = container_of(sink, struct moments, sink);
	u64 *const *columns = batch->columns;

	vec_extend(&moments->segment_threads, batch->tables->threads.count);
	for (size_t i = 0; i < batch->count; i++) {
		u32 *thread = &moments->segment_threads.items[columns[COL_THREAD][i]];
		struct moment moment = {
			.end_ns = columns[COL_TIME][i],
			.weight = columns[COL_PERIOD][i],
			.samples = 1,
			.path = columns[COL_STACK][i],
			.event = columns[COL_EVENT][i],
			.cpu = columns[COL_CPU][i],
		};

		if (!*thread)
			*thread = intern_thread(moments, batch->tables, columns[COL_THREAD][i]);
		moment.thread = *thread - 1;
		if (event_state(&batch->recording->events.items[moment.event]) != STATE_RUNNING)
			moment.length_ns = MIN(moment.weight, moment.end_ns);
		moments->first_ns = MIN(moments->first_ns, moment.end_ns - moment.length_ns);
		moments->last_ns = MAX(moments->last_ns, moment.end_ns);
		vec_push(&moments->all, moment);
	}
	if (moments->slices && moments->all.count > moments->limit)
		merge(moments);
	return NULL;
}

static struct error *end_segment(struct sink *sink, struct tables *tables)
{
	struct moments *moments = container_of(sink, struct moments, sink);

	for (; moments->named < moments->all.count; moments->named++) {
		struct moment *moment = &moments->all.items[moments->named];

		moment->path = view_path(moments->view, tables, moment->path);
	}
	moments->segment_threads.count = 0;
	return NULL;
}

void moments_init(struct moments *moments, struct view *view, u32 slices)
{
	*moments = (struct moments){
		.sink = { .columns = COLUMNS_BASIC,
			  .batch = take_batch,
			  .end_segment = end_segment },
		.view = view,
		.slices = slices,
		.first_ns = UINT64_MAX,
		.limit = FIRST_LIMIT,
	};
}

void moments_finish(struct moments *moments)
{
	moments->first_ns = MIN(moments->first_ns, moments->last_ns);
	if (moments->shift)
		merge(moments);
}

void moments_release(struct moments *moments)
{
	vec_release(&moments->all);
	vec_release(&moments->threads);
	vec_release(&moments->segment_threads);
	moment_thread_map_release(&moments->thread_ids);
	strings_release(&moments->comms);
}

struct moment_index moments_by_thread(const struct moments *moments)
{
	struct moment_index index = {
		.order = xcalloc(moments->all.count + 1, sizeof(u32)),
		.starts = xcalloc(moments->threads.count + 1, sizeof(u32)),
	};

	vec_for_each(moment, &moments->all)
		index.starts[moment->thread]++;
	for (size_t thread = 0; thread < moments->threads.count; thread++)
		index.starts[thread + 1] += index.starts[thread];
	for (size_t i = moments->all.count; i--;)
		index.order[--index.starts[moments->all.items[i].thread]] = i;
	return index;
}

void moment_index_release(struct moment_index *index)
{
	free(index->order);
	free(index->starts);
}
