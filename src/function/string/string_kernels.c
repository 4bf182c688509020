/* string_kernels.c: most strings are short and of uneven length, so what costs is the mispredicted branch.
 * AVX-512's masked loads handle a string of up to 64 bytes with none; other builds use overlapping words. */
#include "function/string/string_kernels.h"
#include "value/utf8.h"

#if defined(__SSE2__)
#include <immintrin.h>
#endif

/* Up to this size, checking every candidate is cheaper than memmem's tables, and cannot be quadratic. */
enum { SHORT_NEEDLE = 32 };

#if defined(BUILDING_AVX512)

enum { BLOCK = 64 };

static inline __mmask64 first_lanes(size_t count) {
    return _bzhi_u64(UINT64_MAX, (unsigned)size_min(count, BLOCK));
}

static inline uint64_t high_bits(str s) {
    uint64_t found = 0;
    for (size_t at = 0; at < s.size; at += BLOCK)
        found |= _mm512_movepi8_mask(_mm512_maskz_loadu_epi8(first_lanes(s.size - at), s.data + at));
    return found;
}

static inline void copy_bytes(char *to, str s) {
    for (size_t at = 0; at < s.size; at += BLOCK) {
        __mmask64 lanes = first_lanes(s.size - at);
        _mm512_mask_storeu_epi8(to + at, lanes, _mm512_maskz_loadu_epi8(lanes, s.data + at));
    }
}

static inline bool same_bytes(const char *a, str b) {
    if (b.size > BLOCK) return memcmp(a, b.data, b.size) == 0;
    __mmask64 lanes = first_lanes(b.size);
    return !_mm512_cmpneq_epi8_mask(_mm512_maskz_loadu_epi8(lanes, a), _mm512_maskz_loadu_epi8(lanes, b.data));
}

/* A bit for each of the first `count` bytes, up to a block of them, that equals `wanted`. */
static inline uint64_t positions_of(const char *bytes, size_t count, char wanted) {
    __mmask64 lanes = first_lanes(count);
    return _mm512_mask_cmpeq_epi8_mask(lanes, _mm512_maskz_loadu_epi8(lanes, bytes), _mm512_set1_epi8(wanted));
}

static inline uint64_t bytes_from(__m512i bytes, uint8_t least) {
    return _mm512_cmpge_epu8_mask(bytes, _mm512_set1_epi8((char)least));
}

/* Where each first byte has just the continuation bytes that it announces, the characters are all the other bytes. */
static inline size_t character_count(str s) {
    if (s.size > BLOCK - 3) return utf8_length(s);
    __m512i bytes = _mm512_maskz_loadu_epi8(first_lanes(s.size), s.data);
    uint64_t high = _mm512_movepi8_mask(bytes), from_c0 = bytes_from(bytes, 0xC0), continuing = high & ~from_c0;
    uint64_t first = bytes_from(bytes, 0xC2) & ~bytes_from(bytes, 0xF5);
    uint64_t announced = first << 1 | (first & bytes_from(bytes, 0xE0)) << 2 | (first & bytes_from(bytes, 0xF0)) << 3;
    return announced == continuing ? s.size - (size_t)__builtin_popcountll(continuing) : utf8_length(s);
}

#else

enum { BLOCK = 16 };

static inline size_t character_count(str s) {
    return utf8_length(s);
}

static inline uint64_t load_word(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline uint64_t high_bits(str s) {
    uint64_t found = 0;
    if (s.size < sizeof found) {
        for (size_t at = 0; at < s.size; at++)
            found |= (uint8_t)s.data[at];
    } else {
        found = load_word(s.data + s.size - sizeof found);
        for (size_t at = 0; at + sizeof found < s.size; at += sizeof found)
            found |= load_word(s.data + at);
    }
    return found & 0x8080808080808080;
}

static inline void copy_bytes(char *to, str s) {
    if (s.size) memcpy(to, s.data, s.size);
}

static inline bool same_bytes(const char *a, str b) {
    return a[0] == b.data[0] && memcmp(a, b.data, b.size) == 0;
}

static inline uint64_t positions_of(const char *bytes, size_t count, char wanted) {
#if defined(__SSE2__)
    if (count >= BLOCK)
        return (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128((const void *)bytes), _mm_set1_epi8(wanted)));
#endif
    uint64_t found = 0;
    for (size_t i = 0; i < size_min(count, BLOCK); i++)
        found |= (uint64_t)(bytes[i] == wanted) << i;
    return found;
}

#endif

static bool all_ascii(const str *values, size_t count) {
    uint64_t found = 0;
    for (size_t i = 0; i < count && !found; i++)
        found = high_bits(values[i]);
    return !found;
}

/* Compares in full only where the needle's first and last bytes both fit. */
static inline size_t find(str haystack, str needle) {
    if (needle.size > haystack.size) return SIZE_MAX;
    if (needle.size == 0) return 0;
    if (needle.size > SHORT_NEEDLE) {
        const char *found = memmem(haystack.data, haystack.size, needle.data, needle.size);
        return found ? (size_t)(found - haystack.data) : SIZE_MAX;
    }
    size_t last = needle.size - 1, starts = haystack.size - last;
    for (size_t at = 0; at < starts; at += BLOCK) {
        uint64_t candidates = positions_of(haystack.data + at, starts - at, needle.data[0]) &
                              positions_of(haystack.data + at + last, starts - at, needle.data[last]);
        for (; candidates; candidates &= candidates - 1) {
            size_t start = at + (size_t)__builtin_ctzll(candidates);
            if (same_bytes(haystack.data + start, needle)) return start;
        }
    }
    return SIZE_MAX;
}

static void contains(const str *values, size_t count, str needle, uint8_t *results) {
    for (size_t i = 0; i < count; i++)
        results[i] = find(values[i], needle) != SIZE_MAX;
}

static void positions(const str *values, const str *needles, size_t count, int32_t *results) {
    for (size_t i = 0; i < count; i++)
        results[i] = (int32_t)(find(values[i], needles[i]) + 1);
}

static void has_affix(const str *values, size_t count, str affix, bool at_end, uint8_t *results) {
    if (affix.size == 0) {
        memset(results, 1, count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        str value = values[i];
        results[i] = value.size >= affix.size && same_bytes(value.data + (at_end ? value.size - affix.size : 0), affix);
    }
}

static void append(const str *values, size_t count, str *results) {
    for (size_t i = 0; i < count; i++) {
        str value = values[i], result = results[i];
        copy_bytes((char *)result.data + result.size, value);
        results[i].size = result.size + value.size;
    }
}

static void flip_case(char *bytes, size_t size, char first) {
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)(bytes[i] ^ ((uint8_t)(bytes[i] - first) < 26 ? 0x20 : 0));
}

static void lengths(const str *values, size_t count, int32_t *results) {
    for (size_t i = 0; i < count; i++)
        results[i] = (int32_t)character_count(values[i]);
}

const string_kernels ISA(string_kernels) = {all_ascii, lengths,   find,   contains,
                                            positions, has_affix, append, flip_case};
