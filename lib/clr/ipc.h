/* The messages of .NET's diagnostics protocol. A connection carries one request and its reply. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/error.h"

/* The command set in the high byte, the command in the low one. */
enum ipc_command {
	IPC_STOP_TRACING = 0x0201,
	IPC_COLLECT_TRACING2 = 0x0203, /* always walks stacks */
	IPC_COLLECT_TRACING3 = 0x0204, /* from .NET 8 */
	IPC_RESUME_RUNTIME = 0x0401,
	IPC_ENABLE_PERF_MAP = 0x0405, /* from .NET 8 */
	IPC_DISABLE_PERF_MAP = 0x0406,
};

#define IPC_UNKNOWN_COMMAND 0x80131385U

struct ipc_request {
	enum ipc_command command;
	u64 session; /* to stop */
	u64 keywords; /* to collect */
	u32 level;
	bool stacks;
};

struct ipc_reply {
	u32 failure; /* an HRESULT, or 0 */
	u64 value; /* such as a new session's id */
};

/* A connection that does not block, and what has arrived on it. */
struct ipc_connection {
	int fd; /* -1 for none */
	struct buf received;
};

void ipc_connection_release(struct ipc_connection *connection);

struct error *ipc_send(int fd, const struct ipc_request *request) MUST_USE;
/* Reads nothing past the message, and sets *done once all of it has arrived. */
struct error *ipc_receive_reply(struct ipc_connection *connection, struct ipc_reply *reply,
				bool *done) MUST_USE;
/* The process at the other end, in trc's pid namespace, or 0. */
int ipc_peer(int fd);
