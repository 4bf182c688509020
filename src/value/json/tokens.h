/* tokens.h: the scanner's inner steps, for the loops of this folder.
 * Each after_ function reads one thing at `at` and gives the position after it, or NULL if it is malformed.
 * Passing the position along keeps it in a register; the cursor lags behind, near where a failure lies. */
#pragma once

#include "base/limits.h"
#include "value/json/keys.h"
#include "value/json/scan.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#define HOT static inline __attribute__((always_inline))

const char *json_after_unusual_string(json_cursor *in, const char *start, char quote, str *out);
const char *json_after_word(const json_cursor *in, const char *start, json_scalar *out);
const char *json_after_container(json_cursor *in, const char *at);

HOT bool move_to(json_cursor *in, const char *at) {
    if (!at) return json_reject(in);
    in->next = at;
    return true;
}

HOT const char *after_mark(json_cursor *in, const json_mark *mark) {
    in->mark = mark + 1;
    return mark_place(in->index, *mark) + 1;
}

/* Most strings are short, so wider vectors would not repay a call through the kernel table. */
HOT const char *find_special(const char *next, const char *end, char quote) {
#if defined(__SSE2__)
    for (; end - next >= (ptrdiff_t)sizeof(__m128i); next += sizeof(__m128i)) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)next);
        __m128i controls = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(' ' - 1)), bytes);
        __m128i marks =
            _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(quote)), _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        unsigned found = (unsigned)_mm_movemask_epi8(_mm_or_si128(controls, marks));
        if (found) return next + __builtin_ctz(found);
    }
#endif
    while (next < end && *next != quote && *next != '\\' && (uint8_t)*next >= ' ')
        next++;
    return next;
}

HOT const char *after_contents(json_cursor *in, const char *start, char quote, str *out) {
    const char *at = find_special(start, in->end, quote);
    if (__builtin_expect(at == in->end || *at != quote, false)) {
        str decoded; /* so that `out` can stay in registers */
        in->next = at;
        at = json_after_unusual_string(in, start, quote, out ? &decoded : NULL);
        if (out) *out = at ? decoded : (str){0};
        return at;
    }
    if (out) *out = (str){start, (size_t)(at - start)};
    return at + 1;
}

HOT const char *after_string(json_cursor *in, const char *at, str *out) {
    if (__builtin_expect(*at == '"', true)) return after_contents(in, at + 1, '"', out);
    return *at == '\'' && (in->leniency & JSON_SINGLE_QUOTES) ? after_contents(in, at + 1, '\'', out) : NULL;
}

/* NULL at the end too, so that there is always a character to look at. */
HOT const char *after_space(const char *at, const char *end) {
    for (; at < end; at++)
        if (__builtin_expect((uint8_t)*at > ' ', true) || !json_is_space(*at)) return at;
    return NULL;
}

/* At least one. */
HOT const char *after_digits(const char *at, const char *end) {
    const char *start = at;
    while (at < end && ascii_is_digit(*at))
        at++;
    return at == start ? NULL : at;
}

HOT const char *after_number(json_cursor *in, const char *first_digit, json_scalar *out) {
    const char *end = in->end, *at = after_digits(first_digit, end);
    if (!at || (*first_digit == '0' && at - first_digit > 1 && !(in->leniency & JSON_LEADING_ZEROS))) return NULL;
    ptrdiff_t marks = 0;
    if (at < end && *at == '.') {
        marks++;
        at = after_digits(at + 1, end);
    }
    out->has_exponent = at && at < end && (*at == 'e' || *at == 'E');
    if (out->has_exponent) {
        ptrdiff_t before_digits = end - at > 1 && (at[1] == '+' || at[1] == '-') ? 2 : 1;
        in->saw_unusual = true;
        marks += before_digits;
        at = after_digits(at + before_digits, end);
    }
    out->is_integer = marks == 0;
    if (!at || at - first_digit - marks > MAX_JSON_DIGITS) return NULL;
    return in->depth > 0 || at == end || json_is_space(*at) ? at : NULL;
}

HOT bool spells(const char *at, const char *end, str word) {
    if (end - at <= (ptrdiff_t)word.size || memcmp(at, word.data, word.size) != 0) return false;
    return !ascii_is_letter(at[word.size]) && !ascii_is_digit(at[word.size]);
}

HOT const char *after_bare(json_cursor *in, const char *at, json_scalar *out) {
    const char *digit = *at == '-' && in->end - at > 1 ? at + 1 : at;
    if (ascii_is_digit(*digit)) return after_number(in, digit, out);
    if (spells(at, in->end, STR("false"))) return at + STR("false").size;
    if (spells(at, in->end, STR("true")) || spells(at, in->end, STR("null"))) return at + STR("true").size;
    return json_after_word(in, at, out);
}

/* A key and its colon. */
HOT const char *after_key(json_cursor *in, const char *at, str *out) {
    at = after_string(in, at, out);
    if (at) at = after_space(at, in->end);
    return at && *at == ':' ? at + 1 : NULL;
}

HOT const char *after_proven_key(json_cursor *in, const char *at, key_proof *proof) {
    str key = {0};
    at = after_key(in, at, &key);
    return at && key_proof_add(proof, key) ? at : NULL;
}

HOT const char *after_value(json_cursor *in, const char *at) {
    if (*at == '"' || *at == '\'') return after_string(in, at, NULL);
    return *at == '{' || *at == '[' ? json_after_container(in, at) : after_bare(in, at, &(json_scalar){0});
}

/* The first item of the container at `at`, or its closer. */
HOT const char *after_opener(json_cursor *in, const char *at) {
    return ++in->depth > MAX_JSON_DEPTH ? NULL : after_space(at + 1, in->end);
}

/* Moves from the end of an item to the next one. When there is none, *at is where the closer should be. */
HOT bool has_next_item(const char **at, const char *end) {
    if (*at) *at = after_space(*at, end);
    if (!*at || **at != ',') return false;
    *at = after_space(*at + 1, end);
    return *at != NULL;
}

HOT const char *after_closer(json_cursor *in, const char *at, char closer) {
    if (!at || *at != closer) return NULL;
    in->depth--;
    return at + 1;
}
