/*
 * What processes share, so that each costs no descriptors of its own: modules and root
 * directories. Both are counted references, and any thread may call these functions.
 */
#pragma once

#include "base/notes.h"
#include "unwind/module.h"

struct pool *pool_create(struct notes *notes);

/* After every reference has been released. */
void pool_destroy(struct pool *pool);

/* A number that has not been given out before. */
uint64_t pool_serial(struct pool *pool);

/* The module of the file with this device, inode, size and time; NULL if there is none yet. */
struct module *pool_find_module(struct pool *pool, const struct stat *status);

/*
 * Takes over `fd`. Returns the module with that content: a known one with the same build id,
 * size and ending (a stripped copy has fewer names), or a new one. NULL if it is not an ELF file,
 * or if modules have used up their share of descriptors.
 */
struct module *pool_add_module(struct pool *pool, int fd);

struct module *pool_hold_module(struct pool *pool, struct module *module);

/* The last few modules that nobody holds stay loaded, for the next short-lived process. */
void pool_release_module(struct pool *pool, struct module *module);

/* Takes over an open directory, and returns the one descriptor for it. -1 stays -1. */
int pool_add_root(struct pool *pool, int fd);
void pool_release_root(struct pool *pool, int fd);
