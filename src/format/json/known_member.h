/* known_member.h: records mostly repeat their keys in order, and spell them alike. So the text from the end of one
 * value to the start of the next is remembered, and where it comes again it is neither scanned nor looked up. */
#pragma once

#include "base/string_set.h"
#include "value/json/scan.h"

enum { KNOWN_MEMBER_WORDS = 4 };

/* What was last met at one position in an object. Zeroed matches nothing. */
typedef struct known_member {
    uint64_t spelling[KNOWN_MEMBER_WORDS];
    size_t size;
    size_t number; /* of its key, or NOT_IN_SET */
} known_member;

/* Reads up to a word past the ends, as a block and an arena allow. The size is not 0. */
static inline bool same_padded_bytes(const char *a, const char *b, size_t size) {
    for (size_t at = 0;; at += sizeof(uint64_t)) {
        uint64_t first, second;
        memcpy(&first, a + at, sizeof first);
        memcpy(&second, b + at, sizeof second);
        if (size - at <= sizeof first) return (first ^ second) << 8 * (sizeof first - (size - at)) == 0;
        if (first != second) return false;
    }
}

static inline bool is_same_padded_key(str a, str b) {
    return a.size == b.size && (a.size == 0 || same_padded_bytes(a.data, b.data, a.size));
}

static inline bool repeats_member(const json_cursor *in, const known_member *known) {
    if (known->size == 0 || known->size > (size_t)(in->end - in->next)) return false;
    return same_padded_bytes(in->next, (const char *)known->spelling, known->size);
}

/* As json_next_member, and leaves the key's number among `keys` in `known`. `key` is set only if it had to be read. */
static inline bool next_known_member(json_cursor *in, const string_set *keys, known_member *known, str *key) {
    const char *start = in->next;
    if (repeats_member(in, known)) {
        in->next += known->size;
        in->just_opened = false;
        return true;
    }
    if (!json_next_member(in, key)) return false;
    size_t size = (size_t)(in->next - start);
    known->size = size <= sizeof known->spelling ? size : 0;
    known->number = string_set_find(keys, *key);
    memcpy(known->spelling, start, known->size);
    return true;
}
