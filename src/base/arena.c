#include "base/arena.h"

#include <sanitizer/asan_interface.h>
#include <string.h>

enum { FIRST_BLOCK_BYTES = 8 << 10, LARGEST_HEAP_BLOCK_BYTES = 512 << 10, HEADER_BYTES = 64, ALIGNMENT = 16 };

typedef struct arena_block {
    struct arena_block *previous;
    size_t size;
} arena_block;

typedef struct arena_cleanup {
    struct arena_cleanup *previous;
    void (*run)(void *);
    void *object;
} arena_cleanup;

static char *block_start(arena_block *block) {
    return (char *)block + HEADER_BYTES;
}
static char *block_end(arena_block *block) {
    return (char *)block + block->size - ARENA_READ_SLACK;
}

static void free_blocks(memory *budget, arena_block *block) {
    while (block) {
        arena_block *previous = block->previous;
        ASAN_UNPOISON_MEMORY_REGION(block, block->size);
        memory_free(budget, block, block->size);
        block = previous;
    }
}

void arena_release_spare(arena *scope) {
    free_blocks(scope->budget, scope->spare);
    scope->spare = NULL;
}

static arena_block *take_spare(arena *scope, size_t size) {
    for (arena_block **link = &scope->spare; *link; link = &(*link)->previous) {
        arena_block *block = *link;
        if (block->size >= size) {
            *link = block->previous;
            return block;
        }
    }
    arena_release_spare(scope);
    return NULL;
}

static size_t next_block_size(const arena *scope) {
    if (!scope->blocks) return FIRST_BLOCK_BYTES;
    size_t size = scope->blocks->size * 4;
    return size > LARGEST_HEAP_BLOCK_BYTES ? MEMORY_HUGE_PAGE : size;
}

static bool add_block(arena *scope, size_t bytes) {
    size_t size = bytes + HEADER_BYTES + ARENA_READ_SLACK;
    arena_block *block = take_spare(scope, size);
    if (!block) {
        size = size_max(size, next_block_size(scope));
        if (size > LARGEST_HEAP_BLOCK_BYTES) size = divide_up(size, MEMORY_HUGE_PAGE) * MEMORY_HUGE_PAGE;
        block = memory_allocate(scope->budget, size);
        if (!block) return false;
        block->size = size;
        ASAN_POISON_MEMORY_REGION(block_start(block), size - HEADER_BYTES);
    }
    block->previous = scope->blocks;
    scope->blocks = block;
    scope->next = block_start(block);
    scope->end = block_end(block);
    return true;
}

void *arena_allocate(arena *scope, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) return NULL;
    bytes = (bytes + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    bool fits = scope->next && bytes <= (size_t)(scope->end - scope->next);
    if (!fits && !add_block(scope, bytes)) return NULL;
    char *start = scope->next;
    scope->next += bytes;
    ASAN_UNPOISON_MEMORY_REGION(start, bytes + ARENA_READ_SLACK);
    return start;
}

void *arena_new(arena *scope, size_t count, size_t size) {
    void *start = arena_allocate(scope, count, size);
    return start ? memset(start, 0, count * size) : NULL;
}

status arena_defer(arena *scope, void (*cleanup)(void *), void *object) {
    arena_cleanup *entry = arena_allocate(scope, 1, sizeof *entry);
    if (!entry) {
        cleanup(object);
        return ERR_OUT_OF_MEMORY;
    }
    *entry = (arena_cleanup){.previous = scope->cleanups, .run = cleanup, .object = object};
    scope->cleanups = entry;
    return OK;
}

static void free_child(void *child) {
    arena_free(child);
}

status arena_children(arena *parent, size_t count, arena **out) {
    arena *children;
    TRY(NEW(parent, children, count));
    for (size_t i = 0; i < count; i++) {
        children[i].budget = parent->budget;
        TRY(arena_defer(parent, free_child, &children[i]));
    }
    *out = children;
    return OK;
}

size_t arena_bytes(const arena *scope) {
    size_t total = 0;
    for (const arena_block *block = scope->blocks; block; block = block->previous)
        total += block->size;
    return total - (scope->blocks ? (size_t)(scope->end - scope->next) : 0);
}

arena_mark arena_save(const arena *scope) {
    return (arena_mark){.block = scope->blocks, .cleanups = scope->cleanups, .next = scope->next};
}

void arena_rewind(arena *scope, arena_mark mark) {
    while (scope->cleanups != mark.cleanups) {
        arena_cleanup *entry = scope->cleanups;
        scope->cleanups = entry->previous;
        entry->run(entry->object);
    }
    while (scope->blocks != mark.block) {
        arena_block *block = scope->blocks;
        scope->blocks = block->previous;
        block->previous = scope->spare;
        scope->spare = block;
        ASAN_POISON_MEMORY_REGION(block_start(block), block->size - HEADER_BYTES);
    }
    scope->next = mark.next;
    scope->end = mark.block ? block_end(mark.block) : NULL;
    if (mark.block) ASAN_POISON_MEMORY_REGION(mark.next + ARENA_READ_SLACK, (size_t)(scope->end - mark.next));
}

void arena_free(arena *scope) {
    arena_rewind(scope, (arena_mark){0});
    arena_release_spare(scope);
}

bool list_reserve(arena *scope, void *items_address, size_t count, size_t *capacity, size_t item_size) {
    if (count < *capacity) return true;
    size_t larger = size_max(4, count * 2);
    void *items = arena_allocate(scope, larger, item_size);
    if (!items) return false;
    void *old_items;
    memcpy(&old_items, items_address, sizeof old_items);
    if (count) memcpy(items, old_items, count * item_size);
    memcpy(items_address, &items, sizeof items);
    *capacity = larger;
    return true;
}
