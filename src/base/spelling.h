/* spelling.h: finding the name that a misspelt one was meant to be. Nothing here allocates. */
#pragma once

#include "base/text.h"

enum { LONGEST_COMPARED_NAME = 64 };

/* The insertions, deletions, replacements and swaps of neighbours that turn one name into the other, ignoring case. */
size_t spelling_distance(str a, str b);

/* Start from (suggestion){wanted}, and offer it every name that would have been right. */
typedef struct suggestion {
    str wanted;
    size_t distance;
    char sentence[LONGEST_COMPARED_NAME + sizeof " Did you mean ``?"]; /* empty until a name is close enough */
} suggestion;

void suggest_name(suggestion *best, str name);
void suggest_names(suggestion *best, const char *const *names); /* they end with NULL */
void suggest_words(suggestion *best, const char *words);        /* between spaces, commas or line ends */
