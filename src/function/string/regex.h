/* regex.h: matching regular expressions as Java does. The pattern is always a call's second argument. */
#pragma once

#include "function/function.h"
#include "function/string/regex_syntax.h"

/* Compiles the pattern once, if it is constant. */
MUST_USE status bind_regex(binding *b);

/* Says nothing of a pattern that is not constant. */
regex_summary regex_summary_of(const expr *call);

/* One worker's walk through the matches in one string after another. */
typedef struct matcher matcher;

/* Lasts as long as what is now in cx->scratch. */
MUST_USE status matcher_new(const invocation *in, matcher **out);
MUST_USE status matcher_start(matcher *m, str subject, str pattern);
MUST_USE status matcher_next(matcher *m, bool *found);

/* The subject, with any invalid UTF-8 replaced. Offsets refer to this. */
str matcher_subject(const matcher *m);
size_t matcher_group_count(const matcher *m);
size_t matcher_group_named(const matcher *m, const char *name); /* NOT_FOUND if there is none */

/* Of the last match. A group that took no part is empty. */
str matcher_group(const matcher *m, size_t group);
size_t matcher_match_start(const matcher *m);
size_t matcher_match_end(const matcher *m);
