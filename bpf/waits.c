#include "bpf/waits.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <unistd.h>

#include "bpf/sender.h"
#include "bpf/stack.h"
#include "bpf/waits_abi.h"
#include "lib/base/file.h"

#include "bpf/waits.skel.h"

enum {
	DEFAULT_BUDGET = 4000,
	SPARE_THREADS = 16384, /* how many more than at the start the table holds */
};

#define PAYLOAD_FIELD(name, kind, member)                          \
	{                                                          \
		name, kind, offsetof(struct wait_payload, member), \
			sizeof((struct wait_payload){ 0 }.member)  \
	}
#define PAYLOAD_FIELDS(who)                                            \
	{                                                              \
		PAYLOAD_FIELD("length", FIELD_UNSIGNED, length_ns),    \
			PAYLOAD_FIELD("waits", FIELD_UNSIGNED, waits), \
			PAYLOAD_FIELD(who "_comm", FIELD_CHARS, comm), \
			PAYLOAD_FIELD(who "_pid", FIELD_SIGNED, pid),  \
			PAYLOAD_FIELD(who "_tid", FIELD_SIGNED, tid)   \
	}

static const struct field payload_fields[WAIT_KINDS][5] = {
	[WAIT_BLOCKED] = PAYLOAD_FIELDS("waker"),
	[WAIT_RUNNABLE] = PAYLOAD_FIELDS("holder"),
};

struct waits {
	struct sender sender;
	struct waits_bpf *bpf;
	struct bpf_program *resume;
	u64 open_waits[WAIT_KINDS]; /* by slot */
};

static struct waits *waits_of(struct producer *producer)
{
	return container_of(producer, struct waits, sender.producer);
}

static struct error *configure_event(struct waits *waits, const struct producer_event *event,
				     u32 slot, struct event *row)
{
	enum wait_kind kind = row->kind == EVENT_OFF_CPU ? WAIT_BLOCKED : WAIT_RUNNABLE;
	struct wait_config *config = &waits->bpf->rodata->configs[kind];

	if (config->wanted)
		return error_usage("%s is given twice; join the filters with ||", row->name);
	if (event->spec->attr.exclude_user)
		return error_usage("%s cannot leave out user space; drop the :k", row->name);
	*config = (struct wait_config){ .wanted = true, .slot = slot };
	config->kernel_stacks = event->stacks != STACKS_NONE && !event->spec->attr.exclude_kernel;
	row->columns |= BIT(COL_PAYLOAD);
	row->fields = payload_fields[kind];
	row->field_count = ARRAY_SIZE(payload_fields[kind]);

	/* A filter on the period must see lengths, and not weights. */
	if (event->filtered && event->columns & BIT(COL_PERIOD))
		return NULL;
	if (event->period)
		config->every_ns = event->period > 1 ? event->period : 0;
	else if (event->frequency || event->stacks != STACKS_NONE)
		config->budget = event->frequency ?: DEFAULT_BUDGET;
	return NULL;
}

static u32 count_threads(void)
{
	/* Such as "0.1 0.2 0.3 2/345 6789", where 345 is the number of threads. */
	AUTO_FREE char *load = file_read_text("/proc/loadavg");
	const char *slash = load ? strchr(load, '/') : NULL;

	return slash ? strtoul(slash + 1, NULL, 10) : 0;
}

static bool has_task_timers(const struct producer_host *host)
{
	vec_for_each(event, &host->recording->events) {
		if (event->kind == EVENT_PERF && event_measures_time(event))
			return host->target->scope != TARGET_SYSTEM;
	}
	return false;
}

