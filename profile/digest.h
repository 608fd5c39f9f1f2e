/* Hashes of a sample's content. They are the same in every catalog, so sinks key tables on them. */
#pragma once

#include "profile/sample.h"

uint64_t frames_digest(const struct location *const *frames, size_t depth);
uint64_t labels_digest(const struct label *labels, size_t count);
