/* case.c: upper and lower case, by Unicode's full mappings. */
#include "function/kernel.h"
#include "function/string/concat.h"
#include "function/string/string_kernels.h"
#include "function/string/support.h"

#include <utf8proc.h>

enum { CAPITAL_I_WITH_DOT = 0x130, DOT_ABOVE = 0x307, CAPITAL_SIGMA = 0x3A3, FINAL_SIGMA = 0x3C2, SHARP_S = 0xDF };
enum { LONGEST_MAPPING = 3, MAPPED_BYTES = 4 * LONGEST_MAPPING };

static bool is_cased(int32_t character) {
    utf8proc_category_t category = utf8proc_category(character);
    return category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LL || category == UTF8PROC_CATEGORY_LT;
}

static bool is_case_ignorable(int32_t character) {
    utf8proc_category_t category = utf8proc_category(character);
    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_LM || character == '\'' ||
           character == '.' || character == ':';
}

static bool cased_letter_follows(str s, size_t at) {
    while (at < s.size) {
        int32_t character = utf8_take(s, &at);
        if (!is_case_ignorable(character)) return is_cased(character);
    }
    return false;
}

static bool cased_letter_precedes(str s, size_t at) {
    while (at > 0) {
        at = utf8_previous(s, at);
        int32_t character = utf8_take(s, &(size_t){at});
        if (!is_case_ignorable(character)) return is_cased(character);
    }
    return false;
}

typedef enum letter_case { CASE_LOWER, CASE_UPPER, CASE_TITLE } letter_case;

/* What one character that is not ASCII becomes. */
typedef struct mapping {
    int32_t character;
    uint8_t wanted, size;
    uint8_t bytes[MAPPED_BYTES];
} mapping;

static void add_character(mapping *out, int32_t character) {
    out->size += (uint8_t)utf8proc_encode_char(character, out->bytes + out->size);
}

/* A small letter with no single capital, such as ß or a ligature, takes the capitals of the letters it folds to. */
static void add_capital(mapping *out, int32_t character, bool as_title) {
    int32_t folded[LONGEST_MAPPING];
    utf8proc_ssize_t count = 0;
    bool has_title = as_title && character != SHARP_S && utf8proc_totitle(character) != character;
    if (!has_title && utf8proc_category(character) != UTF8PROC_CATEGORY_LU)
        count = utf8proc_decompose_char(character, folded, LONGEST_MAPPING, UTF8PROC_CASEFOLD, NULL);
    if (count < 2 || count > LONGEST_MAPPING) {
        add_character(out, as_title ? utf8proc_totitle(character) : utf8proc_toupper(character));
        return;
    }
    for (utf8proc_ssize_t i = 0; i < count; i++)
        add_character(out, as_title && i > 0 ? folded[i] : utf8proc_toupper(folded[i]));
}

static mapping map_character(int32_t character, letter_case wanted) {
    mapping result = {character, (uint8_t)wanted};
    if (wanted != CASE_LOWER) {
        add_capital(&result, character, wanted == CASE_TITLE);
    } else {
        add_character(&result, character == CAPITAL_I_WITH_DOT ? 'i' : utf8proc_tolower(character));
        if (character == CAPITAL_I_WITH_DOT) add_character(&result, DOT_ABOVE);
    }
    return result;
}

/* A text uses few characters, and Unicode's tables are slow to read. Zeroed is empty. */
typedef struct recent_mappings {
    mapping by_character[128];
} recent_mappings;

/* Of the character at *at, which it steps past. */
static const mapping *take_mapping(recent_mappings *recent, str s, size_t *at, letter_case wanted) {
    size_t start = *at;
    int32_t character = utf8_take(s, at);
    if (character == CAPITAL_SIGMA && wanted == CASE_LOWER && cased_letter_precedes(s, start) &&
        !cased_letter_follows(s, *at))
        character = FINAL_SIGMA;
    mapping *known = &recent->by_character[(size_t)character % COUNT_OF(recent->by_character)];
    if (known->character != character || known->wanted != wanted) *known = map_character(character, wanted);
    return known;
}

