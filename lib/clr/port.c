#include "lib/clr/port.h"

#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/clr/runtime.h"

enum { MAX_CALLERS = 1024 };

struct clr_port {
	int listener, epoll;
	struct sockaddr_un address;
	bool bound;
	VEC(struct ipc_connection) callers; /* that have yet to greet */
};

struct error *clr_port_new(int epoll, struct clr_port **out)
{
	struct clr_port *port = NEW(struct clr_port);
	char *path = port->address.sun_path;

	port->epoll = epoll;
	port->address.sun_family = AF_UNIX;
	/* Not $TMPDIR: the name must be short, and free of the commas that divide the variable. */
	snprintf(path, sizeof(port->address.sun_path), "/tmp/trc-clr-%08x%08x", arc4random(),
		 arc4random());
	port->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	port->bound =
		bind(port->listener, (struct sockaddr *)&port->address, sizeof(port->address)) == 0;
	/* The command may become another user. Callers are told apart by their pids. */
	if (!port->bound || chmod(path, 0666) != 0 || listen(port->listener, SOMAXCONN) != 0) {
		struct error *error = error_errno("cannot make the socket %s for .NET", path);

		clr_port_free(port);
		return error;
	}
	clr_watch(epoll, port->listener);
	*out = port;
	return NULL;
}

void clr_port_free(struct clr_port *port)
{
	if (port->bound)
		unlink(port->address.sun_path);
	close_cleanup(&port->listener);
	vec_for_each(caller, &port->callers)
		ipc_connection_release(caller);
	vec_release(&port->callers);
	free(port);
}

const char *clr_port_path(const struct clr_port *port)
{
	return port->address.sun_path;
}

static void drop_caller(struct clr_port *port, size_t index)
{
	ipc_connection_release(&port->callers.items[index]);
	port->callers.items[index] = port->callers.items[--port->callers.count];
}

bool clr_port_take(struct clr_port *port, struct clr_call *call)
{
	int fd = accept4(port->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd >= 0) {
		/* A runtime calls again. */
		if (port->callers.count == MAX_CALLERS)
			drop_caller(port, 0);
		clr_watch(port->epoll, fd);
		vec_push(&port->callers, (struct ipc_connection){ .fd = fd });
	}
	for (size_t i = port->callers.count; i--;) {
		struct ipc_connection *caller = &port->callers.items[i];
		bool done = false;
		AUTO(error) struct error *error = ipc_receive_greeting(caller, call->cookie, &done);

		if (done && !error) {
			epoll_ctl(port->epoll, EPOLL_CTL_DEL, caller->fd, NULL);
			call->pid = ipc_peer(caller->fd);
			call->fd = MOVE_FD(caller->fd);
			drop_caller(port, i);
			return true;
		}
		if (error)
			drop_caller(port, i);
	}
	return false;
}
