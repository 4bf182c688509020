#include "column/word_map_kernels.h"

#if defined(__AVX512F__)
#include <immintrin.h>
#endif

enum { STEP_ROWS = 2048, CACHED_CELLS = 1 << 17, WORD_LANES = 0x55 };

/* Without a branch, whose misprediction would throw away the loads of the rows behind it. */
static inline uint64_t value_in_line(const word_slot *line, uint64_t word) {
#if defined(__AVX512F__)
    __m512i slots = _mm512_load_si512(line);
    __mmask8 found = _mm512_mask_cmpeq_epi64_mask(WORD_LANES, slots, _mm512_set1_epi64((long long)word));
    return (uint64_t)_mm_cvtsi128_si64(
        _mm512_castsi512_si128(_mm512_maskz_compress_epi64(_kshiftli_mask8(found, 1), slots)));
#else
    uint64_t value = 0;
    for (size_t i = SLOTS_PER_LINE; i-- > 0;) {
        uint64_t same = -(uint64_t)(line[i].word == word);
        value = (line[i].value.id_plus_one & same) | (value & ~same);
    }
    return value;
#endif
}

/* Words whose lines are full and lack them are put off, so that their next lines can be prefetched too. */
static void find_some_in_slots(const word_layout *layout, const uint64_t *words, size_t count,
                               slot_value *restrict values) {
    const word_slot *slots = layout->slots;
    unsigned shift = layout->shift;
    uint64_t homes[STEP_ROWS];
    uint16_t overflowed[STEP_ROWS];
    size_t overflow_count = 0, prefetched = layout->capacity > CACHED_SLOTS ? count : 0;
    for (size_t i = 0; i < count; i++)
        homes[i] = home_slot(words[i], shift);
    for (size_t i = 0; i < size_min(prefetched, PREFETCH_ROWS); i++)
        PREFETCH(&slots[homes[i]]);
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_ROWS < prefetched) PREFETCH(&slots[homes[i + PREFETCH_ROWS]]);
        const word_slot *line = &slots[homes[i]];
        uint64_t value = value_in_line(line, words[i]);
        values[i].id_plus_one = value;
        if ((value == 0) & (line[SLOTS_PER_LINE - 1].value.id_plus_one != 0)) {
            PREFETCH(line + SLOTS_PER_LINE);
            overflowed[overflow_count++] = (uint16_t)i;
        }
    }
    for (size_t i = 0; i < overflow_count; i++) {
        size_t row = overflowed[i];
        values[row] = probe(layout, homes[row] + SLOTS_PER_LINE, words[row])->value;
    }
}

static void find_in_slots(const word_layout *layout, const uint64_t *words, size_t count, slot_value *values) {
    for (size_t start = 0; start < count; start += STEP_ROWS)
        find_some_in_slots(layout, words + start, size_min(STEP_ROWS, count - start), values + start);
}

static void find_cells(const word_layout layout, const uint64_t *words, size_t count, uint32_t *restrict places) {
    for (size_t i = 0; i < count; i++)
        places[i] = cell_of(&layout, words[i]);
}

KEEP_SCALAR static void read_cells(const uint32_t *cells, size_t prefetched, size_t count, uint32_t *restrict places) {
    size_t i = 0;
    for (; i + PREFETCH_ROWS < prefetched; i++) {
        PREFETCH(&cells[places[i + PREFETCH_ROWS]]);
        places[i] = cells[places[i]];
    }
#pragma GCC unroll 8
    for (; i < count; i++)
        places[i] = cells[places[i]];
}

static void find_in_cells(const word_layout *layout, const uint64_t *words, size_t count, uint32_t *ids) {
    find_cells(*layout, words, count, ids);
    read_cells(layout->cells, layout->capacity > CACHED_CELLS ? count : 0, count, ids);
}

