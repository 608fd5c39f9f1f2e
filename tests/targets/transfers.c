/*
 * transfers CALL: after a line, moves 2 MiB in one call with a slow peer, and says how much moved.
 * The peer starts at a second line. With "urandom" it reads 1 MiB at a time until a line comes, and
 * says how many reads there were and how many were short.
 */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/targets/target.h"

enum {
	SIZE = 2 << 20,
	PIECE = 16384
};

static char bytes[SIZE];
static int ends[2];
static bool peer_sends;

static void *peer(void *unused)
{
	static char piece[PIECE];

	getchar();
	while ((peer_sends ? write(ends[0], piece, PIECE) : read(ends[0], piece, PIECE)) > 0)
		usleep(500);
	return unused;
}

static FRAME ssize_t transfer(const char *call)
{
	struct iovec halves[] = { { bytes, SIZE / 2 }, { bytes + SIZE / 2, SIZE / 2 } };

	if (strcmp(call, "write") == 0)
		return write(ends[1], bytes, SIZE);
	if (strcmp(call, "writev") == 0)
		return writev(ends[1], halves, 2);
	if (strcmp(call, "send") == 0)
		return send(ends[1], bytes, SIZE, 0);
	if (strcmp(call, "sendmsg") == 0)
		return sendmsg(ends[1], &(struct msghdr){ .msg_iov = halves, .msg_iovlen = 2 }, 0);
	return recv(ends[1], bytes, SIZE, MSG_WAITALL);
}

static FRAME void read_random(void)
{
	int fd = open("/dev/urandom", O_RDONLY);
	long reads = 0, short_reads = 0;

	for (; poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 0) == 0; reads++)
		short_reads += read(fd, bytes, SIZE / 2) != SIZE / 2;
	printf("%ld %ld\n", reads, short_reads);
}

int main(int argc, char **argv)
{
	const char *call = argv[argc - 1];
	pthread_t thread;

	setlinebuf(stdout);
	setbuf(stdin, NULL);
	memset(bytes, 1, SIZE);
	peer_sends = strcmp(call, "recv") == 0;
	if (call[0] == 'w' ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		return 1;
	ready();
	if (strcmp(call, "urandom") == 0) {
		read_random();
	} else {
		pthread_create(&thread, NULL, peer, NULL);
		puts(transfer(call) == SIZE ? "whole" : "short");
	}
	pause();
}
