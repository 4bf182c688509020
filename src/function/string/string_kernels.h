/* string_kernels.h: loops over a batch of strings. None reads or writes outside a string. */
#pragma once

#include "base/cpu.h"
#include "base/text.h"

typedef struct string_kernels {
    bool (*all_ascii)(const str *values, size_t count);
    void (*lengths)(const str *values, size_t count, int32_t *results); /* in characters */
    size_t (*find)(str haystack, str needle);                           /* SIZE_MAX if it is absent */
    void (*contains)(const str *values, size_t count, str needle, uint8_t *results);
    void (*positions)(const str *values, const str *needles, size_t count, int32_t *results); /* from 1, or 0 */
    void (*has_affix)(const str *values, size_t count, str affix, bool at_end, uint8_t *results);

    /* Copies values[i] to the end of results[i], which has room for it. */
    void (*append)(const str *values, size_t count, str *results);

    /* Flips the case of the 26 letters that begin with `first`. */
    void (*flip_case)(char *bytes, size_t size, char first);
} string_kernels;

DECLARE_KERNELS(string_kernels)
