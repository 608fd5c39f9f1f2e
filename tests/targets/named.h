/* Marks an instruction, so that a test can find its address with nm and its line by its name. */
#pragma once

#include "tests/targets/target.h"

#define MARK(name) __asm__ volatile("mark_" #name "_%=: nop" : :)
