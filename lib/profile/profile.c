#include "lib/profile/profile.h"

#include "lib/profile/selection.h"

DEFINE_MAP(context_map, struct context, u32, map_hash_struct, map_equal_structs)
DEFINE_MAP(cost_map, u64, struct cost, hash_u64, map_equal)

/* A context in the segment's ids, as the sample loop finds it. */
struct raw_context {
	u32 event;
	u32 task; /* threads that the profile does not tell apart share one */
	u64 values[CONTEXT_VALUES];
};

DEFINE_MAP(raw_context_map, struct raw_context, u32, map_hash_struct, map_equal_structs)

/* The context that has a thread's comm, pid and tid, or this for a thread that is not wanted. */
#define TASK_HIDDEN UINT32_MAX

/* Samples whose tallies are on their way into the cache. */
enum { LOOK_AHEAD = 24 };

/* Most stacks occur in one context, which is counted in place. The others go to a hash table. */
struct tally {
	u32 context; /* raw */
	u32 samples;
	u64 weight;
};

/* The context in which a thread was last seen. */
struct thread_state {
	u32 task, event, context;
};

struct profile_state {
	struct context_map contexts;
	struct u32_map rows; /* by context and path: the index, plus 1 */
	u32_vec recent_rows; /* by path: the index, plus 1, of its first row */
	VEC(struct cost) hidden; /* by event */
	struct arena names;
	VEC(u64) payload_names; /* by sample of the batch */
	struct buf scratch;

	/* These are of the segment. */
	VEC(struct thread_state) threads;
	VEC(struct raw_context) raw_contexts;
	struct raw_context_map raw_ids;
	VEC(struct tally) tallies; /* by node */
	struct cost_map overflow; /* by raw context and node */
};

static u32 add_context(struct profile *profile, struct context context)
{
	u32 *id = context_map_slot(&profile->state->contexts, context);

	if (!*id)
		*id = vec_push(&profile->contexts, context) + 1;
	return *id - 1;
}

static u32 task_of(struct profile *profile, const struct tables *tables,
		   const struct thread *thread)
{
	const struct profile_options *options = &profile->options;
	const char *comm = options->comm ? tables_string(tables, thread->comm) : "";

	if (profile->selection && !selection_wants_thread(profile->selection, tables, thread))
		return TASK_HIDDEN;
	return add_context(profile, (struct context){
					    .comm = strings_intern(&profile->view->strings, comm),
					    .pid = options->pid ? thread->pid : 0,
					    .tid = options->tid ? thread->tid : 0,
				    });
}

/* The columns of a batch that tell contexts apart. */
struct value_columns {
	size_t count;
	const u64 *values[CONTEXT_VALUES];
	u64 steps[CONTEXT_VALUES]; /* that each is rounded down to */
};

static const u64 *name_payloads(struct profile *profile, const struct batch *batch)
{
	struct profile_state *state = profile->state;
	struct payload_namer *namer = profile->options.payloads;

	vec_extend(&state->payload_names, batch->count);
	for (size_t i = 0; i < batch->count; i++) {
		state->scratch.size = 0;
		namer->name(namer, &state->scratch, batch, i);
		state->payload_names.items[i] =
			strings_intern(&profile->view->strings, buf_cstr(&state->scratch));
	}
	return state->payload_names.items;
}

static struct value_columns value_columns(struct profile *profile, const struct batch *batch)
{
	struct value_columns columns = { 0 };

	for (u64 left = profile->options.columns; left; left &= left - 1, columns.count++) {
		int column = __builtin_ctzll(left);

		columns.values[columns.count] = column == COL_PAYLOAD ?
							name_payloads(profile, batch) :
							batch->columns[column];
		columns.steps[columns.count] =
			column == COL_TIME ? profile->options.time_step_ns ?: 1 : 1;
	}
	return columns;
}

static bool has_values(const struct value_columns *columns, size_t sample,
		       const struct raw_context *raw)
{
	for (size_t i = 0; i < columns->count; i++) {
		if (columns->values[i][sample] - raw->values[i] >= columns->steps[i])
			return false;
	}
	return true;
}

static u32 find_raw_context(struct profile *profile, const struct batch *batch,
			    const struct value_columns *columns, size_t sample)
{
	struct profile_state *state = profile->state;
	u32 thread_id = batch->columns[COL_THREAD][sample];
	struct thread_state *thread = &state->threads.items[thread_id];

	if (!thread->context)
		thread->task =
			task_of(profile, batch->tables, &batch->tables->threads.items[thread_id]);
	thread->event = batch->columns[COL_EVENT][sample];

	struct raw_context raw = { .event = thread->event, .task = thread->task };

	for (size_t i = 0; i < columns->count; i++)
		raw.values[i] = columns->values[i][sample] / columns->steps[i] * columns->steps[i];

	u32 *id = raw_context_map_slot(&state->raw_ids, raw);

	if (!*id)
		*id = vec_push(&state->raw_contexts, raw);
	return thread->context = *id;
}