static inline letter_case case_at(str s, size_t at, letter_case wanted) {
    return wanted == CASE_TITLE && at > 0 && s.data[at - 1] != ' ' ? CASE_LOWER : wanted;
}

SPECIALISED status change_case(arena *scope, recent_mappings *recent, str s, letter_case wanted, str *out) {
    enum { MOST_GROWTH = 3 };
    char *start, *next;
    TRY(ALLOCATE(scope, start, MOST_GROWTH * s.size + MAPPED_BYTES));
    next = start;
    for (size_t at = 0; at < s.size;) {
        letter_case here = case_at(s, at, wanted);
        uint8_t byte = (uint8_t)s.data[at];
        if (byte < 0x80) {
            uint8_t first_changed = here == CASE_LOWER ? 'A' : 'a';
            *next++ = (char)(byte ^ ((uint8_t)(byte - first_changed) < 26) << 5);
            at++;
        } else {
            size_t after = at;
            const mapping *changed = take_mapping(recent, s, &after, here);
            memcpy(next, changed->bytes, MAPPED_BYTES);
            next += changed->size;
            at = after;
        }
    }
    *out = (str){start, (size_t)(next - start)};
    return OK;
}

status lower_case(arena *scope, str s, str *out) {
    return change_case(scope, &(recent_mappings){0}, s, CASE_LOWER, out);
}

status upper_case(arena *scope, str s, str *out) {
    return change_case(scope, &(recent_mappings){0}, s, CASE_UPPER, out);
}

/* Changes the whole batch as if it were ASCII, then redoes the rows that are not. */
static status upper_or_lower(const invocation *in, vector *out) {
    const string_kernels *kernels = KERNELS(in->cx, string_kernels);
    letter_case wanted = (letter_case)in->call->variant;
    str all;
    TRY(concatenate_rows(in, in->args, 1, out, &all));
    kernels->flip_case((char *)all.data, all.size, wanted == CASE_UPPER ? 'a' : 'A');
    if (kernels->all_ascii(&all, 1)) return OK;
    str *results = out->data;
    recent_mappings recent = {0};
    for (size_t i = 0; i < in->count; i++) {
        if (kernels->all_ascii(&results[i], 1)) continue;
        TRY(change_case(&in->cx->scratch, &recent, results[i], wanted, &results[i]));
        TRY(check_result_size(in, results[i].size));
    }
    return OK;
}

static status initcap(const invocation *in, vector *out) {
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    str *results = out->data;
    recent_mappings recent = {0};
    for (size_t i = 0; i < in->count; i++) {
        TRY(change_case(&in->cx->scratch, &recent, vector_str(in->args, i), CASE_TITLE, &results[i]));
        TRY(check_result_size(in, results[i].size));
    }
    return OK;
}

const function string_case_functions[] = {
    {.name = "upper",
     .signature = "(text STRING) -> STRING",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .variant = CASE_UPPER,
     .batch = upper_or_lower,
     .doc = "The text in capitals.",
     .example = "upper('Maß')",
     .result = "MASS"},
    {.name = "ucase",
     .signature = "(text STRING) -> STRING",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .variant = CASE_UPPER,
     .batch = upper_or_lower,
     .doc = "The same as upper.",
     .example = "ucase('ibm')",
     .result = "IBM"},
    {.name = "lower",
     .signature = "(text STRING) -> STRING",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .variant = CASE_LOWER,
     .batch = upper_or_lower,
     .doc = "The text in small letters.",
     .example = "lower('ÉTÉ')",
     .result = "été"},
    {.name = "lcase",
     .signature = "(text STRING) -> STRING",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .variant = CASE_LOWER,
     .batch = upper_or_lower,
     .doc = "The same as lower.",
     .example = "lcase('IBM')",
     .result = "ibm"},
    {.name = "initcap",
     .signature = "(text STRING) -> STRING",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .batch = initcap,
     .doc = "Small letters, but for a capital at the start and after each space.",
     .example = "initcap('new YORK')",
     .result = "New York"},
    {0},
};
