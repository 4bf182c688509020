/* index_kernels.c: builds a json_index in three steps, none of which looks at most bytes on their own.
 * 1. For each group of 64-byte strides, token_masks.h finds what is inside strings, and checks the tokens outside.
 * 2. The marks among them are listed.
 * 3. The marks must nest as containers do.
 * Exponents are rarer, and go to the steps of tokens.h. */
#include "value/json/index.h"

#if defined(BUILDING_AVX512)

#include "value/json/token_masks.h"
#include "value/json/tokens.h"

HOT bool ends_atom(char c) {
    return c == ',' || c == '}' || c == ']' || json_is_space(c);
}

/* `marks` are bytes that follow a digit, and can only start an exponent. */
static bool are_exponents(str document, size_t at, uint64_t marks) {
    json_cursor in = json_cursor_of(NULL, document, 0);
    in.depth = 1;
    for (; marks; marks &= marks - 1) {
        const char *mark = in.next + at + __builtin_ctzll(marks), *start = mark;
        while (start > in.next && (ascii_is_digit(start[-1]) || start[-1] == '.'))
            start--;
        const char *after = after_number(&in, start, &(json_scalar){0});
        if (!after || after <= mark || after == in.end || !ends_atom(*after)) return false;
    }
    return true;
}

/* May write a few more marks than it should. */
SIDEWAYS json_mark *write_marks(json_mark *out, const char *start, size_t at, uint64_t bits) {
    json_mark *end = out + __builtin_popcountll(bits);
    enum { LANES = 16 };
    __m512i characters = _mm512_maskz_loadu_epi8(bits, start),
            base = _mm512_set1_epi32((int)(at << MARK_CHARACTER_BITS));
    __m512i offsets = _mm512_mask_compress_epi8(byte_numbers(), bits, byte_numbers());
    characters = _mm512_mask_compress_epi8(characters, bits, characters);
    for (;;) {
        __m512i marks = _mm512_slli_epi32(_mm512_cvtepu8_epi32(_mm512_castsi512_si128(offsets)), MARK_CHARACTER_BITS);
        _mm512_storeu_si512(out, marks | base | _mm512_cvtepu8_epi32(_mm512_castsi512_si128(characters)));
        out += LANES;
        if (__builtin_expect(out >= end, true)) return end;
        offsets = _mm512_alignr_epi32(offsets, offsets, LANES / sizeof(uint32_t));
        characters = _mm512_alignr_epi32(characters, characters, LANES / sizeof(uint32_t));
    }
}

/* Whether a group within a string has no quote, backslash or control character, and so needs no other look. */
SIDEWAYS bool is_plain_prose(const char *start, lanes *beyond_ascii) {
    __m512i all = _mm512_setzero_si512();
    for (size_t at = 0; at < GROUP_BYTES; at += STRIDE_BYTES) {
        __m512i bytes = _mm512_loadu_si512(start + at);
        __mmask64 plain = _mm512_cmpge_epu8_mask(bytes, _mm512_set1_epi8(' '));
        plain = _mm512_mask_cmpneq_epi8_mask(plain, bytes, _mm512_set1_epi8('"'));
        if (_mm512_mask_cmpneq_epi8_mask(plain, bytes, _mm512_set1_epi8('\\')) != UINT64_MAX) return false;
        all |= bytes;
    }
    *beyond_ascii |= (lanes)(all & _mm512_set1_epi8(INT8_MIN));
    return true;
}

/* Steps 1 and 2. Gives the end of the marks, or NULL. */
SIDEWAYS json_mark *list_marks(json_index *index, str document) {
    token_check check = {0};
    json_mark *marks = index->marks;
    escape_check escapes = {0};
    for (size_t first = 0; first < document.size; first += GROUP_BYTES) {
        size_t size = size_min(document.size - first, GROUP_BYTES);
        bool may_be_prose = check.ends_in_string && !escapes.is_pending && size == GROUP_BYTES;
        if (may_be_prose && is_plain_prose(document.data + first, &check.beyond_ascii)) continue;
        sideways_text text = read_sideways(document.data + first, size);
        lanes quotes = spelling(&text, '"'), backslashes = spelling(&text, '\\'), faults = {0}, marked, exponents;
        if (__builtin_expect(any_bit(backslashes) || escapes.is_pending, false))
            faults = check_escapes(&escapes, &text, backslashes, &quotes);
        faults |= check_tokens(&check, &text, quotes, &marked, &exponents);
        if (marks > index->marks + index->capacity) return NULL;
        for (size_t at = 0; at < size; at += STRIDE_BYTES)
            marks = write_marks(marks, document.data + first + at, first + at, marked[at / STRIDE_BYTES]);
        if (__builtin_expect(!any_bit(faults | exponents), true)) continue;
        if (any_bit(faults)) return NULL;
        index->has_exponents = true;
        for (size_t lane = 0; lane < GROUP_STRIDES; lane++)
            if (!are_exponents(document, first + lane * STRIDE_BYTES, exponents[lane])) return NULL;
    }
    index->has_escapes = escapes.has_any;
    index->has_spaces = any_bit(check.spaces);
    index->is_ascii = !any_bit(check.beyond_ascii);
    return ends_within_word(&check) || ends_within_pair(&escapes) ? NULL : marks;
}