/* Moves what a tally holds to the hash table, and gives it to another context. */
static void hand_over(struct profile_state *state, u32 stack, u32 context)
{
	struct tally *tally = &state->tallies.items[stack];

	if (tally->samples)
		cost_add(cost_map_slot(&state->overflow, (u64)tally->context << 32 | stack),
			 (struct cost){ tally->samples, tally->weight });
	*tally = (struct tally){ .context = context };
}

static struct error *profile_batch(struct sink *sink, struct batch *batch)
{
	struct profile *profile = container_of(sink, struct profile, sink);
	struct profile_state *state = profile->state;
	const u64 *events = batch->columns[COL_EVENT], *threads = batch->columns[COL_THREAD];
	const u64 *stacks = batch->columns[COL_STACK], *periods = batch->columns[COL_PERIOD];
	const struct value_columns columns = value_columns(profile, batch);

	vec_extend(&state->threads, batch->tables->threads.count);
	vec_extend(&state->tallies, batch->tables->nodes.count);
	vec_extend(&state->raw_contexts, 1);

	const struct thread_state *thread_states = state->threads.items;
	struct tally *tallies = state->tallies.items;

	for (size_t i = 0, count = batch->count; i < count; i++) {
		const struct thread_state *thread = &thread_states[threads[i]];
		struct tally *tally = &tallies[stacks[i]];
		u32 context = thread->context;

		if (i + LOOK_AHEAD < count)
			__builtin_prefetch(&tallies[stacks[i + LOOK_AHEAD]], 1);
		if (unlikely(!context || thread->event != events[i]) ||
		    (columns.count &&
		     !has_values(&columns, i, &state->raw_contexts.items[context])))
			context = find_raw_context(profile, batch, &columns, i);
		if (unlikely(tally->context != context || tally->samples == UINT32_MAX))
			hand_over(state, stacks[i], context);
		tally->samples++;
		tally->weight += periods[i];
	}
	return NULL;
}

static u32 name_context(struct profile *profile, struct tables *tables,
			const struct raw_context *raw)
{
	if (raw->task == TASK_HIDDEN)
		return TASK_HIDDEN;

	struct context context = profile->contexts.items[raw->task];
	size_t i = 0;

	context.event = raw->event;
	for (u64 left = profile->options.columns; left; left &= left - 1, i++) {
		u64 value = raw->values[i];

		if (__builtin_ctzll(left) == COL_DATA)
			value = view_frame_function(profile->view, tables, value);
		else if (__builtin_ctzll(left) == COL_CGROUP)
			value = strings_intern(&profile->view->strings,
					       tables_string(tables, value));
		context.values[i] = value;
	}
	return add_context(profile, context);
}

static void add_row(struct profile *profile, struct profile_row row)
{
	struct profile_state *state = profile->state;

	vec_extend(&state->recent_rows, profile->view->calls.count);

	u32 *place = &state->recent_rows.items[row.path];

	if (*place && profile->rows.items[*place - 1].context != row.context)
		place = u32_map_slot(&state->rows, (u64)row.context << 32 | row.path);
	if (*place)
		cost_add(&profile->rows.items[*place - 1].cost, row.cost);
	else
		*place = vec_push(&profile->rows, row) + 1;
}

static void add_stack(struct profile *profile, struct tables *tables, const u32 *contexts, u32 raw,
		      u32 stack, struct cost cost)
{
	struct profile_state *state = profile->state;
	u32 event = state->raw_contexts.items[raw].event;
	u32 path = view_path(profile->view, tables, stack);

	if (path == PATH_EXCLUDED)
		return;
	if (path == PATH_HIDDEN || contexts[raw] == TASK_HIDDEN) {
		vec_extend(&state->hidden, event + 1);
		cost_add(&state->hidden.items[event], cost);
		return;
	}
	/* A runtime's own events come from no instruction, unless it gave a stack. */
	if (profile->recording->events.items[event].kind != EVENT_CLR ||
	    tables_frame_object(tables, tables_ip_frame(tables, stack))->kind != OBJECT_UNKNOWN)
		trust_add(&profile->trust, profile->view, tables, stack, cost.samples);
	add_row(profile, (struct profile_row){ contexts[raw], path, cost });
}

static void forget_segment(struct profile_state *state)
{
	vec_release(&state->threads);
	vec_release(&state->raw_contexts);
	raw_context_map_release(&state->raw_ids);
	vec_release(&state->tallies);
	cost_map_release(&state->overflow);
}

