#include "lib/clr/clr.h"

#include <sys/epoll.h>

#include "lib/base/log.h"
#include "lib/capture/proc.h"
#include "lib/clr/port.h"
#include "lib/clr/runtime.h"
#include "lib/model/batch.h"

#define PATIENCE_NS (20 * NS_PER_SEC)
#define PATIENCE_AT_END_NS (4 * NS_PER_SEC)
#define WAIT_AT_START_NS (2 * NS_PER_SEC)
#define WAIT_AT_END_NS (60 * NS_PER_SEC)
#define SURVEY_NS (50 * NS_PER_MS)

struct clr {
	struct producer producer;
	struct producer_host *host;
	VEC(struct clr_subscription) subscriptions;
	VEC(struct clr_runtime *) runtimes;
	struct clr_port *port; /* for a launched command with clr: events */
	int epoll;
	bool asked_for_names; /* through the command's environment */
	bool started, heard_from_any;
	u64 next_survey_ns;
};

static struct clr *clr_of(struct producer *producer)
{
	return container_of(producer, struct clr, producer);
}

static struct error *subscribe(struct clr *clr, const struct producer_event *events, size_t count)
{
	const struct target *target = clr->host->target;

	for (const struct producer_event *event = events; event < events + count; event++) {
		struct event *row = &clr->host->recording->events.items[event->index];
		u32 id = event->spec->event.config;

		if (id == 0)
			vec_extend(&clr->subscriptions, clr->subscriptions.count + 1);
		vec_last(&clr->subscriptions).host = clr->host;
		vec_last(&clr->subscriptions).by_id[id] = event;
		/* On Linux the runtime does not say which CPU an event was on. */
		row->columns &= ~BIT(COL_CPU);
		row->columns |= COLUMNS_ALWAYS | BIT(COL_TIME) |
				(event->columns & (BIT(COL_UID) | BIT(COL_GID)));
		row->stacks = event->stacks != STACKS_NONE;
		row->frequency = false;
		row->rate = 1;
	}
	if (clr->subscriptions.count > CLR_MAX_SESSIONS)
		return error_usage("clr: can be given at most %d times", CLR_MAX_SESSIONS);
	if (count && (target->scope != TARGET_TASKS || target->cpus.count))
		return error_usage("clr: events need a command, -p or -t, and no -a, -C or -G");
	return NULL;
}

/* A request for names could come only once the runtime is up, and would miss a short run. */
static struct error *prepare_command(struct clr *clr)
{
	struct producer_host *host = clr->host;
	const char *ports = getenv("DOTNET_DiagnosticPorts");

	clr->asked_for_names =
		!getenv("DOTNET_PerfMapEnabled") && !getenv("COMPlus_PerfMapEnabled");
	if (clr->asked_for_names)
		host->setenv(host, "DOTNET_PerfMapEnabled", "1");
	/* Only the jitdump names precompiled code, and .NET 10 ends it at its first block of stubs.
	 */
	if (clr->asked_for_names && !getenv("DOTNET_PerfMapStubGranularity"))
		host->setenv(host, "DOTNET_PerfMapStubGranularity", "2");
	if (!clr->subscriptions.count)
		return NULL;
	TRY(clr_port_new(clr->epoll, &clr->port));

	AUTO_FREE char *value =
		xasprintf("%s%s%s", ports ?: "", ports ? ";" : "", clr_port_path(clr->port));

	host->setenv(host, "DOTNET_DiagnosticPorts", value);
	return NULL;
}

static struct clr_runtime *find_by_pid(const struct clr *clr, int pid)
{
	vec_for_each(runtime, &clr->runtimes)
		if ((*runtime)->process.pid == pid)
			return *runtime;
	return NULL;
}

static void add_if_runtime(struct clr *clr, int pid)
{
	if (!pid || find_by_pid(clr, pid))
		return;

	AUTO(clr_runtime) struct clr_runtime *runtime = clr_runtime_new(pid, clr->epoll);

	runtime->in_target = clr_process_find_socket(&runtime->process);
	if (runtime->in_target)
		vec_push(&clr->runtimes, MOVE(runtime));
}

