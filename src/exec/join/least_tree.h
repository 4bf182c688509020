/* least_tree.h: finds the next code that is at most a limit, in logarithmic time, from the least code of each block. */
#pragma once

#include "base/arena.h"

enum { LEAST_TREE_LEVELS = 8 };

typedef struct least_tree {
    const int64_t *levels[LEAST_TREE_LEVELS]; /* the codes, the least of each block of those, and so on */
} least_tree;

MUST_USE status least_tree_build(arena *scope, const int64_t *codes, size_t count, least_tree *out);

/* The first such position from `position` on, or else `end`. */
uint32_t least_tree_skip(const least_tree *tree, uint32_t position, uint32_t end, int64_t limit);
