#include "exec/join/least_tree.h"

enum { BLOCK_BITS = 4, BLOCK_SIZE = 1 << BLOCK_BITS };

status least_tree_build(arena *scope, const int64_t *codes, size_t count, least_tree *out) {
    *out = (least_tree){.levels = {codes}};
    for (size_t level = 1; count > BLOCK_SIZE; level++) {
        const int64_t *below = out->levels[level - 1];
        int64_t *least;
        TRY(ALLOCATE(scope, least, divide_up(count, BLOCK_SIZE)));
        for (size_t first = 0; first < count; first += BLOCK_SIZE) {
            int64_t found = below[first];
            for (size_t i = first + 1; i < size_min(count, first + BLOCK_SIZE); i++)
                found = int64_min(found, below[i]);
            least[first / BLOCK_SIZE] = found;
        }
        out->levels[level] = least;
        count = divide_up(count, BLOCK_SIZE);
    }
    return OK;
}

/* Climbs a level at the end of each block, and comes down through the first block that holds such a code. */
uint32_t least_tree_skip(const least_tree *tree, uint32_t position, uint32_t end, int64_t limit) {
    size_t at = position, level = 0;
    for (;;) {
        if (at << (level * BLOCK_BITS) >= end) return end;
        if (tree->levels[level][at] <= limit) break;
        if (++at % BLOCK_SIZE == 0 && level + 1 < LEAST_TREE_LEVELS && tree->levels[level + 1]) {
            at /= BLOCK_SIZE;
            level++;
        }
    }
    while (level-- > 0) {
        at *= BLOCK_SIZE;
        while (tree->levels[level][at] > limit)
            at++;
    }
    return (uint32_t)size_min(at, end);
}
