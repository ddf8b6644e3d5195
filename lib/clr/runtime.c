#include "lib/clr/runtime.h"

#include <sys/epoll.h>

#include "lib/base/log.h"
#include "lib/capture/proc.h"

static void watch(int epoll, int fd)
{
	epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN });
}

struct clr_runtime *clr_runtime_new(int pid, int epoll)
{
	struct clr_runtime *runtime = NEW(struct clr_runtime);

	clr_process_init(&runtime->process, pid);
	runtime->epoll = epoll;
	runtime->connection.fd = -1;
	return runtime;
}

static void hang_up(struct clr_runtime *runtime)
{
	ipc_connection_release(&runtime->connection);
	for (size_t i = 0; i < runtime->session_count; i++)
		clr_session_close(&runtime->sessions[i]);
}

void clr_runtime_free(struct clr_runtime *runtime)
{
	hang_up(runtime);
	if (runtime->owns_names)
		clr_process_remove_names(&runtime->process);
	clr_process_release(&runtime->process);
	vec_release(&runtime->requests);
	free(runtime);
}

static void enqueue(struct clr_runtime *runtime, enum ipc_command command,
		    struct clr_session *session)
{
	if (!runtime->requests.count)
		runtime->progress_ns = now_ns();
	vec_push(&runtime->requests, (struct clr_request){ command, session });
}

static void dequeue(struct clr_runtime *runtime)
{
	ipc_connection_release(&runtime->connection);
	memmove(runtime->requests.items, runtime->requests.items + 1,
		--runtime->requests.count * sizeof(*runtime->requests.items));
	runtime->progress_ns = now_ns();
}

void clr_runtime_ask(struct clr_runtime *runtime, enum ipc_command command)
{
	enqueue(runtime, command, NULL);
}

void clr_runtime_subscribe(struct clr_runtime *runtime, struct clr_subscription *subscription)
{
	struct clr_session *session = &runtime->sessions[runtime->session_count++];

	*session = (struct clr_session){ subscription, &runtime->process, .fd = -1 };
	enqueue(runtime, IPC_COLLECT_TRACING3, session);
}

void clr_runtime_unsubscribe(struct clr_runtime *runtime)
{
	for (size_t i = 0; i < runtime->session_count; i++)
		enqueue(runtime, IPC_STOP_TRACING, &runtime->sessions[i]);
}

static bool has_open_session(const struct clr_runtime *runtime, bool only_if_ending)
{
	for (size_t i = 0; i < runtime->session_count; i++) {
		const struct clr_session *session = &runtime->sessions[i];

		if (session->fd >= 0 && (!only_if_ending || session->subscription->end_ns))
			return true;
	}
	return false;
}

bool clr_runtime_is_busy(const struct clr_runtime *runtime)
{
	return runtime->requests.count || has_open_session(runtime, true);
}

bool clr_runtime_is_gone(const struct clr_runtime *runtime)
{
	return !has_open_session(runtime, false) && !proc_process_runs(runtime->process.pid);
}

static struct error *send_request(struct clr_runtime *runtime, const struct clr_request *request)
{
	struct ipc_request message = { .command = request->command };
	struct clr_session *session = request->session;

	TRY(clr_process_connect(&runtime->process, &runtime->connection.fd));
	if (session) {
		const struct producer_event *event = session->subscription->by_id[0];

		message.session = session->id;
		message.keywords = event->spec->clr_keywords;
		message.level = event->spec->clr_level;
		message.stacks = event->stacks != STACKS_NONE;
		if (session->fd < 0)
			session->asked_ns = now_ns();
	}
	watch(runtime->epoll, runtime->connection.fd);
	return ipc_send(runtime->connection.fd, &message);
}

static struct error *take_reply(struct clr_runtime *runtime, const struct ipc_reply *reply)
{
	struct clr_request *request = &runtime->requests.items[0];
	enum ipc_command command = request->command;

	if (command == IPC_COLLECT_TRACING3 && reply->failure == IPC_UNKNOWN_COMMAND) {
		request->command = IPC_COLLECT_TRACING2;
		ipc_connection_release(&runtime->connection);
		return NULL;
	}
	if (command == IPC_COLLECT_TRACING2 || command == IPC_COLLECT_TRACING3) {
		if (reply->failure)
			return error_new("it refused to send events (%#x)", reply->failure);
		clr_session_begin(request->session, MOVE_FD(runtime->connection.fd), reply->value);
	} else if (command == IPC_ENABLE_PERF_MAP && reply->failure) {
		runtime->owns_names = false;
		log_warn(".NET process %d does not name its code on request, as .NET 8 does\n"
			 "  Start it with DOTNET_PerfMapEnabled=1.",
			 runtime->process.pid);
	}
	dequeue(runtime);
	return NULL;
}

/* Works through the queue until it has to wait. */
static struct error *converse(struct clr_runtime *runtime)
{
	for (bool done = true; done && runtime->requests.count;) {
		const struct clr_request *request = &runtime->requests.items[0];
		struct ipc_reply reply;

		if (runtime->connection.fd < 0 && request->command == IPC_STOP_TRACING &&
		    request->session->fd < 0) {
			dequeue(runtime);
			continue;
		}

		struct error *error =
			runtime->connection.fd < 0 ? send_request(runtime, request) : NULL;

		error = error ?: ipc_receive_reply(&runtime->connection, &reply, &done);
		if (error && (request->command == IPC_STOP_TRACING ||
			      request->command == IPC_ENABLE_PERF_MAP ||
			      request->command == IPC_DISABLE_PERF_MAP)) {
			/* It is exiting. Its streams show whether anything is missing. */
			error_free(error);
			dequeue(runtime);
			done = true;
		} else if (error) {
			return error;
		} else if (done) {
			TRY(take_reply(runtime, &reply));
		}
	}
	return NULL;
}

static struct error *advance(struct clr_runtime *runtime, u64 patience_ns)
{
	bool progress = false;

	TRY(converse(runtime));
	for (size_t i = 0; i < runtime->session_count; i++)
		TRY(clr_session_read(&runtime->sessions[i], &progress));
	/* A session that has just ended needs no request to stop. */
	TRY(converse(runtime));
	if (progress)
		runtime->progress_ns = now_ns();
	if (clr_runtime_is_busy(runtime) && now_ns() - runtime->progress_ns > patience_ns)
		return error_new("it has not answered for %llu seconds%s", patience_ns / NS_PER_SEC,
				 runtime->session_count ? ", and its events may be missing" : "");
	return NULL;
}

struct error *clr_runtime_step(struct clr_runtime *runtime, u64 patience_ns)
{
	struct error *error = advance(runtime, patience_ns);
	bool suspended = false;

	if (!error)
		return NULL;
	for (size_t i = 1; i < runtime->requests.count; i++)
		suspended |= runtime->requests.items[i].command == IPC_RESUME_RUNTIME;
	runtime->requests.count = 0;
	hang_up(runtime);
	if (suspended)
		clr_runtime_ask(runtime, IPC_RESUME_RUNTIME);
	return error_wrap(error, ".NET process %d", runtime->process.pid);
}
