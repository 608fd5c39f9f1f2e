/* A hash table from 64-bit keys to nonzero numbers or to pointers. `{ 0 }` is an empty one. */
#pragma once

#include "base/hash.h"

struct map_slot {
	uint64_t key;
	union {
		uint64_t value; /* 0 marks a free slot. */
		void *pointer;
	};
};

struct map {
	struct map_slot *slots;
	size_t capacity; /* 0 or a power of two. */
	size_t count;
};

/* The key's slot, or the free one where it would go. The map must have slots. */
static inline struct map_slot *map_slot(const struct map *map, uint64_t key)
{
	size_t mask = map->capacity - 1, i = hash_u64(key) & mask;

	while (map->slots[i].value && map->slots[i].key != key)
		i = (i + 1) & mask;
	return &map->slots[i];
}

/* 0 or NULL if the key is absent. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
	return map->count ? map_slot(map, key)->value : 0;
}

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
	return map->count ? map_slot(map, key)->pointer : NULL;
}

void map_put(struct map *map, uint64_t key, uint64_t value);
void map_put_pointer(struct map *map, uint64_t key, const void *pointer);
void map_remove(struct map *map, uint64_t key);
void map_clear(struct map *map);
void map_deinit(struct map *map);

/* `slot` points at each used slot in turn. The map must not change meanwhile. */
#define map_each(slot, map)                                               \
	for (struct map_slot * (slot) = (map)->slots;                     \
	     (slot) && (slot) < (map)->slots + (map)->capacity; (slot)++) \
		if ((slot)->value)
