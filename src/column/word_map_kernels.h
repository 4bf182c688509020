/* word_map_kernels.h: a batch of words against word_map's table. */
#pragma once

#include "column/word_layout.h"

typedef struct word_map_kernels {
    /* The value in each word's first slot; 0 if it has none. */
    void (*find_in_slots)(const word_layout *layout, const uint64_t *words, size_t count, slot_value *values);
    void (*find_in_cells)(const word_layout *layout, const uint64_t *words, size_t count, uint32_t *ids);

    /* For a layout that has room. New words take ids from `next_id` on, and the one after theirs is returned. */
    uint32_t (*add)(const word_layout *layout, const uint64_t *words, size_t count, uint32_t next_id, uint32_t *ids);

    void (*extend)(word_box *extent, const uint64_t *words, size_t count);
} word_map_kernels;

DECLARE_KERNELS(word_map_kernels);
