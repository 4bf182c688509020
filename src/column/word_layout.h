/* word_layout.h: where word_map keeps its words. */
#pragma once

#include "column/word_map.h"

/* A word's probe starts at the beginning of a cache line, so one comparison of that line nearly always ends it. */
enum { SLOTS_PER_LINE = 4, CACHED_SLOTS = 1 << 15 };

typedef union slot_value {
    uint64_t id_plus_one; /* 0 in an empty slot */
    const struct long_string *string;
} slot_value;

typedef struct word_slot {
    uint64_t word;
    slot_value value;
} word_slot;

#define WHOLE_BOX ((word_box){{INT32_MIN, INT32_MAX}, {INT32_MIN, INT32_MAX}})
#define EMPTY_BOX ((word_box){{INT32_MAX, INT32_MIN}, {INT32_MAX, INT32_MIN}})

static inline uint32_t half_span(half_range range) {
    return (uint32_t)range.greatest - (uint32_t)range.least;
}

/* The last cell for a word outside the box. */
static inline uint32_t cell_of(const word_layout *layout, uint64_t word) {
    uint32_t row = (uint32_t)(word >> 32) - (uint32_t)layout->box.high.least;
    uint32_t column = (uint32_t)word - (uint32_t)layout->box.low.least;
    bool row_fits = row <= half_span(layout->box.high), column_fits = column <= half_span(layout->box.low);
    return (row_fits & column_fits) ? row * (half_span(layout->box.low) + 1) + column : (uint32_t)layout->capacity;
}

static inline size_t home_slot(uint64_t word, unsigned shift) {
    return mix_word(word) >> shift & ~(size_t)(SLOTS_PER_LINE - 1);
}

/* The first slot from `at` that holds the word, or else the empty one where it belongs. */
static inline word_slot *probe(const word_layout *layout, size_t at, uint64_t word) {
    at &= layout->capacity - 1;
    while (layout->slots[at].word != word && layout->slots[at].value.id_plus_one)
        at = (at + 1) & (layout->capacity - 1);
    return &layout->slots[at];
}

/* The same from the start of a line, without a branch that depends on how full it is. */
static inline word_slot *probe_lines(const word_layout *layout, size_t at, uint64_t word) {
    for (;; at = (at + SLOTS_PER_LINE) & (layout->capacity - 1)) {
        word_slot *line = &layout->slots[at];
        size_t passed = 0, goes_on = 1;
        for (size_t i = 0; i < SLOTS_PER_LINE; i++) {
            goes_on &= (line[i].word != word) & (line[i].value.id_plus_one != 0);
            passed += goes_on;
        }
        if (!goes_on) return line + passed;
    }
}

size_t word_layout_bytes(const word_layout *layout);
void word_layout_free(memory *budget, word_layout *layout);

bool box_may_get_cells(word_box extent); /* if enough words come */

/* Makes room for `count` words in all, within the map's extent. A failure leaves the map as it was. */
MUST_USE status word_map_reserve(ctx *cx, word_map *map, size_t count);
