#include "base/map.h"

#define FIRST_CAPACITY 256

static void place(struct map *map, struct map_entry entry) {
    size_t slot = map_home(map, entry.key);
    while (map->entries[slot].key) slot = (slot + 1) & (map->capacity - 1);
    map->entries[slot] = entry;
    map->count++;
}

static bool grow(struct map *map) {
    struct map larger = {.capacity = map->capacity ? 2 * map->capacity : FIRST_CAPACITY};
    larger.entries = pages_new(larger.capacity * sizeof *larger.entries);
    if (!larger.entries) return false;
    for (size_t slot = 0; slot < map->capacity; slot++)
        if (map->entries[slot].key) place(&larger, map->entries[slot]);
    map_clear(map);
    *map = larger;
    return true;
}

bool map_insert(struct map *map, uint64_t key, uint64_t value) {
    ASSERT(key && !map_find(map, key));
    if (4 * (map->count + 1) > 3 * map->capacity && !grow(map)) return false;
    place(map, (struct map_entry){key, value});
    return true;
}

bool map_remove(struct map *map, uint64_t key, uint64_t *value) {
    uint64_t *found = map_find(map, key);
    if (!found) return false;
    if (value) *value = *found;
    size_t mask = map->capacity - 1, hole = (size_t)((char *)found - (char *)map->entries) / sizeof *map->entries;
    /* Close the gap, so that searches need no tombstones. */
    for (size_t slot = (hole + 1) & mask; map->entries[slot].key; slot = (slot + 1) & mask) {
        if (((slot - map_home(map, map->entries[slot].key)) & mask) >= ((slot - hole) & mask)) {
            map->entries[hole] = map->entries[slot];
            hole = slot;
        }
    }
    map->entries[hole].key = 0;
    map->count--;
    return true;
}

void map_clear(struct map *map) {
    pages_free(map->entries, map->capacity * sizeof *map->entries);
    *map = (struct map){0};
}