/* Step 3. Each of these takes an opener, and gives the mark after its closer, or NULL. */
static const json_mark *past_proven(const json_index *index, const json_mark *opener, unsigned depth);
static const json_mark *past_unproven(const json_index *index, const json_mark *opener, unsigned depth);

HOT const json_mark *past_any(const json_index *index, const json_mark *opener, unsigned depth, bool proves_keys) {
    return proves_keys ? past_proven(index, opener, depth) : past_unproven(index, opener, depth);
}

HOT const json_mark *close_container(const json_index *index, const json_mark *opener, const json_mark *closer) {
    if (mark_character(*closer) != mark_character(*opener) + ('}' - '{')) return NULL;
    index->spans[opener - index->marks] = (uint32_t)(closer - opener);
    return closer + 1;
}

static bool prove_keys(const json_index *index, const json_mark *mark, const json_mark *end) {
    key_proof proof;
    key_proof_start(&proof);
    for (; mark != end; mark = past_value_after(index, mark + 1))
        if (!key_proof_add(&proof, key_after(index, mark))) return false;
    return true;
}

HOT bool has_doubts(const key_filter *keys, const json_mark *opener, const json_mark *closer) {
    return !key_filter_is_sure(keys) || (*closer - *opener) >> MARK_CHARACTER_BITS > LONGEST_PROVEN_KEY;
}

HOT const json_mark *past_object(const json_index *index, const json_mark *opener, unsigned depth, bool proves_keys) {
    const json_mark *mark = opener;
    key_filter keys = {0};
    if (depth > MAX_JSON_DEPTH) return NULL;
    if (mark_character(mark[1]) == '}')
        return spelling_after(index, mark).size ? NULL : close_container(index, opener, mark + 1);
    do {
        if (mark_character(mark[1]) != ':') return NULL;
        if (proves_keys) key_filter_add(&keys, key_after(index, mark));
        mark += 2;
        if (mark_opens(*mark) && !(mark = past_any(index, mark, depth + 1, proves_keys))) return NULL;
    } while (mark_character(*mark) == ',');
    if (proves_keys && has_doubts(&keys, opener, mark) && !prove_keys(index, opener, mark)) return NULL;
    return close_container(index, opener, mark);
}

HOT const json_mark *past_container(const json_index *index, const json_mark *opener, unsigned depth,
                                    bool proves_keys) {
    if (mark_character(*opener) == '{') return past_object(index, opener, depth, proves_keys);
    if (depth > MAX_JSON_DEPTH) return NULL;
    const json_mark *mark = opener;
    do {
        mark++;
        if (mark_character(*mark) == '{')
            mark = past_object(index, mark, depth + 1, proves_keys);
        else if (mark_character(*mark) == '[')
            mark = past_any(index, mark, depth + 1, proves_keys);
        if (!mark) return NULL;
    } while (mark_character(*mark) == ',');
    return close_container(index, opener, mark);
}

static const json_mark *past_proven(const json_index *index, const json_mark *opener, unsigned depth) {
    return past_container(index, opener, depth, true);
}

static const json_mark *past_unproven(const json_index *index, const json_mark *opener, unsigned depth) {
    return past_container(index, opener, depth, false);
}

static bool has_escaped_key(const json_index *index, const json_mark *mark, const json_mark *end) {
    for (; mark + 1 < end; mark++) {
        if (mark_character(mark[1]) != ':') continue;
        str key = key_after(index, mark);
        if (memchr(key.data, '\\', key.size)) return true;
    }
    return false;
}

WITH_BYTE_PERMUTES static void list(json_index *index, str text) {
    index->text = index->unclaimed_text = text.data;
    index->text_end = text.data + text.size;
    index->has_exponents = false;
    json_mark *end = text.size <= LONGEST_INDEXED_DOCUMENT ? list_marks(index, text) : NULL;
    index->unclaimed = end ? index->marks : NULL;
    if (end) *end = (json_mark)text.size << MARK_CHARACTER_BITS;
}

static const json_mark *claim(json_index *index, str document, bool proves_keys) {
    const char *end = document.data + document.size, *start = after_space(document.data, end);
    const json_mark *first = index->unclaimed;
    index->unclaimed_text = end;
    if (!first || !start || (*start != '{' && *start != '[')) return NULL;
    while (mark_place(index, *first) < start)
        first++;
    index->unclaimed = NULL; /* after a fault, each later document might be followed to the end of the text too */
    const json_mark *past = mark_place(index, *first) == start ? past_any(index, first, 1, proves_keys) : NULL;
    if (!past || mark_place(index, past[-1]) >= end || after_space(mark_place(index, past[-1]) + 1, end)) return NULL;
    index->unclaimed = past;
    return index->has_escapes && has_escaped_key(index, first, past) ? NULL : first;
}

#else

/* With narrower vectors, an index costs more than it saves. */
static void list(json_index *index, str text) {
    index->text = index->unclaimed_text = text.data;
    index->text_end = text.data + text.size;
}

static const json_mark *claim(json_index *index, str document, bool proves_keys) {
    (void)index, (void)document, (void)proves_keys;
    return NULL;
}

#endif

const index_kernels ISA(index_kernels) = {list, claim};
