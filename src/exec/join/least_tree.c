#include "exec/join/least_tree.h"

enum { BLOCK_BITS = 4, BLOCK_SIZE = 1 << BLOCK_BITS };

status least_tree_build(arena *scope, const int64_t *codes, size_t count, least_tree *out) {
    const int64_t *below = codes;
    *out = (least_tree){.codes = codes};
    for (size_t level = 0; level < LEAST_TREE_LEVELS && count > BLOCK_SIZE; level++) {
        int64_t *least;
        TRY(ALLOCATE(scope, least, divide_up(count, BLOCK_SIZE)));
        for (size_t i = 0; i < count; i++)
            least[i / BLOCK_SIZE] = i % BLOCK_SIZE ? int64_min(least[i / BLOCK_SIZE], below[i]) : below[i];
        below = out->least_of_block[level] = least;
        count = divide_up(count, BLOCK_SIZE);
    }
    return OK;
}

uint32_t least_tree_skip(const least_tree *tree, uint32_t position, uint32_t end, int64_t limit) {
    size_t at = position;
    while (at < end && tree->codes[at] > limit) {
        unsigned bits = 0;
        for (size_t level = 0; level < LEAST_TREE_LEVELS && tree->least_of_block[level]; level++) {
            size_t block = at >> (bits + BLOCK_BITS);
            if (block << (bits + BLOCK_BITS) != at || tree->least_of_block[level][block] <= limit) break;
            bits += BLOCK_BITS;
        }
        at += (size_t)1 << bits;
    }
    return (uint32_t)size_min(at, end);
}
