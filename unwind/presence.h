/* Whether code that can be unloaded was there when a snapshot was taken. The walker's thread. */
#pragma once

#include "unwind/space.h"

/* False if the evidence is against it, or leaves real doubt. Has later captures bring evidence. */
bool presence_check(struct space *space, const struct snapshot *snapshot,
		    const struct region *region);

/* Whether the process has since ended, or called exec. */
bool presence_image_is_gone(const struct snapshot *snapshot);
