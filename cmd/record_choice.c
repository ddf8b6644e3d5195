#include "cmd/record_choice.h"

#include "lib/base/log.h"

static struct error *parse_filters(const text_vec *texts, struct filter **filter)
{
	vec_for_each(text, texts)
		TRY(filter_parse(*text, filter));
	return NULL;
}

/* Begins a choice of events, with the filters of all events and then its own. */
static struct error *begin_choice(struct record_plan *plan, const text_vec *own_filters)
{
	vec_push(&plan->filters, NULL);
	TRY(parse_filters(&plan->options->filters, &vec_last(&plan->filters)));
	if (own_filters)
		TRY(parse_filters(own_filters, &vec_last(&plan->filters)));
	return filter_check_machine(vec_last(&plan->filters));
}

static void end_choice(struct record_plan *plan)
{
	while (plan->events.count < plan->list.specs.count)
		vec_push(&plan->events,
			 (struct planned_event){ .choice = plan->filters.count - 1,
						 .filter = vec_last(&plan->filters) });
}

static bool has_event(const struct event_list *list, enum event_kind kind)
{
	vec_for_each(spec, &list->specs) {
		if (spec->event.kind == kind &&
		    (kind != EVENT_PERF || event_measures_time(&spec->event)))
			return true;
	}
	return false;
}

static struct error *add_unless_there(struct event_list *list, enum event_kind kind,
				      const char *name)
{
	return has_event(list, kind) ? NULL : event_list_parse(list, name);
}

/* What the options imply, beyond the events that they name. */
static struct error *add_implied(struct record_plan *plan)
{
	const struct record_options *options = plan->options;
	struct event_list *list = &plan->list;

	if (options->wall) {
		TRY(add_unless_there(list, EVENT_PERF, "cpu-clock"));
	} else if (!list->specs.count && filter_wants_memory_event(vec_last(&plan->filters))) {
		TRY(event_list_add_memory(list));
		if (has_event(list, EVENT_MEM_FAULTS) &&
		    !filter_term_beyond_faults(vec_last(&plan->filters)))
			log_warn("%s", MEM_FAULTS_NOTICE);
	} else if (!list->specs.count) {
		TRY(event_list_add_default(list));
	}
	if (options->wall || options->off_cpu)
		TRY(add_unless_there(list, EVENT_OFF_CPU, "off-cpu"));
	return options->wall ? add_unless_there(list, EVENT_RUNQ, "runq") : NULL;
}

static struct error *check_memory_terms(const struct planned_event *event)
{
	const struct event *row = &event->spec->event;
	const char *term = filter_term_beyond_faults(event->filter);

	if (row->kind == EVENT_MEM_FAULTS && term)
		return error_hint(
			error_usage("the filter reads %s, which mem-faults cannot tell", term),
			"it needs a precise memory event: AMD IBS (ibs_op) or Intel PEBS (mem-loads)");
	if (row->kind == EVENT_PERF && row->type == PERF_TYPE_SOFTWARE &&
	    filter_wants_memory_event(event->filter))
		log_warn(
			"%s tells nothing of memory accesses; without -e, trc picks an event that does",
			row->name);
	return NULL;
}

struct error *record_choose_events(struct record_plan *plan)
{
	vec_for_each(selection, &plan->options->selections) {
		TRY(begin_choice(plan, &selection->filters));
		TRY(event_list_parse(&plan->list, selection->events));
		end_choice(plan);
	}
	TRY(begin_choice(plan, NULL));
	TRY(add_implied(plan));
	end_choice(plan);
	if (plan->events.count > MAX_EVENTS)
		return error_usage("%zu events are more than the %d that a trace can hold",
				   plan->events.count, MAX_EVENTS);
	for (size_t i = 0; i < plan->events.count; i++) {
		plan->events.items[i].spec = &plan->list.specs.items[i];
		TRY(check_memory_terms(&plan->events.items[i]));
	}
	return NULL;
}
