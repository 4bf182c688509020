/* find.c: where one string occurs in another, in time that is linear in both. */
#include "function/string/string_kernels.h"
#include "function/string/support.h"

size_t find_bytes(const ctx *cx, str haystack, size_t from, str needle) {
    if (from > haystack.size) return NOT_FOUND;
    size_t found = KERNELS(cx, string_kernels)->find(str_slice(haystack, from, haystack.size), needle);
    return found == NOT_FOUND ? NOT_FOUND : from + found;
}

static size_t find_starting_within(const ctx *cx, str haystack, size_t from, size_t limit, str needle) {
    return find_bytes(cx, str_slice(haystack, 0, limit + needle.size - 1), from, needle);
}

/* Only the forward search is linear whatever the needle. Stretches double until one has a match, and then halve. */
static size_t find_long_bytes_before(const ctx *cx, str haystack, size_t limit, str needle) {
    size_t last = NOT_FOUND;
    for (size_t reach = needle.size; last == NOT_FOUND && limit > 0; reach *= 2) {
        size_t from = limit - size_min(limit, reach);
        last = find_starting_within(cx, haystack, from, limit, needle);
        if (last == NOT_FOUND) limit = from;
    }
    while (last != NOT_FOUND && last + 1 < limit) {
        size_t middle = last + (limit - last) / 2;
        size_t later = find_starting_within(cx, haystack, middle, limit, needle);
        if (later == NOT_FOUND)
            limit = middle;
        else
            last = later;
    }
    return last;
}

static size_t find_bytes_before(const ctx *cx, str haystack, size_t limit, str needle) {
    enum { LONGEST_SHORT_NEEDLE = 32 };
    if (needle.size > haystack.size) return NOT_FOUND;
    limit = size_min(limit, haystack.size - needle.size + 1);
    if (needle.size > LONGEST_SHORT_NEEDLE) return find_long_bytes_before(cx, haystack, limit, needle);
    for (const char *start; (start = memrchr(haystack.data, needle.data[0], limit));) {
        limit = (size_t)(start - haystack.data);
        if (str_equal((str){start, needle.size}, needle)) return limit;
    }
    return NOT_FOUND;
}

/* Whether the match at `at` is there again one period on. Only the bytes that it newly covers need comparing. */
static bool match_repeats(str haystack, size_t at, str needle, size_t period, bool backward) {
    if (backward) return at >= period && memcmp(haystack.data + at - period, needle.data, period) == 0;
    size_t end = at + needle.size;
    return period <= haystack.size - end &&
           memcmp(haystack.data + end, needle.data + needle.size - period, period) == 0;
}

size_t find_occurrence(const ctx *cx, str haystack, size_t edge, str needle, int64_t number) {
    bool backward = number < 0;
    size_t at = backward ? find_bytes_before(cx, haystack, edge, needle) : find_bytes(cx, haystack, edge, needle);
    size_t gap = needle.size; /* between the last two; up to half the needle, it is the needle's least period */
    for (int64_t seen = 1; at != NOT_FOUND && seen < int64_max(number, -number); seen++) {
        size_t last = at;
        if (gap <= needle.size / 2 && match_repeats(haystack, at, needle, gap, backward))
            at = backward ? at - gap : at + gap;
        else
            at = backward ? find_bytes_before(cx, haystack, at, needle) : find_bytes(cx, haystack, at + 1, needle);
        gap = backward ? last - at : at - last;
    }
    return at;
}
