/* The conversation with one .NET runtime: a queue of requests, and its sessions. Never waits. */
#pragma once

#include "lib/clr/ipc.h"
#include "lib/clr/session.h"

enum { CLR_MAX_SESSIONS = 16 };

struct clr_request {
	enum ipc_command command;
	struct clr_session *session; /* to collect or to stop */
};

struct clr_runtime {
	struct clr_process process;
	int epoll; /* borrowed: it gets the descriptors to wait on */
	bool in_target;
	bool owns_names; /* trc had the names of its code written, and removes those files */
	bool asked_for_names;
	u64 gone_ns; /* when it was found to have ended, or 0 */

	VEC(struct clr_request) requests; /* the first is under way if there is a `connection` */
	struct ipc_connection connection;
	u64 progress_ns; /* when it last answered, or was last idle */
	struct clr_session sessions[CLR_MAX_SESSIONS];
	size_t session_count;
};

struct clr_runtime *clr_runtime_new(int pid, int epoll);
void clr_runtime_free(struct clr_runtime *runtime);
DEFINE_AUTO(clr_runtime)

/* These queue requests. */
void clr_runtime_ask(struct clr_runtime *runtime, enum ipc_command command);
void clr_runtime_subscribe(struct clr_runtime *runtime, struct clr_subscription *subscription);
void clr_runtime_unsubscribe(struct clr_runtime *runtime);

/*
 * Does what can be done now. Fails if the runtime misbehaves, or owes an answer for `patience_ns`.
 * Its sessions are then closed, and all that is still asked of it is to resume.
 */
struct error *clr_runtime_step(struct clr_runtime *runtime, u64 patience_ns) MUST_USE;
/* Whether it owes an answer, or the rest of a session that was told to stop. */
bool clr_runtime_is_busy(const struct clr_runtime *runtime);
/* Whether nothing more can come from it. */
bool clr_runtime_is_gone(const struct clr_runtime *runtime);
