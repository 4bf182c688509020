/* regex_syntax.h: Java's regular expressions, which Spark uses, respelled for PCRE2. */
#pragma once

#include "base/text.h"

typedef struct regex_summary {
    str required;  /* ASCII text that every match contains; it may be empty */
    bool is_plain; /* the pattern matches that text and nothing else */
} regex_summary;

/* Appends the PCRE2 pattern that matches the same text and numbers its groups the same. Gives NULL, or what is
 * wrong with the pattern. */
const char *regex_translate(str java_pattern, text *out, regex_summary *summary);
