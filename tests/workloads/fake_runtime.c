/*
 * Listens on a .NET diagnostics socket in $TMPDIR, prints the command of each request, and
 * misbehaves. It spins meanwhile, so that there is something to sample.
 *
 *	garbage   grants a session and sends something that is not nettrace
 *	silent    never answers
 *	old       knows only the commands of .NET 6, and sends a stream with no events
 *	impostor  has a child listen on the socket that bears its pid
 */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define EMPTY_STREAM "Nettrace\x14\0\0\0!FastSerialization.1\1"

static void *spin(void *unused)
{
	for (;; usleep(5000))
		for (volatile int i = 0; i < 1000000; i++)
			continue;
	return unused;
}

static void reply(int fd, uint32_t failure, const char *stream, size_t size)
{
	unsigned char message[28] = "DOTNET_IPC_V1\0\x1c\0\xff";

	message[17] = failure ? 0xff : 0;
	memcpy(message + 20, &failure, sizeof(failure));
	send(fd, message, sizeof(message), MSG_NOSIGNAL);
	send(fd, stream, size, MSG_NOSIGNAL);
}

static void serve(int fd, const char *mode)
{
	unsigned char request[512];

	if (recv(fd, request, sizeof(request), 0) < 20)
		return;

	int command = request[16] << 8 | request[17];

	printf("%04x\n", command);
	if (strcmp(mode, "garbage") == 0)
		reply(fd, 0, "something else", 14);
	else if (strcmp(mode, "old") == 0 && command == 0x0203)
		reply(fd, 0, EMPTY_STREAM, sizeof(EMPTY_STREAM) - 1);
	else if (strcmp(mode, "old") == 0)
		reply(fd, 0x80131385, "", 0);
}

int main(int argc, char **argv)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *mode = argv[argc - 1];
	pthread_t spinner;

	setlinebuf(stdout);
	snprintf(address.sun_path, sizeof(address.sun_path), "dotnet-diagnostic-%d-1-socket",
		 getpid());
	if (strcmp(mode, "impostor") == 0) {
		if (fork())
			spin(NULL);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	}

	int listener = socket(AF_UNIX, SOCK_STREAM, 0);

	if (chdir(getenv("TMPDIR") ?: ".") != 0 ||
	    bind(listener, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    listen(listener, 8) != 0)
		return 1;
	pthread_create(&spinner, NULL, spin, NULL);
	puts("ready");
	for (;;)
		serve(accept(listener, NULL, NULL), mode);
}
