/* A queue between threads that knows how many bytes wait in it. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Embedded in whatever is sent. */
struct parcel {
	struct parcel *next;
	size_t size_bytes;
};

/* Parcels in order, owned by one thread. `{ 0 }` is empty. */
struct parcel_list {
	struct parcel *first, *last;
	size_t size_bytes;
};

void parcel_list_add(struct parcel_list *list, struct parcel *parcel);

/* Removes the first parcel; NULL if there is none. */
struct parcel *parcel_list_take(struct parcel_list *list);

struct channel {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct parcel_list waiting;
	size_t limit_bytes;
	bool closed;
};

void channel_init(struct channel *channel, size_t limit_bytes);
void channel_deinit(struct channel *channel);

/* Moves the list's parcels in. It never waits or refuses: keeping the limit is up to the sender. */
void channel_send(struct channel *channel, struct parcel_list *list);

/* The same, but a receiver that waits is woken only if the channel is filling up. */
void channel_send_quietly(struct channel *channel, struct parcel_list *list);

bool channel_has_room(struct channel *channel);
void channel_wait_for_room(struct channel *channel);

/* Waits for a parcel. NULL once the channel is closed and empty. */
struct parcel *channel_receive(struct channel *channel);

/* Waits for a parcel or the close, until a time on CLOCK_MONOTONIC. False if neither came. */
bool channel_wait_until(struct channel *channel, int64_t deadline_ns);

/* NULL if nothing waits. */
struct parcel *channel_try_receive(struct channel *channel);

void channel_close(struct channel *channel);
