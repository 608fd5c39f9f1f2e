#include "base/channel.h"

#include "base/clock.h"

void parcel_list_add(struct parcel_list *list, struct parcel *parcel)
{
	parcel->next = NULL;
	*(list->first ? &list->last->next : &list->first) = parcel;
	list->last = parcel;
	list->size_bytes += parcel->size_bytes;
}

struct parcel *parcel_list_take(struct parcel_list *list)
{
	struct parcel *parcel = list->first;

	if (parcel) {
		list->first = parcel->next;
		list->size_bytes -= parcel->size_bytes;
	}
	return parcel;
}

void channel_init(struct channel *channel, size_t limit_bytes)
{
	pthread_condattr_t monotonic;

	*channel = (struct channel){ .limit_bytes = limit_bytes };
	pthread_mutex_init(&channel->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&channel->changed, &monotonic);
	pthread_condattr_destroy(&monotonic);
}

void channel_deinit(struct channel *channel)
{
	pthread_cond_destroy(&channel->changed);
	pthread_mutex_destroy(&channel->lock);
}

static void append(struct channel *channel, struct parcel_list *list, size_t waking_bytes)
{
	struct parcel_list *waiting = &channel->waiting;

	if (!list->first)
		return;
	pthread_mutex_lock(&channel->lock);
	*(waiting->first ? &waiting->last->next : &waiting->first) = list->first;
	waiting->last = list->last;
	waiting->size_bytes += list->size_bytes;

	bool wakes = waiting->size_bytes >= waking_bytes;

	pthread_mutex_unlock(&channel->lock);
	if (wakes)
		pthread_cond_broadcast(&channel->changed);
	*list = (struct parcel_list){ 0 };
}

void channel_send(struct channel *channel, struct parcel_list *list)
{
	append(channel, list, 0);
}

void channel_send_quietly(struct channel *channel, struct parcel_list *list)
{
	append(channel, list, channel->limit_bytes / 16);
}

static bool is_full(const struct channel *channel)
{
	return channel->waiting.size_bytes >= channel->limit_bytes;
}

bool channel_has_room(struct channel *channel)
{
	pthread_mutex_lock(&channel->lock);
	bool full = is_full(channel);
	pthread_mutex_unlock(&channel->lock);
	return !full;
}

void channel_wait_for_room(struct channel *channel)
{
	pthread_mutex_lock(&channel->lock);
	while (is_full(channel))
		pthread_cond_wait(&channel->changed, &channel->lock);
	pthread_mutex_unlock(&channel->lock);
}

static struct parcel *receive(struct channel *channel, bool wait)
{
	pthread_mutex_lock(&channel->lock);
	while (wait && !channel->waiting.first && !channel->closed)
		pthread_cond_wait(&channel->changed, &channel->lock);

	bool was_full = is_full(channel);
	struct parcel *parcel = parcel_list_take(&channel->waiting);

	pthread_mutex_unlock(&channel->lock);
	if (was_full)
		pthread_cond_broadcast(&channel->changed);
	return parcel;
}

struct parcel *channel_receive(struct channel *channel)
{
	return receive(channel, true);
}

bool channel_wait_until(struct channel *channel, int64_t deadline_ns)
{
	struct timespec deadline = timespec_from_ns(deadline_ns);
	bool has_news;

	pthread_mutex_lock(&channel->lock);
	while (!(has_news = channel->waiting.first || channel->closed) &&
	       pthread_cond_timedwait(&channel->changed, &channel->lock, &deadline) == 0)
		;
	pthread_mutex_unlock(&channel->lock);
	return has_news;
}

struct parcel *channel_try_receive(struct channel *channel)
{
	return receive(channel, false);
}

void channel_close(struct channel *channel)
{
	pthread_mutex_lock(&channel->lock);
	channel->closed = true;
	pthread_mutex_unlock(&channel->lock);
	pthread_cond_broadcast(&channel->changed);
}
