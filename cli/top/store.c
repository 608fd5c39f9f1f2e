#include "cli/top/store.h"

/* Every refresh walks the whole tally, and a pause copies it. */
#define STORE_LIMIT_BYTES (TALLY_LIMIT_BYTES / 4)

static struct store *lock(struct sink *sink)
{
	struct store *store = CONTAINER_OF(sink, struct store, sink);

	pthread_mutex_lock(&store->lock);
	return store;
}

static bool unlock(struct store *store, bool result)
{
	pthread_mutex_unlock(&store->lock);
	return result;
}

static bool store_begin(struct sink *sink, const struct profile_header *header, struct error *err)
{
	struct store *store = lock(sink);

	store->has_begun = true;
	store->start_unix_ns = header->start_unix_ns;
	return unlock(store, store->tally->sink.begin(&store->tally->sink, header, err));
}

static bool store_sample(struct sink *sink, const struct sample *sample, struct error *err)
{
	struct store *store = lock(sink);

	return unlock(store, store->tally->sink.sample(&store->tally->sink, sample, err));
}

static bool store_flush(struct sink *sink, const struct profile_footer *footer, struct error *err)
{
	struct store *store = lock(sink);
	struct profile_footer since_reset = *footer;

	since_reset.duration_ns -= store->reset_at_ns;
	return unlock(store, store->tally->sink.flush(&store->tally->sink, &since_reset, err));
}

static void store_destroy(struct sink *sink)
{
	store_deinit(CONTAINER_OF(sink, struct store, sink));
}

void store_init(struct store *store)
{
	*store = (struct store){
		.sink = { store_begin, store_sample, store_flush, store_flush, store_destroy },
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.tally = tally_create(STORE_LIMIT_BYTES),
	};
}

void store_deinit(struct store *store)
{
	tally_destroy(store->tally);
	tally_destroy(store->paused);
}

void store_toggle_pause(struct store *store)
{
	if (store->paused) {
		tally_destroy(TAKE(store->paused));
		return;
	}
	store->paused = tally_create(TALLY_NO_LIMIT);
	pthread_mutex_lock(&store->lock);
	if (store->has_begun)
		tally_replay(store->tally, &store->paused->sink, &(struct error){ 0 });
	pthread_mutex_unlock(&store->lock);
}

void store_reset(struct store *store)
{
	tally_destroy(TAKE(store->paused));
	pthread_mutex_lock(&store->lock);

	struct tally *old = store->tally;
	struct profile_header header = old->header;

	store->tally = tally_create(STORE_LIMIT_BYTES);
	store->reset_at_ns += old->footer.duration_ns;
	header.start_unix_ns = store->start_unix_ns + store->reset_at_ns;
	if (store->has_begun)
		store->tally->sink.begin(&store->tally->sink, &header, &(struct error){ 0 });
	pthread_mutex_unlock(&store->lock);
	tally_destroy(old);
}

const struct tally *store_hold(struct store *store)
{
	pthread_mutex_lock(&store->lock);
	return store->paused ?: store->tally;
}

void store_release(struct store *store)
{
	pthread_mutex_unlock(&store->lock);
}