static struct error *profile_end_segment(struct sink *sink, struct tables *tables)
{
	struct profile *profile = container_of(sink, struct profile, sink);
	struct profile_state *state = profile->state;
	AUTO_FREE u32 *contexts = xcalloc(state->raw_contexts.count + 1, sizeof(*contexts));

	for (size_t raw = 1; raw < state->raw_contexts.count; raw++)
		contexts[raw] = name_context(profile, tables, &state->raw_contexts.items[raw]);
	for (size_t stack = 0; stack < state->tallies.count; stack++) {
		const struct tally *tally = &state->tallies.items[stack];

		if (tally->samples)
			add_stack(profile, tables, contexts, tally->context, stack,
				  (struct cost){ tally->samples, tally->weight });
	}
	map_for_each(entry, &state->overflow)
		add_stack(profile, tables, contexts, entry->key >> 32, (u32)entry->key,
			  entry->value);
	trust_end_segment(&profile->trust);
	forget_segment(state);
	return NULL;
}

static struct error *profile_begin(struct sink *sink, struct recording *recording)
{
	container_of(sink, struct profile, sink)->recording = recording;
	return NULL;
}

struct profile *profile_new(struct view *view, const struct profile_options *options)
{
	struct profile *profile = NEW(struct profile);

	profile->sink = (struct sink){
		.columns = BIT(COL_EVENT) | BIT(COL_THREAD) | BIT(COL_PERIOD) | BIT(COL_STACK) |
			   options->columns,
		.begin = profile_begin,
		.batch = profile_batch,
		.end_segment = profile_end_segment,
	};
	profile->options = *options;
	profile->view = view;
	profile->state = NEW(struct profile_state);
	return profile;
}

static void forget_row_places(struct profile_state *state)
{
	u32_map_release(&state->rows);
	vec_release(&state->recent_rows);
}

void profile_free(struct profile *profile)
{
	struct profile_state *state = profile->state;

	forget_segment(state);
	forget_row_places(state);
	context_map_release(&state->contexts);
	vec_release(&state->hidden);
	arena_release(&state->names);
	vec_release(&state->payload_names);
	buf_release(&state->scratch);
	free(state);
	vec_release(&profile->contexts);
	vec_release(&profile->rows);
	vec_release(&profile->metrics);
	vec_release(&profile->event_metrics);
	trust_release(&profile->trust);
	free(profile);
}

u32 metric_leader(const struct recording *recording, u32 event)
{
	/* Only the first event of each kind counts, or time would be counted twice. */
	u32 firsts[EVENT_KINDS], leader = event;

	if (!event_measures_time(&recording->events.items[event]))
		return event;
	memset(firsts, 0xff, sizeof(firsts));
	for (u32 i = recording->events.count; i--;) {
		if (event_measures_time(&recording->events.items[i]))
			firsts[recording->events.items[leader = i].kind] = i;
	}
	if (firsts[EVENT_OFF_CPU] == UINT32_MAX ||
	    firsts[recording->events.items[event].kind] != event)
		return event;
	return leader;
}

static void add_to_metric(struct profile *profile, u32 index)
{
	const struct event *event = &profile->recording->events.items[index];
	u32 leader = metric_leader(profile->recording, index);
	struct metric first = { .leader = index, .name = "", .time = event_measures_time(event) };
	u32 place = leader == index ? vec_push(&profile->metrics, first) :
				      profile->event_metrics.items[leader];
	struct metric *metric = &profile->metrics.items[place];

	vec_push(&profile->event_metrics, place);
	if (profile->selection && !selection_wants_event(profile->selection, event))
		return;

	AUTO_FREE char *name =
		xasprintf("%s%s%s", metric->name, metric->selected ? "+" : "", event->name);

	metric->name = arena_strdup(&profile->state->names, name);
	metric->selected = true;
	metric->stacks |= event->stacks;
	if (index < profile->state->hidden.count)
		cost_add(&metric->hidden, profile->state->hidden.items[index]);
}

void profile_redirect(struct profile *profile, const u32_vec *targets)
{
	size_t count = profile->rows.count;

	profile->rows.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct profile_row row = profile->rows.items[i];

		row.path = targets->items[row.path];
		add_row(profile, row);
	}
	forget_row_places(profile->state);
}

void profile_finish(struct profile *profile)
{
	forget_row_places(profile->state);
	for (u32 event = 0; profile->recording && event < profile->recording->events.count; event++)
		add_to_metric(profile, event);
	vec_for_each(row, &profile->rows)
		cost_add(&profile->metrics.items[profile_row_metric(profile, row)].total,
			 row->cost);
}
