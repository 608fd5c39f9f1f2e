/*
 * A filter between the readers and a sink, after which every frame has a name: addresses are looked
 * up in their binaries, each once, and mangled names are demangled. It takes several profiles.
 */
#pragma once

#include "base/notes.h"
#include "cli/options.h"
#include "profile/sink.h"

/* It does not own `next`. NULL if a file of --binary cannot be read. */
struct sink *input_names_create(const struct options *options, struct sink *next,
				struct notes *notes, struct error *err);

/* Adds notes on the names that are missing, and why. */
void input_names_conclude(struct sink *names);
