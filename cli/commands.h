/* Each command is defined in the file of its name. */
#pragma once

#include "cli/options.h"

extern const struct command command_record;
extern const struct command command_convert;