static struct error *find_running(struct clr *clr)
{
	const struct target *target = clr->host->target;

	vec_for_each(pid, &target->pids)
		add_if_runtime(clr, *pid);
	vec_for_each(tid, &target->tids)
		add_if_runtime(clr, proc_process_of(*tid));
	clr->heard_from_any = clr->runtimes.count;
	if (clr->subscriptions.count && !clr->runtimes.count)
		return error_hint(
			error_new("the target has no .NET diagnostics socket"),
			"It must be a .NET process of yours, or you root, and not run with "
			"DOTNET_EnableDiagnostics=0.");
	return NULL;
}

static struct error *prepare(struct producer *producer, struct producer_host *host,
			     const struct producer_event *events, size_t count)
{
	struct clr *clr = clr_of(producer);

	clr->host = host;
	TRY(subscribe(clr, events, count));
	clr->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (clr->epoll < 0)
		return error_errno("cannot make an epoll set");
	return host->target->launched ? prepare_command(clr) : find_running(clr);
}

static void begin_sessions(struct clr *clr, struct clr_runtime *runtime)
{
	if (runtime->in_target)
		vec_for_each(subscription, &clr->subscriptions)
			clr_runtime_subscribe(runtime, subscription);
}

/* A caller outside the target is asked for nothing, but it must not be left waiting. */
static struct clr_runtime *welcome(struct clr *clr, const struct clr_call *call)
{
	const struct target *target = clr->host->target;
	struct clr_runtime *runtime = clr_runtime_new(call->pid, clr->epoll);
	int command = target->pids.items[0];

	memcpy(runtime->cookie, call->cookie, sizeof(runtime->cookie));
	runtime->in_target =
		call->pid == command ||
		(!target->no_inherit && clr_process_descends_from(&runtime->process, command));
	runtime->owns_names = runtime->in_target && clr->asked_for_names;
	if (!runtime->in_target && !target->no_inherit)
		log_warn(".NET process %d is not below the command: its events are left out",
			 call->pid);
	clr->heard_from_any |= runtime->in_target;
	if (clr->started)
		begin_sessions(clr, runtime);
	clr_runtime_ask(runtime, IPC_RESUME_RUNTIME);
	vec_push(&clr->runtimes, runtime);
	return runtime;
}

static void take_calls(struct clr *clr)
{
	for (struct clr_call call; clr->port && clr_port_take(clr->port, &call);) {
		struct clr_runtime *caller = NULL;

		vec_for_each(runtime, &clr->runtimes)
			if ((*runtime)->process.pid == call.pid &&
			    memcmp((*runtime)->cookie, call.cookie, sizeof(call.cookie)) == 0)
				caller = *runtime;
		caller = caller ?: welcome(clr, &call);
		close_cleanup(&caller->spare);
		caller->spare = call.fd;
	}
}

/* Returns whether any runtime owes an answer. What goes wrong with one ends only its events. */
static bool step(struct clr *clr, u64 patience_ns)
{
	bool busy = false;

	take_calls(clr);
	vec_for_each(runtime, &clr->runtimes) {
		AUTO(error) struct error *error = clr_runtime_step(*runtime, patience_ns);

		if (error && (*runtime)->in_target) {
			log_warn("%s", error->message);
			recording_note(clr->host->recording, "%s", error->message);
		}
		busy |= clr_runtime_is_busy(*runtime);
	}
	return busy;
}

static void step_until_idle(struct clr *clr, u64 limit_ns, u64 patience_ns)
{
	u64 deadline_ns = now_ns() + limit_ns;
	struct epoll_event ready;

	while (step(clr, patience_ns) && now_ns() < deadline_ns)
		epoll_wait(clr->epoll, &ready, 1, 100);
}

static struct error *attach(struct producer *producer)
{
	struct clr *clr = clr_of(producer);
	const struct target *target = clr->host->target;

