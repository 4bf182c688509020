#include "function/comparison_kernels.h"

#ifdef BUILDING_AVX512
#include <immintrin.h>
#endif

#define EQUAL(a, b) ((a) == (b))
#define LESS(a, b) ((a) < (b))
#define NAME(word) word##_int8
#define VALUE int8_t
#include "function/blend_loops.inc"
#include "function/comparison_loops.inc"
#define NAME(word) word##_int16
#define VALUE int16_t
#include "function/blend_loops.inc"
#include "function/comparison_loops.inc"
#define NAME(word) word##_int32
#define VALUE int32_t
#include "function/blend_loops.inc"
#include "function/comparison_loops.inc"
#define NAME(word) word##_int64
#define VALUE int64_t
#include "function/blend_loops.inc"
#include "function/comparison_loops.inc"
#define NAME(word) word##_int128
#define VALUE int128
#include "function/comparison_loops.inc"
#undef EQUAL
#undef LESS

/* NaN equals itself, and is greater than any number. */
#define EQUAL(a, b) (((a) == (b)) | (((a) != (a)) & ((b) != (b))))
#define LESS(a, b) (((a) < (b)) | (((a) == (a)) & ((b) != (b))))
#define NAME(word) word##_float
#define VALUE float
#include "function/comparison_loops.inc"
#define NAME(word) word##_double
#define VALUE double
#include "function/comparison_loops.inc"
#undef EQUAL
#undef LESS

/* Most unequal strings differ in their size or at one end, which saves the call to memcmp. */
SPECIALISED bool strings_equal(str a, str b) {
    if (a.size != b.size || a.size == 0) return a.size == b.size;
    bool ends_match = (a.data[0] == b.data[0]) & (a.data[a.size - 1] == b.data[a.size - 1]);
    return ends_match && (a.size <= 2 || memcmp(a.data, b.data, a.size) == 0);
}

SPECIALISED bool string_less(str a, str b) {
    if (a.size && b.size && a.data[0] != b.data[0]) return (uint8_t)a.data[0] < (uint8_t)b.data[0];
    return str_compare(a, b) < 0;
}

#define EQUAL strings_equal
#define LESS string_less
#define NAME(word) word##_bytes
#define VALUE str
#include "function/comparison_loops.inc"

static size_t select_true(const uint8_t *truth, size_t count, uint32_t *restrict positions) {
    size_t found = 0, at = 0;
#ifdef BUILDING_AVX512
    __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    for (; at + 16 <= count; at += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(truth + at));
        __mmask16 chosen = _mm_test_epi8_mask(bytes, bytes);
        _mm512_storeu_si512(positions + found, _mm512_maskz_compress_epi32(chosen, lanes));
        found += (size_t)__builtin_popcount(chosen);
        lanes = _mm512_add_epi32(lanes, _mm512_set1_epi32(16));
    }
#else
    for (; at + 16 <= count; at += 16) {
        uint64_t words[2];
        memcpy(words, truth + at, sizeof words);
        if ((words[0] | words[1]) == 0) continue;
        for (size_t i = at; i < at + 16; i++) {
            positions[found] = (uint32_t)i;
            found += truth[i];
        }
    }
#endif
    for (; at < count; at++) {
        positions[found] = (uint32_t)at;
        found += truth[at];
    }
    return found;
}

SPECIALISED void blend_wide(char *restrict values, const uint8_t *restrict mask, const char *restrict replacements,
                            size_t step, size_t count) {
    enum { WIDTH = 16 };
    for (size_t i = 0; i < count; i++) {
        uint64_t kept[2], offered[2], chosen = -(uint64_t)mask[i];
        memcpy(kept, values + i * WIDTH, WIDTH);
        memcpy(offered, replacements + i * step * WIDTH, WIDTH);
        kept[0] ^= (kept[0] ^ offered[0]) & chosen;
        kept[1] ^= (kept[1] ^ offered[1]) & chosen;
        memcpy(values + i * WIDTH, kept, WIDTH);
    }
}

static void blend(void *values, const uint8_t *mask, kernel_input replacements, size_t count, size_t width) {
    switch (width) {
    case 1: blend_int8(values, mask, replacements, count); break;
    case 2: blend_int16(values, mask, replacements, count); break;
    case 4: blend_int32(values, mask, replacements, count); break;
    case 8: blend_int64(values, mask, replacements, count); break;
    default:
        if (replacements.is_constant)
            blend_wide(values, mask, replacements.data, 0, count);
        else
            blend_wide(values, mask, replacements.data, 1, count);
    }
}

const comparison_kernels ISA(comparison_kernels) = {
    .compare =
        {
            [STORE_INT8] = compare_int8,
            [STORE_INT16] = compare_int16,
            [STORE_INT32] = compare_int32,
            [STORE_INT64] = compare_int64,
            [STORE_INT128] = compare_int128,
            [STORE_FLOAT] = compare_float,
            [STORE_DOUBLE] = compare_double,
            [STORE_BYTES] = compare_bytes,
        },
    .select = select_true,
    .blend = blend,
};
