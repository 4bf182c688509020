#include "exec/sort/sort_words.h"

/* A string word's last byte is 1 more than the number of bytes left, up to CONTINUES. So no word is a NULL's. */
enum { WORD_BYTES = 7, CONTINUES = WORD_BYTES + 2 };

status sortable_vector(arena *scope, arena *scratch, const vector *values, vector *out) {
    storage layout = type_storage(values->type);
    if (type_has_order_code(values->type) || layout == STORE_BYTES || layout == STORE_INT128) {
        *out = *values;
        return OK;
    }
    vector keys;
    TRY(vector_new(scope, type_of(TYPE_BINARY), values->count, &keys));
    if (values->nulls) TRY(vector_allow_nulls(scope, &keys));
    for (size_t i = 0; i < values->count; i++) {
        str key;
        TRY(vector_row_key(scratch, values, i, &key));
        TRY(str_copy(scope, key, (str *)keys.data + i));
        if (keys.nulls) keys.nulls[i] = vector_is_null(values, i);
    }
    *out = keys;
    return OK;
}

static uint64_t null_word(sort_column key) {
    return key.nulls_first ? 0 : UINT64_MAX;
}

static uint64_t string_word(str s, size_t depth) {
    size_t start = size_min(depth * WORD_BYTES, s.size), left = s.size - start;
    uint64_t word = 0;
    if (left > WORD_BYTES) {
        memcpy(&word, s.data + start, sizeof word);
        return (__builtin_bswap64(word) & ~(uint64_t)0xFF) | CONTINUES;
    }
    for (size_t i = 0; i < left; i++)
        word |= (uint64_t)(uint8_t)s.data[start + i] << (8 * (WORD_BYTES - i));
    return word | (left + 1);
}

/* A long decimal nearly always fits its first word. One that does not has an extreme word there, and then its halves.
 */
static uint64_t decimal_word(int128 value, size_t depth) {
    if (depth == 2) return (uint64_t)value;
    int64_t code = (int64_t)(depth == 0 ? value : value >> 64);
    if (depth == 0 && code != value) code = value < 0 ? INT64_MIN : INT64_MAX;
    return (uint64_t)(code ^ INT64_MIN);
}

WIDE_LOOPS status sort_words(arena *scratch, const vector *values, sort_column key, size_t depth, uint64_t **out) {
    vector flat;
    uint64_t *restrict words, flip = key.descending ? UINT64_MAX : 0, for_null = null_word(key);
    size_t count = values->count;
    TRY(vector_flatten(scratch, values, &flat));
    TRY(ALLOCATE(scratch, words, count));
    if (type_storage(flat.type) == STORE_BYTES) {
        for (size_t i = 0; i < count; i++)
            words[i] = string_word(((const str *)flat.data)[i], depth) ^ flip;
    } else if (type_storage(flat.type) == STORE_INT128) {
        for (size_t i = 0; i < count; i++)
            words[i] = decimal_word(((const int128 *)flat.data)[i], depth) ^ flip;
    } else if (depth == 0) {
        const int64_t *codes;
        TRY(vector_order_codes(scratch, &flat, &codes));
        for (size_t i = 0; i < count; i++)
            words[i] = (uint64_t)(codes[i] ^ INT64_MIN) ^ flip;
    } else {
        /* A number's second word only tells NULL from the extreme value that shares its first. */
        for (size_t i = 0; i < count; i++)
            words[i] = 1;
    }
    for (size_t i = 0; flat.nulls && i < count; i++)
        words[i] = flat.nulls[i] ? for_null : words[i];
    *out = words;
    return OK;
}

sort_level next_sort_level(sort_level level, type t, sort_column key, uint64_t word) {
    bool goes_on = level.depth == 0 && word == null_word(key);
    if (type_storage(t) == STORE_BYTES) goes_on = (uint8_t)(key.descending ? ~word : word) == CONTINUES;
    if (type_storage(t) == STORE_INT128)
        goes_on = level.depth == 0 ? word == 0 || word == UINT64_MAX : level.depth == 1 && word != null_word(key);
    return goes_on ? (sort_level){level.key, level.depth + 1} : (sort_level){level.key + 1, 0};
}