static struct error *prepare(struct producer *producer, struct producer_host *host,
			     const struct producer_event *events, size_t count)
{
	struct waits *waits = waits_of(producer);

	loader_init();

	struct waits_bpf *bpf = waits->bpf = waits_bpf__open();

	if (!bpf)
		return error_errno("cannot open the BPF programs for waits");
	SENDER_BIND(&waits->sender, bpf);
	for (size_t slot = 0; slot < count; slot++)
		TRY(configure_event(waits, &events[slot], slot,
				    &host->recording->events.items[events[slot].index]));

	bool has_tracepoint = loader_has_tracepoint("sched_exit_tp");

	waits->resume = has_tracepoint ? bpf->progs.waits_resume : bpf->progs.waits_resume_probe;
	bpf_program__set_autoload(bpf->progs.waits_resume, has_tracepoint);
	bpf_program__set_autoload(bpf->progs.waits_resume_probe, !has_tracepoint);
	bpf_program__set_autoload(bpf->progs.waits_waking,
				  bpf->rodata->configs[WAIT_BLOCKED].wanted);
	bpf_program__set_autoload(bpf->progs.waits_clock_start, has_task_timers(host));
	bpf_program__set_autoload(bpf->progs.waits_clock_stop, has_task_timers(host));
	bpf_map__set_max_entries(bpf->maps.threads, 2 * count_threads() + SPARE_THREADS);
	TRY(sender_load(&waits->sender, host, events, count, waits->resume));
	return loader_run(bpf->progs.waits_locate);
}

static struct error *attach_probe(struct waits *waits)
{
	/* The compiler may have given the function a suffix. */
	static const char *const names[] = { "finish_task_switch.isra.0", "finish_task_switch" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct bpf_link *link = bpf_program__attach_kprobe(waits->resume, false, names[i]);

		if (link) {
			vec_push(&waits->sender.links.all, link);
			return NULL;
		}
	}
	return error_hint(error_errno("cannot put a kprobe on finish_task_switch"),
			  "off-cpu and runq need root and CONFIG_KPROBE_EVENTS, or Linux 6.16");
}

static struct error *attach(struct producer *producer)
{
	struct waits *waits = waits_of(producer);
	struct links *links = &waits->sender.links;
	const struct waits_bpf *bpf = waits->bpf;
	const struct bpf_program *hooks[] = { bpf->progs.waits_waking, bpf->progs.waits_clock_start,
					      bpf->progs.waits_clock_stop,
					      bpf->progs.waits_switch };

	TRY(selection_attach(&waits->sender.selection));
	TRY(waits->resume == bpf->progs.waits_resume ? links_attach(links, waits->resume) :
						       attach_probe(waits));
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++) {
		if (bpf_program__autoload(hooks[i]))
			TRY(links_attach(links, hooks[i]));
	}
	return NULL;
}

static struct error *start(struct producer *producer)
{
	waits_of(producer)->bpf->bss->start_ns = now_ns();
	waits_of(producer)->bpf->bss->stop_ns = UINT64_MAX;
	return sender_start(producer);
}

static void keep_record(void *records, const struct wire_head *record)
{
	buf_add(records, record, sizeof(record->size) + record->size);
}

static bool has_run_since(const struct open_wait *open)
{
	AUTO_FREE char *schedstat = file_read_text("/proc/%d/schedstat", open->sample.tid);
	const char *arrivals = schedstat ? strrchr(schedstat, ' ') : NULL;

	return !arrivals || strtoull(arrivals, NULL, 10) != open->arrivals;
}

static void push_user_stack(struct producer_host *host, const struct open_wait *open, u64 time_ns)
{
	AUTO_RELEASE(buf) struct buf records = { 0 };

	stack_read_blocked(open->sample.tid, time_ns, &open->regs, keep_record, &records);
	/* A thread that woke meanwhile has changed the memory: its registers give a cut stack. */
	if (has_run_since(open)) {
		struct wire_stack *first = (struct wire_stack *)records.data;

		first->size = 0;
		first->head.size = sizeof(*first) - sizeof(first->head.size);
		records.size = sizeof(*first);
	}
	for (size_t at = 0; at < records.size;) {
		const struct wire_head *record = (const struct wire_head *)(records.data + at);

		host->push(host, record);
		at += sizeof(record->size) + record->size;
	}
}