static uint32_t add_to_cells(const word_layout *layout, const uint64_t *words, size_t count, uint32_t next_id,
                             uint32_t *restrict ids) {
    uint32_t *cells = layout->cells;
    find_cells(*layout, words, count, ids);
    for (size_t i = 0; i < count; i++) {
        uint32_t *cell = &cells[ids[i]], is_new = *cell == NO_ROW;
        ids[i] = *cell = *cell & (next_id | (is_new - 1));
        next_id += is_new;
    }
    return next_id;
}

/* Gives the word's value, which is `offered` if it is new. */
static inline uint64_t add_to_lines(const word_layout *layout, size_t at, uint64_t word, uint64_t offered) {
#if defined(__AVX512F__)
    __m512i wanted = _mm512_maskz_set1_epi64(WORD_LANES, (long long)word);
    __m512i entry = _mm512_mask_set1_epi64(wanted, WORD_LANES << 1, (long long)offered);
    for (;; at = (at + SLOTS_PER_LINE) & (layout->capacity - 1)) {
        word_slot *line = &layout->slots[at];
        __m512i slots = _mm512_load_si512(line);
        unsigned equal = _mm512_cmpeq_epi64_mask(slots, wanted), empty = equal >> 1 & WORD_LANES;
        unsigned stops = (equal & WORD_LANES) | empty;
        if (!stops) continue;
        uint64_t held = line[__builtin_ctz(stops) / 2].value.id_plus_one;
        _mm512_store_si512(line, _mm512_mask_mov_epi64(slots, (__mmask8)((stops & -stops & empty) * 3), entry));
        return held | (offered & -(uint64_t)(held == 0));
    }
#else
    word_slot *slot = probe_lines(layout, at, word);
    uint64_t held = slot->value.id_plus_one;
    *slot = (word_slot){word, {held | (offered & -(uint64_t)(held == 0))}};
    return slot->value.id_plus_one;
#endif
}

static uint32_t add_to_slots(const word_layout layout, const uint64_t *words, size_t count, uint32_t next_id,
                             uint32_t *restrict ids) {
    uint64_t homes[STEP_ROWS], offered = next_id + (uint64_t)1;
    for (size_t start = 0; start < count; start += STEP_ROWS) {
        size_t step = size_min(STEP_ROWS, count - start), prefetched = layout.capacity > CACHED_SLOTS ? step : 0;
        for (size_t i = 0; i < step; i++)
            homes[i] = home_slot(words[start + i], layout.shift);
        for (size_t i = 0; i < size_min(prefetched, PREFETCH_ROWS); i++)
            PREFETCH(&layout.slots[homes[i]]);
        for (size_t i = 0; i < step; i++) {
            if (i + PREFETCH_ROWS < prefetched) PREFETCH(&layout.slots[homes[i + PREFETCH_ROWS]]);
            uint64_t value = add_to_lines(&layout, homes[i], words[start + i], offered);
            ids[start + i] = (uint32_t)value - 1;
            offered += value == offered;
        }
    }
    return (uint32_t)offered - 1;
}

static uint32_t add(const word_layout *layout, const uint64_t *words, size_t count, uint32_t next_id, uint32_t *ids) {
    if (layout->cells) return add_to_cells(layout, words, count, next_id, ids);
    return add_to_slots(*layout, words, count, next_id, ids);
}

static void extend(word_box *extent, const uint64_t *words, size_t count) {
    word_box box = *extent;
    for (size_t i = 0; i < count; i++) {
        int32_t high = (int32_t)(words[i] >> 32), low = (int32_t)words[i];
        box.high.least = high < box.high.least ? high : box.high.least;
        box.high.greatest = high > box.high.greatest ? high : box.high.greatest;
        box.low.least = low < box.low.least ? low : box.low.least;
        box.low.greatest = low > box.low.greatest ? low : box.low.greatest;
    }
    *extent = box;
}

const word_map_kernels ISA(word_map_kernels) = {find_in_slots, find_in_cells, add, extend};
