/* A roster that has ended, for people and for scripts. */
#pragma once

#include "base/buffer.h"
#include "base/notes.h"
#include "cli/dumping/roster.h"

/* Safe for a terminal. */
void roster_add_text(struct buffer *out, const struct roster *roster, bool bold);

void roster_add_json(struct buffer *out, const struct roster *roster, struct notes *notes);