	clr->host->watch(clr->host, clr->epoll);
	vec_for_each(runtime, &clr->runtimes) {
		(*runtime)->owns_names = !clr_process_names_its_code(&(*runtime)->process);
		if ((*runtime)->owns_names)
			clr_runtime_ask(*runtime, IPC_ENABLE_PERF_MAP);
	}
	step_until_idle(clr, WAIT_AT_START_NS, PATIENCE_NS);
	if (target->launched && clr->asked_for_names && !clr->port) {
		/* Should the command turn out to be a runtime, this clears up after it. */
		vec_push(&clr->runtimes, clr_runtime_new(target->pids.items[0], clr->epoll));
		vec_last(&clr->runtimes)->owns_names = true;
	}
	return NULL;
}

static struct error *start(struct producer *producer)
{
	struct clr *clr = clr_of(producer);
	bool stalled = false;

	clr->started = true;
	vec_for_each(runtime, &clr->runtimes) {
		stalled |= clr_runtime_is_busy(*runtime);
		begin_sessions(clr, *runtime);
	}
	if (clr->subscriptions.count && !stalled)
		step_until_idle(clr, WAIT_AT_START_NS, PATIENCE_NS);
	return NULL;
}

static void survey(struct clr *clr)
{
	vec_for_each(each, &clr->runtimes) {
		struct clr_runtime *runtime = *each;

		/* Events come late, by when a thread in a container may have taken its id with it.
		 */
		if (runtime->process.inner_pid != runtime->process.pid)
			clr_process_survey_threads(&runtime->process);
		if (runtime->spare >= 0 && clr_runtime_is_gone(runtime))
			close_cleanup(&runtime->spare);
	}
}

static struct error *poll_runtimes(struct producer *producer)
{
	struct clr *clr = clr_of(producer);

	step(clr, PATIENCE_NS);
	if (clr->subscriptions.count && now_ns() >= clr->next_survey_ns) {
		survey(clr);
		clr->next_survey_ns = now_ns() + SURVEY_NS;
	}
	return NULL;
}

static void count(struct producer *producer)
{
	struct clr *clr = clr_of(producer);
	struct event *rows = clr->host->recording->events.items;

	vec_for_each(subscription, &clr->subscriptions) {
		struct event_counts *own = &rows[subscription->by_id[0]->index].counts;

		for (size_t id = 0; id < CLR_EVENT_IDS; id++)
			if (subscription->by_id[id])
				rows[subscription->by_id[id]->index].counts.count =
					subscription->received[id];
		own->lost = subscription->lost;
		own->count += subscription->lost;
	}
}

static struct error *stop(struct producer *producer)
{
	struct clr *clr = clr_of(producer);

	clr->started = false;
	vec_for_each(subscription, &clr->subscriptions)
		subscription->end_ns = now_ns();
	vec_for_each(runtime, &clr->runtimes) {
		clr_runtime_unsubscribe(*runtime);
		if ((*runtime)->owns_names && (*runtime)->process.socket_file >= 0)
			clr_runtime_ask(*runtime, IPC_DISABLE_PERF_MAP);
	}
	step_until_idle(clr, WAIT_AT_END_NS, PATIENCE_AT_END_NS);
	if (clr->subscriptions.count && !clr->heard_from_any)
		log_warn(
			"no clr: events, because the command started no .NET runtime with diagnostics");
	return NULL;
}

static void clr_free(struct producer *producer)
{
	struct clr *clr = clr_of(producer);

	vec_for_each(runtime, &clr->runtimes)
		clr_runtime_free(*runtime);
	vec_release(&clr->runtimes);
	vec_release(&clr->subscriptions);
	if (clr->port)
		clr_port_free(clr->port);
	close_cleanup(&clr->epoll);
	free(clr);
}

struct producer *clr_producer_new(void)
{
	struct clr *clr = NEW(struct clr);

	clr->epoll = -1;
	clr->producer = (struct producer){
		.prepare = prepare,
		.attach = attach,
		.start = start,
		.poll = poll_runtimes,
		.count = count,
		.stop = stop,
		.free = clr_free,
	};
	return &clr->producer;
}
