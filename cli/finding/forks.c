#include "cli/finding/forks.h"

#include <errno.h>
#include <linux/cn_proc.h>
#include <linux/connector.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"

#define PAYLOAD_OFFSET (NLMSG_HDRLEN + sizeof(struct cn_msg))

enum {
	QUEUE_BYTES = 4 << 20,
	MOST_EVENTS = 20000, /* At one call, so that a storm of forks cannot hold sampler. */
};

static bool send_order(int fd, enum proc_cn_mcast_op order)
{
	char message[PAYLOAD_OFFSET + sizeof(order)];
	struct nlmsghdr header = { .nlmsg_len = sizeof(message), .nlmsg_type = NLMSG_DONE };
	struct cn_msg envelope = { .id = { CN_IDX_PROC, CN_VAL_PROC }, .len = sizeof(order) };

	memcpy(message, &header, sizeof(header));
	memcpy(message + NLMSG_HDRLEN, &envelope, sizeof(envelope));
	memcpy(message + PAYLOAD_OFFSET, &order, sizeof(order));
	return send(fd, message, sizeof(message), 0) == sizeof(message);
}

/* Events carry the host's PIDs. The kernel gives the host's namespace a fixed number. */
static bool has_host_pids(void)
{
	char link[32] = { 0 };

	return readlink("/proc/self/ns/pid", link, sizeof(link) - 1) > 0 &&
	       strcmp(link, "pid:[4026531836]") == 0;
}

int forks_open(void)
{
	if (!has_host_pids())
		return -1;

	AUTO_CLOSE int fd =
		socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_CONNECTOR);
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = CN_IDX_PROC };
	int size_bytes = QUEUE_BYTES;

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    !send_order(fd, PROC_CN_MCAST_LISTEN))
		return -1;
	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size_bytes, sizeof(size_bytes)))
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size_bytes, sizeof(size_bytes));
	return take_fd(&fd);
}

void forks_close(int fd)
{
	if (fd < 0)
		return;
	send_order(fd,
		   PROC_CN_MCAST_IGNORE); /* Older kernels keep count, and closing is not enough. */
	close(fd);
}

static void apply(const struct proc_event *event, struct map *kin)
{
	const struct fork_proc_event *birth = &event->event_data.fork;
	const struct exit_proc_event *death = &event->event_data.exit;

	if (event->what == PROC_EVENT_FORK && birth->child_pid == birth->child_tgid) {
		if (map_get(kin, birth->parent_tgid))
			map_put(kin, birth->child_pid, true);
		else
			map_remove(kin, birth->child_pid);
	} else if (event->what == PROC_EVENT_EXIT) {
		map_remove(kin, death->process_pid);
	}
}

void forks_follow(int fd, struct map *kin)
{
	bool has_overflowed = false;

	for (int i = 0; fd >= 0 && i < MOST_EVENTS; i++) {
		char message[PAYLOAD_OFFSET + sizeof(struct proc_event)] = { 0 };
		struct sockaddr_nl sender = { 0 };
		struct proc_event event;

		if (recvfrom(fd, message, sizeof(message), 0, (struct sockaddr *)&sender,
			     &(socklen_t){ sizeof(sender) }) < 0) {
			if (errno != ENOBUFS)
				break;
			has_overflowed = true;
		} else if (sender.nl_pid == 0) { /* The kernel. */
			memcpy(&event, message + PAYLOAD_OFFSET, sizeof(event));
			apply(&event, kin);
		}
	}
	if (has_overflowed) /* Any of the PIDs may be a stranger's by now. */
		map_clear(kin);
}
