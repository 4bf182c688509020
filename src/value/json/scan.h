/* scan.h: the JSON scanner. Its caller pulls the values that it wants and skips the rest; all are validated.
 * It builds nothing. A fault sets `failed` and moves to the end, so every loop over members or elements then stops. */
#pragma once

#include "value/json/index.h"

/* What is accepted beyond RFC 8259. */
enum {
    JSON_SINGLE_QUOTES = 1 << 0,
    JSON_CONTROL_CHARACTERS = 1 << 1,
    JSON_LONE_SURROGATES = 1 << 2,
    JSON_LEADING_ZEROS = 1 << 3,
    JSON_NAMED_NUMBERS = 1 << 4, /* NaN, Infinity and INF */
    JSON_ANY_ESCAPE = 1 << 5,
    JSON_AS_SPARK_EXTRACTS = JSON_SINGLE_QUOTES | JSON_CONTROL_CHARACTERS | JSON_LONE_SURROGATES,
};

typedef enum json_kind {
    JSON_INVALID,
    JSON_NULL,
    JSON_BOOLEAN,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT
} json_kind;

typedef struct json_cursor {
    const char *next, *end;
    arena *scope; /* for strings that have escapes */
    unsigned leniency, depth;
    bool just_opened, failed;
    bool proves_keys; /* skipping and extracting also fail where keys.h cannot vouch for an object */
    bool saw_unusual; /* an escape, a control character or an exponent */
    const char *failed_at;
    status trouble;          /* a failure that is not the text's fault */
    const json_index *index; /* optional */
    const json_mark *mark;   /* in it; none before this one is at or after `next` */
} json_cursor;

typedef struct json_scalar {
    json_kind kind;
    str text; /* a string's contents, or anything else as it is spelt */
    bool is_integer, has_exponent, is_named;
} json_scalar;

static inline json_cursor json_cursor_of(arena *scope, str document, unsigned leniency) {
    const char *start = document.size ? document.data : "";
    return (json_cursor){.next = start, .end = start + document.size, .scope = scope, .leniency = leniency};
}

/* As json_cursor_of, for another document, and faster than copying one. */
static inline void json_restart(json_cursor *in, str document) {
    in->next = document.size ? document.data : "";
    in->end = in->next + document.size;
    in->depth = 0;
    in->just_opened = in->failed = in->saw_unusual = false;
    in->index = NULL;
}

/* Indexes a new cursor's document, if that can be done, until the index lists more text.
 * A document that has been listed with others is listed alone if they were refused. */
static inline bool json_use_index(json_cursor *in, json_index *index) {
    str document = {in->next, (size_t)(in->end - in->next)};
    bool is_listed = json_index_covers(index, document);
    if (!is_listed || (!index->unclaimed && document.size < (size_t)(index->text_end - index->text)))
        index->kernels->list(index, document);
    in->mark = index->kernels->claim(index, document, in->proves_keys);
    if (!in->mark) return false;
    in->index = index;
    in->saw_unusual = index->has_escapes || index->has_exponents;
    return true;
}

/* The first mark at or after `at`, which the cursor has not passed. */
static inline const json_mark *json_mark_at(const json_cursor *in, const char *at) {
    const json_mark *mark = in->mark;
    while (mark_place(in->index, *mark) < at)
        mark++;
    return mark;
}

static inline bool json_is_space(char c) {
    return c == ' ' || c == '\n' || c == '\t' || c == '\r';
}

/* Moves past white space, and gives the character there; 0 at the end. */
static inline char json_look(json_cursor *in) {
    while (in->next < in->end && (uint8_t)*in->next <= ' ' && json_is_space(*in->next))
        in->next++;
    return (char)(in->next < in->end ? *in->next : '\0');
}

static inline bool json_at_end(json_cursor *in) {
    return !json_look(in) && in->next == in->end;
}

/* Keys are short, so this beats a call to memcmp. */
static inline bool json_same_key(str a, str b) {
    if (a.size != b.size) return false;
    size_t i = 0;
    for (; a.size - i >= sizeof(uint32_t); i += sizeof(uint32_t))
        if (memcmp(a.data + i, b.data + i, sizeof(uint32_t)) != 0) return false;
    for (; i < a.size; i++)
        if (a.data[i] != b.data[i]) return false;
    return true;
}

bool json_reject(json_cursor *in); /* fails the cursor, and gives false */

json_kind json_peek(json_cursor *in); /* by the next value's first character */

/* Each of these takes the next value. */
json_scalar json_take_scalar(json_cursor *in);
str json_skip(json_cursor *in); /* gives it as it is spelt */

/* After json_open, each true from one of the others is followed by taking one value. False closes the container. */
void json_open(json_cursor *in);
bool json_next_element(json_cursor *in);
bool json_next_member(json_cursor *in, str *key);

/* The first quote, backslash or control character; `end` if there is none. */
const char *json_find_special(const char *next, const char *end, char quote);

/* NaN, or an infinity in any of Jackson's spellings. */
bool json_named_number(str spelling, double *out);
