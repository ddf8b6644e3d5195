#include "lib/clr/clr.h"

#include <sys/epoll.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/capture/proc.h"
#include "lib/clr/gate.h"
#include "lib/clr/runtime.h"
#include "lib/model/batch.h"

#define PATIENCE_NS (20 * NS_PER_SEC)
#define PATIENCE_AT_END_NS (4 * NS_PER_SEC)
#define WAIT_AT_START_NS (2 * NS_PER_SEC)
#define WAIT_AT_END_NS (60 * NS_PER_SEC)
#define SURVEY_NS (50 * NS_PER_MS)
#define SEARCH_NS (500 * NS_PER_MS)
#define LINGER_NS (5 * NS_PER_SEC) /* for the samples that still need a dead runtime's names */

#define STUB_VARIABLE "DOTNET_PerfMapStubGranularity"
/* Every runtime names its threads, also one that is linked into its program. */
#define THREAD_PREFIX ".NET "
/*
 * Asked for names before this thread exists, a runtime would walk tables that it has yet to make.
 */
#define READY_THREAD ".NET Finalizer"

struct clr {
	struct producer producer;
	struct producer_host *host;
	VEC(struct clr_subscription) subscriptions;
	VEC(struct clr_runtime *) runtimes;
	struct clr_gate *gate; /* for a launched command with clr: events */
	int epoll;
	bool started, stopped, heard_from_any;
	u64 next_survey_ns, next_search_ns;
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

static void begin_sessions(struct clr *clr, struct clr_runtime *runtime)
{
	if (runtime->in_target)
		vec_for_each(subscription, &clr->subscriptions)
			clr_runtime_subscribe(runtime, subscription);
}

/* The process's runtime, or NULL. One outside the target is only told to resume. */
static struct clr_runtime *meet(struct clr *clr, int pid, bool in_target)
{
	vec_for_each(known, &clr->runtimes)
		if ((*known)->process.pid == pid && !(*known)->gone_ns)
			return *known;

	AUTO(clr_runtime) struct clr_runtime *runtime = clr_runtime_new(pid, clr->epoll);

	if (!clr_process_find_socket(&runtime->process))
		return NULL;
	runtime->in_target = in_target;
	clr->heard_from_any |= in_target;
	if (clr->started)
		begin_sessions(clr, runtime);
	if (clr->gate)
		clr_runtime_ask(runtime, IPC_RESUME_RUNTIME);
	vec_push(&clr->runtimes, MOVE(runtime));
	return vec_last(&clr->runtimes);
}

static struct clr_runtime *meet_descendant(struct clr *clr, int pid)
{
	const struct target *target = clr->host->target;

	return meet(clr, pid, !target->no_inherit || target_has_task(target, pid));
}

static void ask_for_names(struct clr_runtime *runtime)
{
	if (!runtime->in_target || runtime->asked_for_names)
		return;
	runtime->asked_for_names = true;
	runtime->owns_names = !clr_process_names_its_code(&runtime->process);
	if (runtime->owns_names)
		clr_runtime_ask(runtime, IPC_ENABLE_PERF_MAP);
}

static struct error *find_running(struct clr *clr)
{
	const struct target *target = clr->host->target;

	vec_for_each(pid, &target->pids)
		meet(clr, *pid, true);
	vec_for_each(tid, &target->tids)
		meet(clr, proc_process_of(*tid), true);
	if (clr->subscriptions.count && !clr->runtimes.count)
		return error_hint(
			error_new("the target has no .NET diagnostics socket"),
			"It must be a .NET process of yours, or you root, and not run with "
			"DOTNET_EnableDiagnostics=0.");
	return NULL;
}

/* The runtime's own launcher, or the one that is built for a program. */
static bool is_dotnet(const char *command)
{
	AUTO_FREE char *settings = xasprintf("%s.runtimeconfig.json", command);

	return strcmp(path_basename(command), "dotnet") == 0 ||
	       (strchr(command, '/') && access(settings, F_OK) == 0);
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
	if (!host->target->launched)
		return find_running(clr);
	/* Only the jitdump names precompiled code, and .NET 10 ends it at a block of stubs. */
	if ((count || is_dotnet(host->target->command[0])) && !getenv(STUB_VARIABLE))
		host->setenv(host, STUB_VARIABLE, "2");
	return count ? clr_gate_new(host, &clr->gate) : NULL;
}

/* Returns whether any runtime owes an answer. What goes wrong with one ends only its events. */
static bool step(struct clr *clr, u64 patience_ns)
{
	bool busy = false;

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

	clr->host->watch(clr->host, clr->epoll);
	vec_for_each(runtime, &clr->runtimes)
		ask_for_names(*runtime);
	step_until_idle(clr, WAIT_AT_START_NS, PATIENCE_NS);
	return NULL;
}

static void thread_named(struct producer *producer, int pid, const char *name)
{
	struct clr *clr = clr_of(producer);
	struct clr_runtime *runtime = starts_with(name, THREAD_PREFIX) && !clr->stopped ?
					      meet_descendant(clr, pid) :
					      NULL;

	if (!runtime)
		return;
	if (strcmp(name, READY_THREAD) == 0)
		ask_for_names(runtime);
	step(clr, PATIENCE_NS);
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
	size_t kept = 0;

	vec_for_each(each, &clr->runtimes) {
		struct clr_runtime *runtime = *each;

		/* Events come late, by when a thread in a container may have taken its id along. */
		if (runtime->session_count && runtime->process.inner_pid != runtime->process.pid)
			clr_process_survey_threads(&runtime->process);
		if (!runtime->gone_ns && clr_runtime_is_gone(runtime))
			runtime->gone_ns = now_ns();
		if (runtime->gone_ns && now_ns() - runtime->gone_ns > LINGER_NS)
			clr_runtime_free(runtime);
		else
			clr->runtimes.items[kept++] = runtime;
	}
	clr->runtimes.count = kept;
}

/* No runtime may be left waiting because the record of its thread's name never came. */
static void search(struct clr *clr)
{
	AUTO_VEC int_vec pids = { 0 };

	clr_gate_list(clr->gate, &pids);
	vec_for_each(pid, &pids)
		meet_descendant(clr, *pid);
}

static struct error *poll_runtimes(struct producer *producer)
{
	struct clr *clr = clr_of(producer);

	if (clr->gate && now_ns() >= clr->next_search_ns) {
		search(clr);
		clr->next_search_ns = now_ns() + SEARCH_NS;
	}
	step(clr, PATIENCE_NS);
	if (now_ns() >= clr->next_survey_ns) {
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

	clr->stopped = true;
	vec_for_each(subscription, &clr->subscriptions)
		subscription->end_ns = now_ns();
	vec_for_each(runtime, &clr->runtimes) {
		clr_runtime_unsubscribe(*runtime);
		if ((*runtime)->owns_names && !(*runtime)->gone_ns)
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
	if (clr->gate)
		clr_gate_free(clr->gate);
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
		.thread_named = thread_named,
		.count = count,
		.stop = stop,
		.free = clr_free,
	};
	return &clr->producer;
}
