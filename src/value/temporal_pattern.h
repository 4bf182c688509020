/* temporal_pattern.h: Spark's datetime patterns, such as "yyyy-MM-dd HH:mm", which are a subset of Java's.
 * A compiled pattern is read-only, so threads can share it. */
#pragma once

#include "value/temporal_parse.h"

/* A run of one pattern letter, a piece of literal text, or the bracket that opens an optional section. */
typedef struct pattern_element {
    char letter; /* 0 for literal text */
    bool is_number, is_zone;
    size_t width;
    str literal;           /* at most one byte */
    size_t section_end;    /* of '[': the index of the first element after the section */
    size_t digits_to_come; /* of a number: the digits that fixed-width numbers right after it will need */
} pattern_element;

#define LAYOUT_LETTERS "yMdHms"

/* Of a pattern such as "dd/MM/yyyy HH:mm", in which each field has a fixed place. */
typedef struct pattern_layout {
    uint8_t size;                            /* 0 if the pattern has no layout */
    char shape[32];                          /* the text, with 0 for each digit */
    uint8_t ends[sizeof LAYOUT_LETTERS - 1]; /* of each letter's digits; 0 for one that is absent */
} pattern_layout;

typedef struct temporal_pattern {
    pattern_layout layout;
    LIST(pattern_element) elements;
    bool has_era, has_date, has_zone;
} temporal_pattern;

typedef enum pattern_use { PATTERN_FOR_FORMATTING, PATTERN_FOR_PARSING } pattern_use;

MUST_USE status temporal_pattern_compile(ctx *cx, arena *scope, str written, pattern_use use, span at,
                                         const temporal_pattern **out);

/* Writes an instant as `clock` shows it. False if the pattern asks for the zone's name and none is known. */
bool temporal_pattern_format(text *out, const temporal_pattern *pattern, moment instant, zone_cursor *clock);

/* The whole text must match. Missing fields are those of 1970-01-01 00:00:00. timestamp_text_resolve finishes the job.
 */
bool temporal_pattern_parse(const temporal_pattern *pattern, str written, timestamp_text *out);

const char *pattern_era_name(bool is_common_era, size_t width);

/* Text fields are abbreviated unless they have four letters. */
static inline str pattern_abbreviate(const char *name, size_t width) {
    return width == 4 ? str_of(name) : (str){name, 3};
}
