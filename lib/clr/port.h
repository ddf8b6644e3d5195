/*
 * A diagnostic port: a socket that runtimes call when DOTNET_DiagnosticPorts names it. Each waits,
 * before it runs any code, until it is told to resume.
 */
#pragma once

#include "lib/clr/ipc.h"

struct clr_port;

struct clr_call {
	int fd; /* the caller's to close */
	int pid; /* as the kernel says, not the runtime */
	u8 cookie[IPC_COOKIE_SIZE]; /* tells one runtime from another */
};

/* Its descriptors go into the epoll set. */
struct error *clr_port_new(int epoll, struct clr_port **out) MUST_USE;
void clr_port_free(struct clr_port *port);
const char *clr_port_path(const struct clr_port *port);
/* Gives the next call whose greeting has arrived, if there is one. Never waits. */
bool clr_port_take(struct clr_port *port, struct clr_call *call);