static void push_open_wait(struct waits *waits, const struct open_wait *open, enum wait_kind kind)
{
	struct sender *sender = &waits->sender;
	const struct wait_config *config = &waits->bpf->rodata->configs[kind];
	u32 slot = config->slot;
	bool stacks = sender->events[slot].stacks != STACKS_NONE;
	struct {
		struct wire_sample sample;
		struct wait_payload payload;
		u64 chain[SEND_KERNEL_DEPTH];
	} record = { .sample = open->sample };
	struct wire_sample *sample = &record.sample;

	if (kind == WAIT_BLOCKED) {
		record.payload = open->waker;
		sample->head.time_ns = blocked_end_ns(sample->head.time_ns,
						      open->absence.length_ns[WAIT_RUNNABLE]);
	}
	record.payload.length_ns = sample->period = open->absence.length_ns[kind];
	record.payload.waits = 1;
	memcpy(record.chain, open->kernel_chain, sizeof(record.chain));
	sample->event = sender->events[slot].index;
	sample->flags = kind == WAIT_BLOCKED ? WIRE_BLOCKED : WIRE_RUNNABLE;
	sample->payload_size = sizeof(record.payload);
	if (sample->kernel_depth && (config->kernel_stacks || !open->has_user_side)) {
		sample->mode = PERF_RECORD_MISC_KERNEL;
		sample->ip = record.chain[0];
	}
	if (!stacks) {
		sample->kernel_depth = 0;
	} else if (open->has_user_side) {
		push_user_stack(sender->host, open, sample->head.time_ns);
		sample->flags |= WIRE_SNAPSHOT;
	}
	sample->head.size = sizeof(record) - sizeof(record.chain) - sizeof(sample->head.size) +
			    sample->kernel_depth * sizeof(u64);
	sender->host->push(sender->host, &sample->head);
	waits->open_waits[slot]++;
}

/*
 * Each read takes the kernel one waiting thread further, so a stack is read right after its wait.
 */
static struct error *close_waits(struct waits *waits)
{
	struct links *links = &waits->sender.links;
	struct open_wait open;

	waits->bpf->bss->stop_ns = now_ns();
	TRY(links_attach(links, waits->bpf->progs.waits_close));

	AUTO_CLOSE int tasks = bpf_iter_create(bpf_link__fd(vec_last(&links->all)));

	for (ssize_t size; tasks >= 0;) {
		size = read(tasks, &open, sizeof(open));
		if (size == 0)
			return NULL;
		if (size < 0 && (errno == EAGAIN || errno == EINTR))
			continue;
		if (size != sizeof(open))
			break;
		for (int kind = 0; kind < WAIT_KINDS; kind++) {
			if (open.absence.present[kind] && waits->bpf->rodata->configs[kind].wanted)
				push_open_wait(waits, &open, kind);
		}
	}
	return error_errno("cannot list the threads that still wait");
}

static struct error *stop(struct producer *producer)
{
	struct waits *waits = waits_of(producer);
	struct error *error = waits->sender.selection.state->running ? close_waits(waits) : NULL;

	error = error_first(error, sender_stop(producer));
	for (size_t slot = 0; slot < waits->sender.event_count; slot++)
		sender_cell(&waits->sender, 0, slot)->hits += waits->open_waits[slot];
	if (waits->bpf->bss->table_overflows)
		recording_note(waits->sender.host->recording,
			       "more than %u threads were alive at once: the waits of the others "
			       "count as lost; choose a smaller target",
			       bpf_map__max_entries(waits->bpf->maps.threads));
	return error;
}

static void waits_free(struct producer *producer)
{
	struct waits *waits = waits_of(producer);

	sender_release(&waits->sender);
	waits_bpf__destroy(waits->bpf);
	free(waits);
}

struct producer *waits_producer_new(void)
{
	struct waits *waits = NEW(struct waits);
	struct producer *producer = &waits->sender.producer;

	sender_init(&waits->sender);
	producer->prepare = prepare;
	producer->attach = attach;
	producer->start = start;
	producer->stop = stop;
	producer->free = waits_free;
	return producer;
}
