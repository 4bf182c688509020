/* text.h: borrowed byte strings, and a builder for new ones. */
#pragma once

#include "base/arena.h"

#include <string.h>

/* Not NUL-terminated. `data` may be NULL when `size` is 0. */
typedef struct str {
    const char *data;
    size_t size;
} str;

typedef LIST(str) str_list;

#define STR(literal) ((str){literal, sizeof(literal) - 1})
/* The two printf arguments for "%.*s". */
#define STR_ARGS(s) (int)(s).size, (s).data ? (s).data : ""

static inline str str_of(const char *terminated) {
    return (str){terminated, strlen(terminated)};
}
static inline str str_slice(str s, size_t start, size_t end) {
    return (str){start ? s.data + start : s.data, end - start};
}
static inline bool str_equal(str a, str b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool ascii_is_digit(char c) {
    return c >= '0' && c <= '9';
}
static inline char ascii_lower(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}
static inline char ascii_upper(char c) {
    return (char)(c >= 'a' && c <= 'z' ? c - ('a' - 'A') : c);
}
static inline bool ascii_is_letter(char c) {
    return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z';
}
int ascii_hex_value(char c); /* -1 if it is no hexadecimal digit */

int str_compare(str a, str b);        /* by unsigned bytes */
bool str_is(str s, const char *word); /* equal, ignoring ASCII case */
bool str_same_name(str a, str b);     /* equal, ignoring case as SQL identifiers do */
int str_compare_names(str a, str b);  /* an order in which such names are equal */
uint64_t str_name_hash(str name);     /* and a hash */
str str_trim(str s);                  /* without leading and trailing spaces and control characters */

/* These results are NUL-terminated too. */
MUST_USE status str_copy(arena *scope, str s, str *out);
MUST_USE status str_format(arena *scope, str *out, const char *format, ...) PRINTF_LIKE(3);

/* Start from (text){.scope = ...}. A failed append is remembered, and reported by text_finish. */
typedef struct text {
    arena *scope;
    char *data;
    size_t size, capacity;
    bool failed;
} text;

char *text_extend(text *out, size_t size); /* `size` more bytes to fill in, or NULL */
void text_append(text *out, str s);
void text_append_word(text *out, const char *word);
void text_append_char(text *out, char c);
void text_append_upper(text *out, str s); /* ASCII letters only */
void text_repeat(text *out, char c, size_t count);
void text_format(text *out, const char *format, ...) PRINTF_LIKE(2);
MUST_USE status text_finish(text *built, str *out); /* NUL-terminated */
