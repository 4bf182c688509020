#include "column/word_sort.h"

enum { INSERTION_ROWS = 24, ITEMS_BETWEEN_CHECKS = 1 << 18 };

word_summary summarise_words(const sort_item *items, size_t count) {
    word_summary summary = {items[0].word, items[0].word, true};
    for (size_t i = 1; i < count; i++) {
        uint64_t word = items[i].word;
        summary.ascending &= word >= summary.greatest;
        summary.least = word < summary.least ? word : summary.least;
        summary.greatest = word > summary.greatest ? word : summary.greatest;
    }
    return summary;
}

digit choose_digit(word_summary summary, size_t count) {
    unsigned span_bits = bit_width(summary.greatest - summary.least);
    unsigned bits = (unsigned)size_min(size_min(bit_width(count), MOST_DIGIT_BITS), span_bits);
    return (digit){summary.least, span_bits - bits, (size_t)1 << bits};
}

void count_digits(const sort_item *items, size_t count, digit cut, uint32_t *restrict sizes) {
    memset(sizes, 0, cut.bucket_count * sizeof *sizes);
    for (size_t i = 0; i < count; i++)
        sizes[(items[i].word - cut.least) >> cut.shift]++;
}

void scatter_by_digit(const sort_item *items, size_t count, digit cut, uint32_t *restrict next,
                      sort_item *restrict to) {
    for (size_t i = 0; i < count; i++)
        to[next[(items[i].word - cut.least) >> cut.shift]++] = items[i];
}

static void sizes_to_starts(digit cut, uint32_t *buckets) {
    for (uint32_t bucket = 0, start = 0; bucket < cut.bucket_count; bucket++) {
        uint32_t size = buckets[bucket];
        buckets[bucket] = start;
        start += size;
    }
}

/* `from` may be `to`. */
static void insertion_sort(const sort_item *from, sort_item *to, size_t count) {
    for (size_t i = 0; i < count; i++) {
        sort_item item = from[i];
        size_t at = i;
        for (; at > 0 && to[at - 1].word > item.word; at--)
            to[at] = to[at - 1];
        to[at] = item;
    }
}

/* As for times in order that are wanted latest first. Ties keep their order. */
static bool reverse_if_descending(sort_item *items, sort_item *spare, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (items[i].word > items[i - 1].word) return false;
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && items[end].word == items[start].word)
            end++;
        for (size_t i = start; i < end; i++)
            spare[count - end + i - start] = items[i];
    }
    memcpy(items, spare, count * sizeof *items);
    return true;
}

/* Each level of recursion uses up at least five bits of the word. */
void sort_by_word(sort_item *items, sort_item *spare, size_t count) {
    if (count <= INSERTION_ROWS) {
        insertion_sort(items, items, count);
        return;
    }
    word_summary summary = summarise_words(items, count);
    if (summary.ascending || reverse_if_descending(items, spare, count)) return;
    digit cut = choose_digit(summary, count);
    uint32_t ends[MOST_BUCKETS];
    count_digits(items, count, cut, ends);
    sizes_to_starts(cut, ends);
    scatter_by_digit(items, count, cut, ends, spare);
    for (size_t bucket = 0, start = 0; bucket < cut.bucket_count; start = ends[bucket++])
        if (ends[bucket] - start > INSERTION_ROWS) sort_by_word(spare + start, items + start, ends[bucket] - start);
    insertion_sort(spare, items, count);
}

static status sort_in_steps(ctx *cx, sort_item *items, sort_item *spare, size_t count) {
    if (count <= ITEMS_BETWEEN_CHECKS) {
        sort_by_word(items, spare, count);
        return OK;
    }
    word_summary summary = summarise_words(items, count);
    if (summary.ascending) return OK;
    digit cut = choose_digit(summary, count);
    uint32_t ends[MOST_BUCKETS];
    TRY(check_interrupt(cx));
    count_digits(items, count, cut, ends);
    sizes_to_starts(cut, ends);
    for (size_t start = 0; start < count; start += ITEMS_BETWEEN_CHECKS) {
        TRY(check_interrupt(cx));
        scatter_by_digit(items + start, size_min(ITEMS_BETWEEN_CHECKS, count - start), cut, ends, spare);
    }
    for (size_t bucket = 0, start = 0; bucket < cut.bucket_count; start = ends[bucket++]) {
        TRY(check_interrupt(cx));
        TRY(sort_in_steps(cx, spare + start, items + start, ends[bucket] - start));
        memcpy(items + start, spare + start, (ends[bucket] - start) * sizeof *items);
    }
    return OK;
}

status sort_many_by_word(ctx *cx, sort_item *items, size_t count) {
    arena_mark mark = arena_save(&cx->scratch);
    sort_item *spare;
    TRY(ALLOCATE(&cx->scratch, spare, count));
    TRY(sort_in_steps(cx, items, spare, count));
    arena_rewind(&cx->scratch, mark);
    return OK;
}
