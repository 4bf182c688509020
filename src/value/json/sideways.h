/* sideways.h: a group of 64-byte strides of text, held as eight planes that each have one bit of every byte.
 * A few logical operations on the planes find a character in the whole group, and shifts and additions on the results
 * relate neighbours. For AVX-512 only. */
#pragma once

#include "base/text.h"

#include <immintrin.h>
#include <limits.h>

/* Beyond the AVX-512 level. json_index_create checks for it. */
#define WITH_BYTE_PERMUTES __attribute__((target("avx512vbmi,avx512vbmi2,gfni")))

#define SIDEWAYS static inline __attribute__((always_inline)) WITH_BYTE_PERMUTES

/* A mask for each stride of a group. */
typedef uint64_t lanes __attribute__((vector_size(64)));

enum {
    STRIDE_BYTES = 64,
    GROUP_STRIDES = sizeof(lanes) / sizeof(uint64_t),
    GROUP_BYTES = GROUP_STRIDES * STRIDE_BYTES
};

typedef struct sideways_text {
    lanes planes[CHAR_BIT], present;
    lanes searched; /* where characters are looked for; never beyond ASCII */
} sideways_text;

SIDEWAYS lanes lanes_load(const uint64_t *masks) {
    lanes loaded;
    memcpy(&loaded, masks, sizeof loaded);
    return loaded;
}

SIDEWAYS bool any_bit(lanes bits) {
    return _mm512_test_epi64_mask((__m512i)bits, (__m512i)bits) != 0;
}

/* Gives each stride the mask of the one before it, and keeps `masks` for the next group. */
SIDEWAYS lanes of_stride_before(lanes masks, lanes *last) {
    lanes moved = (lanes)_mm512_alignr_epi64((__m512i)masks, (__m512i)*last, GROUP_STRIDES - 1);
    *last = masks;
    return moved;
}

/* The bytes that lie `distance` after those of `bytes`. */
SIDEWAYS lanes later(lanes bytes, int distance, lanes *last) {
    lanes before = of_stride_before(bytes, last);
    return (lanes)_mm512_shldv_epi64((__m512i)bytes, (__m512i)before, _mm512_set1_epi64(distance));
}

/* Sets the first byte after each of `from` that is not among `passed`, and clears those of `passed` on the way.
 * The rest of `passed` is set. A stride must not be all `passed`. */
SIDEWAYS lanes next_beyond(lanes from, lanes passed, lanes *last) {
    lanes sum = from + (from | passed);
    return sum + (of_stride_before(from | (passed & ~sum), last) >> (STRIDE_BYTES - 1));
}

SIDEWAYS lanes plane_matching(const sideways_text *text, int bit, char character) {
    return character >> bit & 1 ? text->planes[bit] : ~text->planes[bit];
}

/* The compiler shares these between characters. */
SIDEWAYS lanes with_low_bits(const sideways_text *text, char character) {
    return plane_matching(text, 0, character) & plane_matching(text, 1, character) & plane_matching(text, 2, character);
}

SIDEWAYS lanes with_high_bits(const sideways_text *text, char character) {
    return text->searched & plane_matching(text, 6, character) & plane_matching(text, 5, character) &
           plane_matching(text, 4, character);
}

SIDEWAYS lanes spelling(const sideways_text *text, char character) {
    return with_high_bits(text, character) & plane_matching(text, 3, character) & with_low_bits(text, character);
}

SIDEWAYS lanes first_bytes(size_t size) {
    static const uint64_t offsets[] = {0, 64, 128, 192, 256, 320, 384, 448};
    lanes begun = (lanes)(lanes_load(offsets) < size), whole = (lanes)(lanes_load(offsets) + STRIDE_BYTES <= size);
    return whole | (begun & ((UINT64_C(1) << size % STRIDE_BYTES) - 1));
}

SIDEWAYS __m512i byte_numbers(void) {
    return (__m512i)((lanes){0, 1, 2, 3, 4, 5, 6, 7} * 0x0808080808080808 + 0x0706050403020100);
}

/* Each word is transposed as a matrix of bits. Then three rounds part the even bytes from the odd. */
SIDEWAYS void fill_planes(const char *start, size_t size, lanes *planes) {
    const __m512i reversal = byte_numbers() ^ _mm512_set1_epi8(7),
                  bits = _mm512_set1_epi64((int64_t)0x8040201008040201);
    const __m512i evens = _mm512_add_epi8(byte_numbers(), byte_numbers()), odds = evens | _mm512_set1_epi8(1);
    __m512i parts[GROUP_STRIDES], parted[GROUP_STRIDES];
    for (size_t i = 0; i < GROUP_STRIDES; i++) {
        const void *stride = (const void *)((uintptr_t)start + i * STRIDE_BYTES);
        size_t left = size - size_min(size, i * STRIDE_BYTES);
        uint64_t present = _bzhi_u64(UINT64_MAX, (unsigned)size_min(left, STRIDE_BYTES));
        __m512i bytes = size == GROUP_BYTES ? _mm512_loadu_si512(stride) : _mm512_maskz_loadu_epi8(present, stride);
        parts[i] = _mm512_gf2p8affine_epi64_epi8(bits, _mm512_shuffle_epi8(bytes, reversal), 0);
    }
    for (int round = 0; round < 3; round++) {
        for (size_t i = 0; i < GROUP_STRIDES; i++)
            parted[i] = _mm512_permutex2var_epi8(parts[2 * (i % 4)], i < 4 ? evens : odds, parts[2 * (i % 4) + 1]);
        for (size_t i = 0; i < GROUP_STRIDES; i++)
            parts[i] = parted[i];
    }
    for (size_t i = 0; i < GROUP_STRIDES; i++)
        planes[i] = (lanes)parts[i];
}

/* Up to a group's worth of bytes. */
SIDEWAYS sideways_text read_sideways(const char *start, size_t size) {
    enum { PREFETCH_BYTES = 2048 };
    for (size_t at = 0; at < GROUP_BYTES; at += STRIDE_BYTES)
        __builtin_prefetch((const void *)((uintptr_t)start + PREFETCH_BYTES + at));
    sideways_text text;
    fill_planes(start, size, text.planes);
    text.present = first_bytes(size);
    text.searched = text.present & ~text.planes[CHAR_BIT - 1];
    return text;
}
