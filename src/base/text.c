#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <utf8proc.h>

int ascii_hex_value(char c) {
    if (ascii_is_digit(c)) return c - '0';
    c = ascii_lower(c);
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

int str_compare(str a, str b) {
    size_t shared = size_min(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

bool str_is(str s, const char *word) {
    for (size_t i = 0; i < s.size; i++)
        if (!word[i] || ascii_lower(s.data[i]) != ascii_lower(word[i])) return false;
    return !word[s.size];
}

static int32_t take_lower_character(str *s) {
    int32_t character = (unsigned char)ascii_lower(s->data[0]);
    utf8proc_ssize_t length = 1;
    if (character >= 0x80) {
        int32_t decoded;
        length = utf8proc_iterate((const uint8_t *)s->data, (utf8proc_ssize_t)s->size, &decoded);
        character = length > 0 ? utf8proc_tolower(decoded) : -character;
    }
    *s = str_slice(*s, length > 0 ? (size_t)length : 1, s->size);
    return character;
}

int str_compare_names(str a, str b) {
    while (a.size && b.size) {
        int order = take_lower_character(&a) - take_lower_character(&b);
        if (order) return order;
    }
    return (a.size > 0) - (b.size > 0);
}

bool str_same_name(str a, str b) {
    return str_compare_names(a, b) == 0;
}

uint64_t str_name_hash(str name) {
    uint64_t hash = 0xCBF29CE484222325; /* FNV-1a, over characters */
    while (name.size)
        hash = (hash ^ (uint32_t)take_lower_character(&name)) * 0x100000001B3;
    return hash;
}

static bool is_blank(char c) {
    return (unsigned char)c <= ' ' || c == 0x7F;
}

str str_trim(str s) {
    size_t start = 0, end = s.size;
    while (start < end && is_blank(s.data[start]))
        start++;
    while (end > start && is_blank(s.data[end - 1]))
        end--;
    return str_slice(s, start, end);
}

status str_copy(arena *scope, str s, str *out) {
    char *copy;
    TRY(ALLOCATE(scope, copy, s.size + 1));
    if (s.size) memcpy(copy, s.data, s.size);
    copy[s.size] = '\0';
    *out = (str){copy, s.size};
    return OK;
}

/* Kept out of line, so that appending to a text with room saves no registers. */
__attribute__((noinline)) static bool text_grow(text *out, size_t size) {
    out->failed |= size > SIZE_MAX / 4;
    if (out->failed) return false;
    size_t capacity = size_max(out->size + size + 1, size_max(32, out->capacity * 2));
    char *data = arena_allocate(out->scope, capacity, 1);
    out->failed = !data;
    if (!data) return false;
    if (out->size) memcpy(data, out->data, out->size);
    out->data = data;
    out->capacity = capacity;
    return true;
}

char *text_extend(text *out, size_t size) {
    if ((out->failed || out->capacity - out->size <= size) && !text_grow(out, size)) return NULL;
    out->size += size;
    return out->data + out->size - size;
}

void text_append(text *out, str s) {
    char *space = text_extend(out, s.size);
    if (space && s.size) memcpy(space, s.data, s.size);
}

void text_append_word(text *out, const char *word) {
    text_append(out, str_of(word));
}

void text_append_char(text *out, char c) {
    char *space = text_extend(out, 1);
    if (space) *space = c;
}

void text_append_upper(text *out, str s) {
    char *space = text_extend(out, s.size);
    for (size_t i = 0; space && i < s.size; i++)
        space[i] = ascii_upper(s.data[i]);
}

void text_repeat(text *out, char c, size_t count) {
    char *space = text_extend(out, count);
    if (space) memset(space, c, count);
}

static void append_formatted(text *out, const char *format, va_list arguments) {
    va_list measured;
    va_copy(measured, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    char *space = text_extend(out, size);
    if (space) (void)vsnprintf(space, size + 1, format, arguments);
}

void text_format(text *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_formatted(out, format, arguments);
    va_end(arguments);
}

status str_format(arena *scope, str *out, const char *format, ...) {
    text built = {.scope = scope};
    va_list arguments;
    va_start(arguments, format);
    append_formatted(&built, format, arguments);
    va_end(arguments);
    return text_finish(&built, out);
}

status text_finish(text *built, str *out) {
    TRY(allocated(text_extend(built, 0)));
    built->data[built->size] = '\0';
    *out = (str){built->data, built->size};
    return OK;
}
