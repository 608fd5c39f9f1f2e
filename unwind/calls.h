/* Whether a word on the stack can be a return address, and from which function. */
#pragma once

#include "unwind/walk.h"

enum link {
	LINK_NONE = 1, /* No call precedes the address, or it cannot lead to the callee. */
	LINK_POSSIBLE, /* The call, or a tail call after it, goes through a pointer. */
	LINK_CERTAIN,
};

/* Whether execution can return to `address`. Generated code gets the benefit of the doubt. */
bool calls_is_return_address(struct walk *walk, uint64_t address);

/* Whether the call before `return_address` can have led to the function that `callee` is in. */
enum link calls_link(struct walk *walk, uint64_t return_address, const struct raw_frame *callee);

/*
 * The return addresses of all direct calls in a region that lead to the function of `callee`, as an
 * index into walker->sites, where a 0 ends them. The first time, this reads all the region's code.
 */
size_t calls_find_sites(struct walk *walk, const struct region *region,
			const struct raw_frame *callee);

/* The function that the call before `return_address` enters, past any PLT; 0 if unknown. */
uint64_t calls_callee(struct walk *walk, uint64_t return_address);
