/* arena.h: memory freed by lifetime. An arena belongs to one thread at a time.
 * ERR_OUT_OF_MEMORY needs no fail(): the API layer describes it. */
#pragma once

#include "base/memory.h"

/* Every allocation may be read, though not written, this far past its end: kernels load whole vectors. */
enum { ARENA_READ_SLACK = 64 };

typedef struct arena {
    memory *budget; /* an arena is ready once this is set and the rest is zero */
    struct arena_block *blocks, *spare;
    struct arena_cleanup *cleanups;
    char *next, *end;
} arena;

typedef struct arena_mark {
    struct arena_block *block;
    struct arena_cleanup *cleanups;
    char *next;
} arena_mark;

/* Both check count * size, align to 16 bytes, and give NULL on failure. arena_new zeroes. */
MUST_USE void *arena_allocate(arena *scope, size_t count, size_t size);
MUST_USE void *arena_new(arena *scope, size_t count, size_t size);

/* Runs `cleanup` when the arena is freed or rewound past this point, or at once on failure. */
MUST_USE status arena_defer(arena *scope, void (*cleanup)(void *), void *object);

/* `count` arenas, such as one for each worker, that end no later than `parent`. */
MUST_USE status arena_children(arena *parent, size_t count, arena **out);

size_t arena_bytes(const arena *scope); /* in use, leaving out its children */

arena_mark arena_save(const arena *scope);
void arena_rewind(arena *scope, arena_mark mark);
void arena_release_spare(arena *scope); /* frees the blocks that rewinding has kept for reuse */
void arena_free(arena *scope);          /* leaves it empty and usable */

static inline status allocated(const void *pointer) {
    return pointer ? OK : ERR_OUT_OF_MEMORY;
}

/* TRY(NEW(scope, pointer, count)) gives zeroed elements, and ALLOCATE uninitialised ones. */
#define NEW(scope, pointer, count) allocated((pointer) = arena_new(scope, count, sizeof *(pointer)))
#define ALLOCATE(scope, pointer, count) allocated((pointer) = arena_allocate(scope, count, sizeof *(pointer)))

/* A growing array in an arena; zeroed is empty. TRY(PUSH(scope, &list, item)) appends. */
#define LIST(item_type)                                                                                                \
    struct {                                                                                                           \
        item_type *items;                                                                                              \
        size_t count, capacity;                                                                                        \
    }
#define PUSH(scope, list, ...)                                                                                         \
    (list_reserve(scope, &(list)->items, (list)->count, &(list)->capacity, sizeof *(list)->items)                      \
         ? ((list)->items[(list)->count] = (__VA_ARGS__), (list)->count++, OK)                                         \
         : ERR_OUT_OF_MEMORY)

MUST_USE bool list_reserve(arena *scope, void *items_address, size_t count, size_t *capacity, size_t item_size);

typedef LIST(size_t) index_list;
