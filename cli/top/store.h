/*
 * What top has seen since its start or last reset, in bounded memory. The sink is for the namer's
 * thread, and the rest for the main thread.
 */
#pragma once

#include <pthread.h>

#include "profile/tally.h"

struct store {
	struct sink sink; /* Never fails. */

	pthread_mutex_t lock; /* For these four. */
	struct tally *tally;
	int64_t reset_at_ns; /* Into the recording. */
	int64_t start_unix_ns;
	bool has_begun;

	struct tally *paused; /* What is shown meanwhile; else NULL. */
};

void store_init(struct store *store);
void store_deinit(struct store *store);

/* Freezes what is shown, or thaws it. Samples are kept either way. */
void store_toggle_pause(struct store *store);

/* Forgets every sample, and ends a pause. */
void store_reset(struct store *store);

/* What is shown; it does not change until store_release(). It may have no header yet. */
const struct tally *store_hold(struct store *store);
void store_release(struct store *store);
