#include "lib/clr/ipc.h"

#include <errno.h>
#include <sys/socket.h>

#include "lib/clr/layouts.h"

#define MAGIC "DOTNET_IPC_V1"

enum {
	SERVER_SET = 0xff,
	SERVER_OK = 0x00,
	FORMAT_NETTRACE = 1,
	PERF_MAP_AND_JITDUMP = 1,
	BUFFER_MIB = 256, /* the most that the runtime holds back; it allocates as it needs */
};

struct header {
	char magic[sizeof(MAGIC)];
	u16 size; /* the header's included */
	u8 set, command;
	u16 reserved;
};

void ipc_connection_release(struct ipc_connection *connection)
{
	close_cleanup(&connection->fd);
	buf_release(&connection->received);
}

static void add_session(const struct ipc_request *request, struct buf *out)
{
	buf_u32(out, BUFFER_MIB);
	buf_u32(out, FORMAT_NETTRACE);
	buf_char(out, false); /* no rundown */
	if (request->command == IPC_COLLECT_TRACING3)
		buf_char(out, request->stacks);
	buf_u32(out, 1); /* providers */
	buf_u64(out, request->keywords);
	buf_u32(out, request->level);
	buf_u32(out, sizeof(CLR_PROVIDER));
	buf_add(out, u"" CLR_PROVIDER, sizeof(u"" CLR_PROVIDER));
	buf_u32(out, 0); /* no arguments */
}

struct error *ipc_send(int fd, const struct ipc_request *request)
{
	struct header header = { MAGIC, 0, request->command >> 8, request->command & 0xff, 0 };
	AUTO_RELEASE(buf) struct buf message = { 0 };

	buf_add(&message, &header, sizeof(header));
	if (request->command == IPC_COLLECT_TRACING2 || request->command == IPC_COLLECT_TRACING3)
		add_session(request, &message);
	else if (request->command == IPC_STOP_TRACING)
		buf_u64(&message, request->session);
	else if (request->command == IPC_ENABLE_PERF_MAP)
		buf_u32(&message, PERF_MAP_AND_JITDUMP);
	((struct header *)message.data)->size = message.size;

	/* A new connection has room for any of these. */
	if (send(fd, message.data, message.size, MSG_NOSIGNAL) != (ssize_t)message.size)
		return error_errno("cannot send it a request");
	return NULL;
}

static struct error *receive(struct ipc_connection *connection, size_t size, bool *done)
{
	struct buf *received = &connection->received;

	if (received->size < size) {
		size_t wanted = size - received->size;
		ssize_t got = recv(connection->fd, buf_reserve(received, wanted), wanted, 0);

		if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
			return error_new("it hung up without an answer");
		received->size += MAX(got, 0);
	}
	*done = received->size >= size;
	return NULL;
}

struct error *ipc_receive_reply(struct ipc_connection *connection, struct ipc_reply *reply,
				bool *done)
{
	struct header header;

	TRY(receive(connection, sizeof(header), done));
	if (!*done)
		return NULL;
	memcpy(&header, connection->received.data, sizeof(header));
	if (memcmp(header.magic, MAGIC, sizeof(MAGIC)) != 0 || header.size < sizeof(header) ||
	    header.set != SERVER_SET)
		return error_new("its answer is malformed");
	TRY(receive(connection, header.size, done));
	if (!*done)
		return NULL;
	*reply = (struct ipc_reply){ 0 };
	memcpy(&reply->value, connection->received.data + sizeof(header),
	       MIN(header.size - sizeof(header), sizeof(reply->value)));
	if (header.command != SERVER_OK)
		reply->failure = (u32)reply->value ?: UINT32_MAX;
	return NULL;
}

int ipc_peer(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? peer.pid : 0;
}
