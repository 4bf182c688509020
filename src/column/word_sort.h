/* word_sort.h: a stable radix sort of references by 64-bit words, most significant digit first. */
#pragma once

#include "base/context.h"

enum { MOST_DIGIT_BITS = 11, MOST_BUCKETS = 1 << MOST_DIGIT_BITS };

typedef struct __attribute__((packed, aligned(4))) sort_item {
    uint64_t word;
    uint32_t ref;
} sort_item;

/* The word that sorts as a signed order code does. */
static inline uint64_t word_of_code(int64_t code) {
    return (uint64_t)(code ^ INT64_MIN);
}

/* `spare` has room for as many items. It cannot be interrupted, so it is for items that about fit the cache. */
void sort_by_word(sort_item *items, sort_item *spare, size_t count);

/* The same for any number of items, with its spare room in scratch memory. */
MUST_USE status sort_many_by_word(ctx *cx, sort_item *items, size_t count);

/* The steps of one pass, for a caller that shares them among threads. */
typedef struct word_summary {
    uint64_t least, greatest;
    bool ascending;
} word_summary;

/* The leading bits of word - least. */
typedef struct digit {
    uint64_t least;
    unsigned shift;
    size_t bucket_count;
} digit;

word_summary summarise_words(const sort_item *items, size_t count);
digit choose_digit(word_summary summary, size_t count);
void count_digits(const sort_item *items, size_t count, digit cut, uint32_t *restrict sizes);
void scatter_by_digit(const sort_item *items, size_t count, digit cut, uint32_t *restrict next, sort_item *restrict to);
