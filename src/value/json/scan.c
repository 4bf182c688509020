/* scan.c: the cursor, and the parts of the scanner that are too rare or too large to inline. */
#include "value/json/tokens.h"

#include "value/utf8.h"

#include <math.h>

static const index_kernels *kernels_for(isa_level isa) {
#if defined(__x86_64__)
    bool permutes_bytes =
        __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("gfni");
    return index_kernels_for(permutes_bytes ? isa : ISA_BASELINE);
#else
    (void)isa;
    return &index_kernels_baseline;
#endif
}

status json_index_create(arena *scope, isa_level isa, size_t most_marks, json_index *out) {
    enum { OVERRUN = 1024 }; /* the kernels check for room now and then, and write whole vectors */
    *out = (json_index){.kernels = kernels_for(isa), .capacity = size_min(most_marks, MOST_MARKS)};
    TRY(ALLOCATE(scope, out->marks, out->capacity + OVERRUN));
    return ALLOCATE(scope, out->spans, out->capacity + OVERRUN);
}

bool json_reject(json_cursor *in) {
    if (!in->failed) in->failed_at = in->next;
    in->failed = true;
    in->next = in->end;
    return false;
}

const char *json_find_special(const char *next, const char *end, char quote) {
    return find_special(next, end, quote);
}

/* The UTF-16 unit of a \uXXXX at `at`; negative if there is none. */
static int32_t read_unit(const char *at, const char *end) {
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u') return -1;
    int32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        int digit = ascii_hex_value(at[i]);
        if (digit < 0) return -1;
        unit = unit << 4 | digit;
    }
    return unit;
}

/* Moves past the escape at in->next, and gives its character; negative if it is not allowed. */
static int32_t take_escape(json_cursor *in) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if (in->end - in->next < 2) return -1;
    char letter = in->next[1];
    if (letter != 'u') {
        const char *known = memchr(letters, letter, sizeof letters - 1);
        size_t size = 0;
        int32_t character = utf8_take((str){in->next + 1, (size_t)(in->end - in->next - 1)}, &size);
        in->next += 1 + size;
        if (known) return meanings[known - letters];
        return in->leniency & (letter == '\'' ? JSON_SINGLE_QUOTES | JSON_ANY_ESCAPE : JSON_ANY_ESCAPE) ? character
                                                                                                        : -1;
    }
    int32_t unit = read_unit(in->next, in->end);
    if (unit < 0) return -1;
    in->next += 6;
    if (unit < 0xD800 || unit > 0xDFFF) return unit;
    int32_t low = read_unit(in->next, in->end);
    if (unit >= 0xDC00 || low < 0xDC00 || low > 0xDFFF) return in->leniency & JSON_LONE_SURROGATES ? '?' : -1;
    in->next += 6;
    return 0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00);
}

/* The rest of a string, from its first escape or control character. `out` is absent when it is only validated. */
const char *json_after_unusual_string(json_cursor *in, const char *start, char quote, str *out) {
    text decoded = {.scope = in->scope};
    in->saw_unusual = true;
    for (; in->next < in->end && *in->next != quote; in->next = find_special(in->next, in->end, quote)) {
        if (*in->next != '\\') {
            if (!(in->leniency & JSON_CONTROL_CHARACTERS)) return NULL;
            in->next++;
            continue;
        }
        if (out) text_append(&decoded, (str){start, (size_t)(in->next - start)});
        int32_t character = take_escape(in);
        if (character < 0) return NULL;
        if (out) utf8_append(&decoded, character);
        start = in->next;
    }
    if (in->next == in->end) return NULL;
    if (out) {
        text_append(&decoded, (str){start, (size_t)(in->next - start)});
        in->trouble = text_finish(&decoded, out);
    }
    return in->trouble == OK ? in->next + 1 : NULL;
}

bool json_named_number(str spelling, double *out) {
    static const char *const infinities[] = {"Infinity", "+Infinity", "-Infinity", "+INF", "-INF"};
    *out = NAN;
    for (size_t i = 0; i < COUNT_OF(infinities); i++)
        if (str_equal(spelling, str_of(infinities[i]))) *out = infinities[i][0] == '-' ? -INFINITY : INFINITY;
    return isinf(*out) || str_equal(spelling, STR("NaN"));
}

