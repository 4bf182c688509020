/* keys.h: proves cheaply that an object's keys differ and are not too long.
 * It compares fingerprints and holds only so many, so a refusal proves nothing. */
#pragma once

#include "base/text.h"

enum { MOST_PROVEN_KEYS = 64, LONGEST_PROVEN_KEY = 1024 };

typedef struct key_proof {
    uint64_t buckets; /* a bit for the top six bits of each fingerprint */
    size_t count;
    uint32_t fingerprints[MOST_PROVEN_KEYS];
} key_proof;

static inline void key_proof_start(key_proof *proof) {
    proof->buckets = 0;
    proof->count = 0;
}

static inline uint32_t key_fingerprint(str key) {
    const uint64_t multiplier = 0x9E3779B97F4A7C15;
    const uint8_t *bytes = (const uint8_t *)key.data;
    uint64_t mixed = key.size;
    if (key.size >= sizeof(uint32_t)) {
        uint32_t first, last;
        for (size_t i = sizeof first; i + sizeof last < key.size; i += sizeof first) {
            memcpy(&first, bytes + i, sizeof first);
            mixed = (mixed ^ first) * multiplier;
        }
        memcpy(&first, bytes, sizeof first);
        memcpy(&last, bytes + key.size - sizeof last, sizeof last);
        mixed += (uint64_t)first << 32 | last;
    } else if (key.size > 0) {
        mixed |= (uint64_t)bytes[0] << 8 | (uint64_t)bytes[key.size / 2] << 16 | (uint64_t)bytes[key.size - 1] << 24;
    }
    return (uint32_t)(mixed * multiplier >> 32);
}

static inline bool key_proof_add(key_proof *proof, str key) {
    if (proof->count == MOST_PROVEN_KEYS || key.size > LONGEST_PROVEN_KEY) return false;
    uint32_t fingerprint = key_fingerprint(key);
    uint64_t bucket = (uint64_t)1 << (fingerprint >> 26);
    if (proof->buckets & bucket) {
        for (size_t i = 0; i < proof->count; i++)
            if (proof->fingerprints[i] == fingerprint) return false;
    }
    proof->buckets |= bucket;
    proof->fingerprints[proof->count++] = fingerprint;
    return true;
}

/* A cheaper test that keys differ, which stays in registers and has doubts more often. Zeroed is empty. */
typedef struct key_filter {
    uint64_t seen[2];
    int count;
} key_filter;

/* May read the quote before the key. */
static inline void key_filter_add(key_filter *filter, str key) {
    const uint8_t *first = (const uint8_t *)key.data, *end = first + key.size;
    filter->count++;
    if (__builtin_expect(key.size == 0, false)) return; /* which leaves a doubt */
    filter->seen[0] |= UINT64_C(1) << (*first + 9 * key.size) % 64;
    filter->seen[1] |= UINT64_C(1) << (end[-1] + 8U * end[-2] + key.size) % 64;
}

static inline bool key_filter_is_sure(const key_filter *filter) {
    return __builtin_popcountll(filter->seen[0]) == filter->count ||
           __builtin_popcountll(filter->seen[1]) == filter->count;
}
