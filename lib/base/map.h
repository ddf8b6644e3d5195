/*
 * The one hash table: typed, open addressing, linear probing. A zeroed one is empty.
 *
 *	DEFINE_MAP(tid_map, u32, struct task *, hash_u64, map_equal)
 *
 * defines struct tid_map and tid_map_find, _insert, _slot, _remove and _release. Pointers into a
 * table last until it is next changed.
 */
#pragma once

#include "lib/base/base.h"

static inline u64 hash_u64(u64 value)
{
	__uint128_t product = (__uint128_t)(value ^ 0x2d358dccaa6c78a5ULL) * 0x9e3779b97f4a7c15ULL;

	return (u64)product ^ (u64)(product >> 64);
}

static inline u64 hash_pair(u64 first, u64 second)
{
	return hash_u64(hash_u64(first) + second);
}

u64 hash_bytes(const void *data, size_t size);

static inline u64 hash_string(const char *text)
{
	return hash_bytes(text, strlen(text));
}

#define map_equal(a, b) ((a) == (b))
#define map_equal_strings(a, b) (strcmp(a, b) == 0)
/* For keys that are structures with no padding. */
#define map_hash_struct(key) hash_bytes(&(key), sizeof(key))
#define map_equal_structs(a, b) (memcmp(&(a), &(b), sizeof(a)) == 0)

/* `entry` points to each entry in turn, in no useful order. */
#define map_for_each(entry, map)                                                                 \
	for (__auto_type entry = (map)->entries; entry && entry <= (map)->entries + (map)->mask; \
	     entry++)                                                                            \
		if (entry->tag)

#define DEFINE_MAP(name, key_type, value_type, hash, equal)                                     \
	struct name##_entry {                                                                   \
		key_type key;                                                                   \
		u32 tag; /* low bits of the hash, with the top bit set; 0 when free */          \
		value_type value;                                                               \
	};                                                                                      \
	struct name {                                                                           \
		struct name##_entry *entries;                                                   \
		u32 mask, count;                                                                \
	};                                                                                      \
                                                                                                \
	/* The key's entry, or the free one where it belongs. */                                \
	static inline struct name##_entry *name##_probe(const struct name *map, key_type key,   \
							u32 tag)                                \
	{                                                                                       \
		for (u32 at = tag;; at++) {                                                     \
			struct name##_entry *entry = &map->entries[at & map->mask];             \
			if (!entry->tag || (entry->tag == tag && equal(entry->key, key)))       \
				return entry;                                                   \
		}                                                                               \
	}                                                                                       \
                                                                                                \
	UNUSED static void name##_grow(struct name *map)                                        \
	{                                                                                       \
		struct name old = *map;                                                         \
		map->mask = old.entries ? old.mask * 2 + 1 : 15;                                \
		map->entries = xcalloc((size_t)map->mask + 1, sizeof(*map->entries));           \
		map_for_each(entry, &old) {                                                     \
			u32 at = entry->tag;                                                    \
			while (map->entries[at & map->mask].tag)                                \
				at++;                                                           \
			map->entries[at & map->mask] = *entry;                                  \
		}                                                                               \
		free(old.entries);                                                              \
	}                                                                                       \
                                                                                                \
	/* Starts loading the key's entry into the cache. */                                    \
	UNUSED static inline void name##_prefetch(const struct name *map, key_type key)         \
	{                                                                                       \
		if (map->entries)                                                               \
			prefetch(&map->entries[hash(key) & map->mask]);                         \
	}                                                                                       \
                                                                                                \
	/* The key's value, or NULL. */                                                         \
	UNUSED static inline value_type *name##_find(const struct name *map, key_type key)      \
	{                                                                                       \
		if (!map->count)                                                                \
			return NULL;                                                            \
		struct name##_entry *entry = name##_probe(map, key, hash(key) | BIT(31));       \
		return entry->tag ? &entry->value : NULL;                                       \
	}                                                                                       \
                                                                                                \
	/* The key's entry, added with a zeroed value if it was absent. */                      \
	UNUSED static inline struct name##_entry *name##_insert(struct name *map, key_type key) \
	{                                                                                       \
		if (unlikely(map->count >= map->mask - map->mask / 4))                          \
			name##_grow(map);                                                       \
		u32 tag = hash(key) | BIT(31);                                                  \
		struct name##_entry *entry = name##_probe(map, key, tag);                       \
		if (!entry->tag) {                                                              \
			entry->key = key;                                                       \
			entry->tag = tag;                                                       \
			map->count++;                                                           \
		}                                                                               \
		return entry;                                                                   \
	}                                                                                       \
                                                                                                \
	/* The same, giving the value. */                                                       \
	UNUSED static inline value_type *name##_slot(struct name *map, key_type key)            \
	{                                                                                       \
		return &name##_insert(map, key)->value;                                         \
	}                                                                                       \
                                                                                                \
	UNUSED static inline void name##_remove(struct name *map, key_type key)                 \
	{                                                                                       \
		if (!name##_find(map, key))                                                     \
			return;                                                                 \
		u32 gap = name##_probe(map, key, hash(key) | BIT(31)) - map->entries;           \
		for (u32 at = gap + 1; map->entries[at & map->mask].tag; at++) {                \
			struct name##_entry *entry = &map->entries[at & map->mask];             \
			if (((at - entry->tag) & map->mask) >= at - gap) {                      \
				map->entries[gap & map->mask] = *entry;                         \
				gap = at;                                                       \
			}                                                                       \
		}                                                                               \
		memset(&map->entries[gap & map->mask], 0, sizeof(*map->entries));               \
		map->count--;                                                                   \
	}                                                                                       \
                                                                                                \
	UNUSED static inline void name##_release(struct name *map)                              \
	{                                                                                       \
		free(map->entries);                                                             \
		*map = (struct name){ 0 };                                                      \
	}

DEFINE_MAP(u32_map, u64, u32, hash_u64, map_equal)
DEFINE_MAP(u64_map, u64, u64, hash_u64, map_equal)
/* Does not copy its keys. */
DEFINE_MAP(string_map, const char *, u32, hash_string, map_equal_strings)
