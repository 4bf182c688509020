/* unpack_kernels.h: the inner loops of Parquet's encodings. They read up to 64 bytes past their input. */
#pragma once

#include "base/cpu.h"
#include "base/text.h"

typedef struct unpack_kernels {
    /* Numbers `first` to `first + count - 1` of those packed, lowest bit first, in 0 to 32 bits each. */
    void (*unpack)(uint32_t *out, const char *packed, unsigned width, size_t first, size_t count);

    uint32_t (*largest)(const uint32_t *numbers, size_t count);
    size_t (*count_from)(const uint32_t *numbers, size_t count, uint32_t least); /* how many are `least` or more */
    void (*mark_below)(uint8_t *marks, const uint32_t *numbers, size_t count, uint32_t limit);
    size_t (*count_flags)(const uint8_t *flags, size_t count); /* which are 0 or 1 */

    /* Gives each row that is not NULL the next of the values, of 4 or 8 bytes, and the others 0. */
    void (*spread)(void *out, const void *values, const uint8_t *nulls, size_t count, size_t width);

    /* Interleaves `width` streams of bytes that start `stride` apart. */
    void (*join_streams)(char *out, const char *streams, size_t stride, size_t width, size_t count);

    /* Of integers or reals of 4 or 8 bytes. Reals give their bits, with all but the sign flipped where that is set:
     * those codes are in order, with NaNs beyond either end. */
    void (*find_range)(const void *numbers, size_t count, size_t width, bool are_real, int64_t *least, int64_t *most);
} unpack_kernels;

DECLARE_KERNELS(unpack_kernels);

/* One packed number of 0 to 64 bits. */
static inline uint64_t unpack_one(const char *packed, unsigned width, size_t index) {
    size_t bit = index * width;
    uint64_t low;
    memcpy(&low, packed + bit / 8, sizeof low);
    if (width <= 56) return (low >> bit % 8) & ((UINT64_C(1) << width) - 1);
    uint128 both = (uint128)(uint8_t)packed[bit / 8 + sizeof low] << 64 | low;
    return (uint64_t)(both >> bit % 8) & (UINT64_MAX >> (64 - width));
}
