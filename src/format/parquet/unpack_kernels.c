#include "format/parquet/unpack_kernels.h"

enum { GROUP = 8 }; /* this many numbers fill whole bytes, as many as each has bits */

#ifdef __AVX2__
#include <immintrin.h>

enum { WIDEST_IN_A_LANE = 25 }; /* with up to 7 bits before it in its first byte */

/* Each half of a register loads the bytes of four numbers, and a shuffle gives every number its own four. */
static size_t unpack_groups(uint32_t *out, const char *packed, unsigned width, size_t groups) {
    if (width > WIDEST_IN_A_LANE) return 0;
    int upper_byte = (int)width / 2, skipped = upper_byte * 8;
    __m256i bits = _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32((int)width));
    bits = _mm256_sub_epi32(bits, _mm256_setr_epi32(0, 0, 0, 0, skipped, skipped, skipped, skipped));
    __m256i first_bytes = _mm256_mullo_epi32(_mm256_srli_epi32(bits, 3), _mm256_set1_epi32(0x01010101));
    __m256i shuffle = _mm256_add_epi32(first_bytes, _mm256_set1_epi32(0x03020100));
    __m256i shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7));
    __m256i mask = _mm256_set1_epi32((1 << width) - 1);
    for (size_t i = 0; i < groups; i++, packed += width, out += GROUP) {
        __m256i bytes = _mm256_loadu2_m128i((const __m128i_u *)(packed + upper_byte), (const __m128i_u *)packed);
        __m256i numbers = _mm256_srlv_epi32(_mm256_shuffle_epi8(bytes, shuffle), shifts);
        _mm256_storeu_si256((__m256i_u *)out, _mm256_and_si256(numbers, mask));
    }
    return groups;
}
#else
static size_t unpack_groups(uint32_t *out, const char *packed, unsigned width, size_t groups) {
    for (size_t i = 0; i < groups; i++, packed += width, out += GROUP)
        for (size_t j = 0; j < GROUP; j++)
            out[j] = (uint32_t)unpack_one(packed, width, j);
    return groups;
}
#endif

static void unpack(uint32_t *out, const char *packed, unsigned width, size_t first, size_t count) {
    size_t done = 0;
    for (; done < count && (first + done) % GROUP; done++)
        out[done] = (uint32_t)unpack_one(packed, width, first + done);
    done += GROUP * unpack_groups(out + done, packed + (first + done) / GROUP * width, width, (count - done) / GROUP);
    for (; done < count; done++)
        out[done] = (uint32_t)unpack_one(packed, width, first + done);
}

static uint32_t largest(const uint32_t *numbers, size_t count) {
    uint32_t most = 0;
    for (size_t i = 0; i < count; i++)
        most = numbers[i] > most ? numbers[i] : most;
    return most;
}

static size_t count_from(const uint32_t *numbers, size_t count, uint32_t least) {
    uint32_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += numbers[i] >= least;
    return found;
}

static void mark_below(uint8_t *restrict marks, const uint32_t *numbers, size_t count, uint32_t limit) {
    for (size_t i = 0; i < count; i++)
        marks[i] = numbers[i] < limit;
}

static size_t count_flags(const uint8_t *flags, size_t count) {
    uint32_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += flags[i];
    return found;
}

static inline void spread_fixed(char *restrict out, const char *values, const uint8_t *nulls, size_t count,
                                size_t width) {
    size_t row = 0;
#if defined(BUILDING_AVX512)
    for (size_t lanes = sizeof(__m512i) / width; row + lanes <= count; row += lanes) {
        __m128i flags = _mm_loadu_si128((const __m128i_u *)(nulls + row));
        unsigned filled = _mm_testn_epi8_mask(flags, flags) & ((1U << lanes) - 1);
        __m512i next = _mm512_loadu_si512(values);
        _mm512_storeu_si512(out + row * width, width == sizeof(uint64_t)
                                                   ? _mm512_maskz_expand_epi64((__mmask8)filled, next)
                                                   : _mm512_maskz_expand_epi32((__mmask16)filled, next));
        values += (size_t)__builtin_popcount(filled) * width;
    }
#endif
    for (; row < count; row++) {
        uint64_t value = 0, kept = (uint64_t)nulls[row] - 1;
        memcpy(&value, values, width);
        value &= kept;
        memcpy(out + row * width, &value, width);
        values += width & kept;
    }
}

static void spread(void *out, const void *values, const uint8_t *nulls, size_t count, size_t width) {
    if (width == sizeof(uint64_t))
        spread_fixed(out, values, nulls, count, sizeof(uint64_t));
    else
        spread_fixed(out, values, nulls, count, sizeof(uint32_t));
}

static inline void join_fixed(char *restrict out, const char *streams, size_t stride, size_t width, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < width; byte++)
            out[i * width + byte] = streams[byte * stride + i];
}

static void join_streams(char *out, const char *streams, size_t stride, size_t width, size_t count) {
    switch (width) {
    case 4: join_fixed(out, streams, stride, 4, count); break;
    case 8: join_fixed(out, streams, stride, 8, count); break;
    default: join_fixed(out, streams, stride, width, count); break;
    }
}

static inline void find_fixed_range(const void *numbers, size_t count, size_t width, int64_t flipped, int64_t *least,
                                    int64_t *most) {
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        int64_t code = width == sizeof code ? ((const int64_t *)numbers)[i] : ((const int32_t *)numbers)[i];
        code ^= code >> 63 & flipped;
        low = int64_min(low, code);
        high = int64_max(high, code);
    }
    *least = low;
    *most = high;
}

static void find_range(const void *numbers, size_t count, size_t width, bool are_real, int64_t *least, int64_t *most) {
    if (width == sizeof(int64_t))
        find_fixed_range(numbers, count, sizeof(int64_t), are_real ? INT64_MAX : 0, least, most);
    else
        find_fixed_range(numbers, count, sizeof(int32_t), are_real ? INT32_MAX : 0, least, most);
}

const unpack_kernels ISA(unpack_kernels) = {unpack,      largest, count_from,   mark_below,
                                            count_flags, spread,  join_streams, find_range};