const char *json_after_word(const json_cursor *in, const char *start, json_scalar *out) {
    const char *at = start + 1;
    while (at < in->end && (ascii_is_letter(*at) || ascii_is_digit(*at)))
        at++;
    str word = {start, (size_t)(at - start)};
    if (str_equal(word, STR("null")) || str_equal(word, STR("true")) || str_equal(word, STR("false"))) return at;
    out->is_named = true;
    return (in->leniency & JSON_NAMED_NUMBERS) && json_named_number(word, &(double){0}) ? at : NULL;
}

const char *json_after_container(json_cursor *in, const char *at) {
    if (in->index) return after_mark(in, closer_of(in->index, json_mark_at(in, at)));
    const char *end = in->end;
    char closer = *at == '{' ? '}' : ']';
    key_proof proof;
    key_proof_start(&proof);
    at = after_opener(in, at);
    for (bool has_item = at && *at != closer; has_item; has_item = has_next_item(&at, end)) {
        in->next = at; /* so that a failure is placed at the innermost item */
        if (closer == '}') at = in->proves_keys ? after_proven_key(in, at, &proof) : after_key(in, at, NULL);
        if (at) at = after_space(at, end);
        if (at) at = after_value(in, at);
    }
    return after_closer(in, at, closer);
}

json_kind json_peek(json_cursor *in) {
    char first = json_look(in);
    switch (first) {
    case '"':
    case '\'': return JSON_STRING;
    case '{': return JSON_OBJECT;
    case '[': return JSON_ARRAY;
    case 'n': return JSON_NULL;
    case 't':
    case 'f': return JSON_BOOLEAN;
    case '-':
    case '+':
    case 'N':
    case 'I': return JSON_NUMBER;
    default: return ascii_is_digit(first) ? JSON_NUMBER : JSON_INVALID;
    }
}

json_scalar json_take_scalar(json_cursor *in) {
    json_kind kind = json_peek(in);
    const char *start = in->next, *end = NULL;
    json_scalar bare = {0};
    str text = {0};
    if (kind == JSON_STRING) {
        end = after_string(in, start, &text);
    } else if (kind != JSON_INVALID && kind < JSON_ARRAY) {
        end = after_bare(in, start, &bare);
        text = (str){start, end ? (size_t)(end - start) : 0};
    }
    if (!move_to(in, end)) return (json_scalar){.kind = JSON_INVALID};
    /* Field by field, since a wide copy of what was just stored stalls. */
    return (json_scalar){kind, text, bare.is_integer, bare.has_exponent, bare.is_named};
}

void json_open(json_cursor *in) {
    in->next++;
    in->just_opened = true;
    if (++in->depth > MAX_JSON_DEPTH) json_reject(in);
}

/* The start of the next member or element; NULL once the container has closed or failed. */
HOT const char *next_item(json_cursor *in, char closer) {
    const char *at = after_space(in->next, in->end);
    bool is_first = in->just_opened;
    in->just_opened = false;
    if (at && *at == closer) {
        in->next = at + 1;
        in->depth--;
        return NULL;
    }
    if (at) in->next = at;
    if (at && !is_first) at = *at == ',' ? after_space(at + 1, in->end) : NULL;
    if (!at) json_reject(in);
    return at;
}

bool json_next_element(json_cursor *in) {
    const char *at = next_item(in, ']');
    return at && move_to(in, at);
}

bool json_next_member(json_cursor *in, str *key) {
    const char *at = next_item(in, '}');
    return at && move_to(in, at) && move_to(in, after_key(in, at, key));
}

str json_skip(json_cursor *in) {
    const char *start = after_space(in->next, in->end);
    if (in->index && start) {
        const json_mark *mark = json_mark_at(in, start);
        if (!mark_opens(*mark)) {
            str spelling = spelling_after(in->index, mark - 1);
            in->mark = mark;
            in->next = spelling.data + spelling.size;
            return spelling;
        }
        in->next = after_mark(in, closer_of(in->index, mark));
    } else if (!move_to(in, start ? after_value(in, start) : NULL)) {
        return (str){in->end, 0};
    }
    return (str){start, (size_t)(in->next - start)};
}
