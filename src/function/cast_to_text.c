/* cast_to_text.c: a vector of numbers or booleans as strings. */
#include "function/cast.h"
#include "value/decimal.h"
#include "value/number.h"

/* Writes backward from `end`, and gives the start. */
static inline char *write_scaled(char *end, int64_t unscaled, int scale) {
    if (scale == 0) return decimal_write_whole(end, unscaled);
    uint64_t magnitude = unscaled < 0 ? 0 - (uint64_t)unscaled : (uint64_t)unscaled;
    for (int i = 0; i < scale; i++, magnitude /= 10)
        *--end = (char)('0' + magnitude % 10);
    *--end = '.';
    char *start = decimal_write_whole(end, magnitude);
    start[-1] = '-';
    return start - (unscaled < 0);
}

/* From integers, or from decimals that are stored as such. */
static status integers_to_strings(const invocation *in, vector *out) {
    enum { MOST_CHARACTERS = 22 };
    arena *scope = &in->cx->scratch;
    const int64_t *integers;
    char *buffer;
    TRY(vector_as_int64(scope, &in->args[0], &integers));
    TRY(vector_new(scope, in->call->type, in->count, out));
    TRY(ALLOCATE(scope, buffer, in->count * MOST_CHARACTERS + 1));
    str *strings = out->data;
    char *end = buffer + in->count * MOST_CHARACTERS + 1;
    for (size_t i = in->count; i-- > 0;) {
        char *start = write_scaled(end, integers[i], in->args[0].type.scale);
        strings[i] = (str){start, (size_t)(end - start)};
        end = start;
    }
    return OK;
}

static status booleans_to_strings(const invocation *in, vector *out) {
    static const str words[] = {{"false", 5}, {"true", 4}};
    const uint8_t *truth = in->args[0].data;
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    for (size_t i = 0; i < in->count; i++)
        ((str *)out->data)[i] = words[truth[i] != 0];
    return OK;
}

/* One buffer takes every row. */
static status reals_to_strings(const invocation *in, vector *out) {
    const vector *source = &in->args[0];
    char *next;
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    TRY(ALLOCATE(&in->cx->scratch, next, in->count * NUMBER_ROOM));
    for (size_t i = 0; i < in->count; i++) {
        if (invocation_skips(in, i)) continue;
        bool is_single = source->type.id == TYPE_FLOAT;
        char *end = number_put_real(
            next, is_single ? ((const float *)source->data)[i] : ((const double *)source->data)[i], is_single);
        ((str *)out->data)[i] = (str){next, (size_t)(end - next)};
        next = end;
    }
    return OK;
}

/* With ANSI mode off, a decimal below a millionth takes an exponent. */
static bool is_written_as_integer(type t, cast_mode mode) {
    enum { MOST_PLAIN_SCALE = 6 };
    if (t.id != TYPE_DECIMAL) return type_is_integral(t);
    return t.precision <= MAX_SHORT_DECIMAL_DIGITS && (t.scale <= MOST_PLAIN_SCALE || mode != CAST_LEGACY);
}

status cast_to_text_batch(const invocation *in, vector *out, bool *done) {
    type from = in->args[0].type;
    *done = true;
    if (is_written_as_integer(from, (cast_mode)in->call->variant)) return integers_to_strings(in, out);
    if (type_is_floating(from)) return reals_to_strings(in, out);
    if (from.id == TYPE_BOOLEAN) return booleans_to_strings(in, out);
    *done = false;
    return OK;
}
