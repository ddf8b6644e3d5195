#include "cmd/record_producers.h"

#include <sys/epoll.h>

#include "bpf/faults.h"
#include "bpf/probe.h"
#include "bpf/waits.h"
#include "filter/probe.h"
#include "lib/clr/clr.h"

static const struct maker {
	u64 kinds;
	struct producer *(*make)(void);
	bool for_any_task; /* it is of use without events */
	u64 lag_ns;
} makers[] = {
	{ BIT(EVENT_MEM_FAULTS), faults_producer_new, false, 0 },
	{ BIT(EVENT_OFF_CPU) | BIT(EVENT_RUNQ), waits_producer_new, false, 0 },
	{ BIT(EVENT_PROBE), probe_producer_new, false, 0 },
	{ BIT(EVENT_CLR), clr_producer_new, true, 400 * NS_PER_MS },
};

static struct producers *producers_of(struct producer_host *host)
{
	return container_of(host, struct producers, host);
}

static struct error *load_filter(struct producer_host *host, const struct wire_filter *request,
				 int *program)
{
	struct record_plan *plan = producers_of(host)->plan;
	struct planned_event *event = plan->events.items;

	while (event->row != (int)request->event)
		event++;
	TRY(record_plan_load_filter(plan, event,
				    (struct filter_hook){ .type = request->type,
							  .attach_type = request->attach_type,
							  .prog_flags = request->prog_flags,
							  .sample_map_fd = request->sample_map_fd,
							  .arguments = request->arguments,
							  .next_fd = request->next_fd }));
	*program = filter_program_fd(event->program);
	return NULL;
}

static void push(struct producer_host *host, const struct wire_head *record)
{
	capture_push(producers_of(host)->capture, record);
}

static void set_environment(struct producer_host *host, const char *name, const char *value)
{
	if (producers_of(host)->workload)
		workload_setenv(producers_of(host)->workload, name, value);
}

static void watch(struct producer_host *host, int fd)
{
	struct producers *producers = producers_of(host);

	epoll_ctl(producers->epoll, EPOLL_CTL_ADD, fd,
		  &(struct epoll_event){ .events = EPOLLIN, .data.ptr = producers });
}

static void add_events(struct producers *producers, u64 kinds)
{
	vec_for_each(event, &producers->plan->events) {
		if (kinds & BIT(event->spec->event.kind))
			vec_push(&producers->events,
				 (struct producer_event){
					 .spec = event->spec,
					 .index = event->row,
					 .period = event->sampling.period,
					 .frequency = event->sampling.frequency,
					 .stacks = event->sampling.stacks,
					 .filtered = event->filter,
					 .filtered_by_payload =
						 event->spec->probe && event->filter &&
						 filter_tests_only_payload(event->filter,
									   &event->spec->event),
					 .columns = event->sampling.columns });
	}
}

static struct error *prepare_one(struct producers *producers, const struct maker *maker)
{
	size_t first = producers->events.count;

	add_events(producers, maker->kinds);

	const struct producer_event *events = producers->events.items + first;
	size_t count = producers->events.count - first;

	if (!count && !(maker->for_any_task && producers->host.target->scope == TARGET_TASKS))
		return NULL;

	struct producer *producer = maker->make();

	vec_push(&producers->all, producer);
	if (producer->uses_bpf)
		TRY(error_wrap(record_plan_need_outputs(producers->plan), "cannot record %s",
			       events[0].spec->event.name));
	for (size_t i = 0; i < count; i++) {
		size_t bytes = events[i].stacks == STACKS_UNWIND ? 8 * MIB : 4 * MIB;

		producers->wire_bytes = MAX(producers->wire_bytes, producer->uses_bpf ? bytes : 0);
		producers->lag_ns = MAX(producers->lag_ns, maker->lag_ns);
	}
	producers->host.output_map = producers->plan->output_map;
	return producer->prepare(producer, &producers->host, events, count);
}

struct error *producers_prepare(struct producers *producers)
{
	const struct record_options *options = producers->plan->options;

	producers->host = (struct producer_host){ .recording = producers->plan->recording,
						  .target = &options->targets.target,
						  .stack_size = options->stack_bytes,
						  .load_filter = load_filter,
						  .push = push,
						  .setenv = set_environment,
						  .watch = watch };
	/* Producers keep pointers to their events. */
	vec_reserve(&producers->events, producers->plan->events.count);
	for (size_t i = 0; i < ARRAY_SIZE(makers); i++)
		TRY(prepare_one(producers, &makers[i]));
	return record_plan_check_filters(producers->plan);
}

struct error *producers_run(struct producers *producers, enum producer_step step)
{
	struct error *error = NULL;

	vec_for_each(item, &producers->all) {
		struct producer *producer = *item;
		struct error *(*steps[])(struct producer *) = { [PRODUCERS_ATTACH] =
									producer->attach,
								[PRODUCERS_START] = producer->start,
								[PRODUCERS_POLL] = producer->poll,
								[PRODUCERS_STOP] = producer->stop };

		if (steps[step] && (!error || step == PRODUCERS_STOP))
			error = error_first(error, steps[step](producer));
	}
	return error;
}

void producers_thread_named(void *context, int pid, const char *name)
{
	struct producers *producers = context;

	vec_for_each(producer, &producers->all) {
		if ((*producer)->thread_named)
			(*producer)->thread_named(*producer, pid, name);
	}
}

void producers_count(struct producers *producers)
{
	vec_for_each(producer, &producers->all) {
		if ((*producer)->count)
			(*producer)->count(*producer);
	}
}

void producers_release(struct producers *producers)
{
	vec_for_each(producer, &producers->all)
		(*producer)->free(*producer);
	vec_release(&producers->all);
	vec_release(&producers->events);
}
