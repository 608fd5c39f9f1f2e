/* A sink that feeds several others. One that fails is left out from then on; the rest go on. */
#pragma once

#include "profile/sink.h"

/*
 * The tee copies the array, but does not own the sinks. Its begin, sample and flush fail only when
 * no sink is left. Its end finishes those that are left, and fails if any sink has ever failed.
 * The error then names every failure.
 */
struct sink *tee_create(struct sink *const *sinks, size_t count);

/* The failures so far; NULL if there has been none. */
const struct error *tee_failure(const struct sink *tee);
