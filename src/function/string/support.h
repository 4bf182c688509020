/* support.h: what the string functions have in common. */
#pragma once

#include "function/evaluate.h"
#include "value/utf8.h"

/* Of the STRING|BINARY arguments from `first` on: casts them to STRING unless all are BINARY, and gives their type. */
MUST_USE status bind_strings_or_binaries(binding *b, size_t first, type *out);

/* Runs `prepare` now if args[index] is known, and keeps its result as the call's detail. A fault in the argument is
 * left for the rows to raise, since there may be none. */
typedef status (*prepare_fn)(ctx *cx, arena *scope, const expr *call, str argument, const void **out);
MUST_USE status bind_prepare(binding *b, size_t index, prepare_fn prepare);

/* evaluate_rows, with `state` standing in for the call's detail. */
MUST_USE status evaluate_rows_with(const invocation *in, void *state, row_function row, vector *out);

MUST_USE status flat_strings(const invocation *in, size_t index, const str **out);

static inline text scratch_text(const invocation *in) {
    return (text){.scope = &in->cx->scratch};
}

MUST_USE status fail_long_string(ctx *cx, const expr *call);

/* These refuse a result of more than MAX_VALUE_BYTES. */
MUST_USE static inline status check_result_size(const invocation *in, size_t size) {
    return size <= MAX_VALUE_BYTES ? OK : fail_long_string(in->cx, in->call);
}
MUST_USE status allocate_result(const invocation *in, size_t size, datum *out, char **bytes);
MUST_USE status finish_result(const invocation *in, text *built, datum *out);

/* Copies `s`, which may be empty, and gives the address after it. */
static inline char *put_bytes(char *to, str s) {
    if (s.size) memcpy(to, s.data, s.size);
    return to + s.size;
}

/* The offset of the first `needle` that starts at or after `from`, or NOT_FOUND. */
size_t find_bytes(const ctx *cx, str haystack, size_t from, str needle);

/* The same for the nth from `edge`, or when n is negative the nth of those that start before it, counting back.
 * They may overlap. `needle` is not empty. */
size_t find_occurrence(const ctx *cx, str haystack, size_t edge, str needle, int64_t number);

/* SUBSTRING's rules: positions count from 1, or from the end when negative. */
str substring_of(str s, int64_t position, int64_t length, bool by_bytes);

MUST_USE status lower_case(arena *scope, str s, str *out);
MUST_USE status upper_case(arena *scope, str s, str *out);
