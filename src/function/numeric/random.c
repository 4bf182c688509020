#include "function/numeric/random.h"

#include "base/system.h"
#include "function/call_state.h"
#include "function/cast.h"
#include "function/numeric/murmur.h"

#include <math.h>

static uint64_t scramble_seed(uint64_t seed) {
    enum { SCALA_ARRAY_SEED = 0x3C074A61 };
    uint64_t big_endian = __builtin_bswap64(seed);
    str bytes = {(const char *)&big_endian, sizeof big_endian};
    uint32_t low = murmur_hash(bytes, SCALA_ARRAY_SEED);
    return (uint64_t)murmur_hash(bytes, low) << 32 | low;
}

static status check_seed_type(binding *b, size_t index) {
    type_id given = bind_arg(b, index)->type.id;
    return given == TYPE_INT || given == TYPE_BIGINT || given == TYPE_VOID
               ? OK
               : bind_fail_arg_type(b, index, "INT or BIGINT");
}

status bind_random_seed(binding *b, size_t seed_index) {
    datum seed = {0};
    if (seed_index < b->call->args.count) {
        TRY(check_seed_type(b, seed_index));
        TRY(bind_constant_arg(b, seed_index, &seed));
    } else {
        TRY(random_bytes(b->cx, &seed.integer, sizeof seed.integer));
    }
    b->call->variant = seed.is_null ? 0 : seed.integer;
    return OK;
}

status random_stream_of(const invocation *in, random_stream **out) {
    TRY(call_state_of(in, sizeof **out, (void **)out));
    size_t task = in->cx->task_number;
    if (!(*out)->is_started || (*out)->task_number != task)
        **out = (random_stream){
            .state = scramble_seed((uint64_t)in->call->variant + task), .is_started = true, .task_number = task};
    return OK;
}

static inline double next_fraction(random_stream *stream) {
    uint64_t high = random_bits(stream, 26);
    return (double)(int64_t)(high << 27 | random_bits(stream, 27)) * 0x1p-53;
}

/* Marsaglia's polar method, as in java.util.Random. */
static double next_normal(random_stream *stream) {
    stream->has_spare = !stream->has_spare;
    if (!stream->has_spare) return stream->spare_normal;
    for (;;) {
        double x = 2 * next_fraction(stream) - 1;
        double y = 2 * next_fraction(stream) - 1;
        double square = x * x + y * y;
        if (square >= 1 || square == 0) continue;
        double stretch = sqrt(-2 * log(square) / square);
        stream->spare_normal = y * stretch;
        return x * stretch;
    }
}

static inline status draw(const invocation *in, double (*next)(random_stream *), vector *out) {
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    random_stream *stream;
    TRY(random_stream_of(in, &stream));
    double *restrict results = out->data;
    for (size_t i = 0, count = in->count; i < count; i++)
        results[i] = next(stream);
    return OK;
}

static status draw_fractions(const invocation *in, vector *out) {
    return draw(in, next_fraction, out);
}

static status draw_normals(const invocation *in, vector *out) {
    return draw(in, next_normal, out);
}

static status bind_seeded(binding *b) {
    if (b->call->args.count > 0 && !expr_is_constant(bind_arg(b, 0)))
        return fail(b->cx, ERR_SEED_EXPRESSION_IS_UNFOLDABLE, bind_arg(b, 0)->at, "A seed must be a constant.");
    return bind_random_seed(b, 0);
}

static status bind_random(binding *b) {
    TRY(bind_name_call(b, "rand", b->call->args));
    return bind_seeded(b);
}

static type uniform_type(type low, type high) {
    if (low.id == TYPE_VOID || high.id == TYPE_VOID || low.id == TYPE_DOUBLE || high.id == TYPE_DOUBLE)
        return type_of(TYPE_DOUBLE);
    if (low.id == TYPE_FLOAT || high.id == TYPE_FLOAT) return type_of(TYPE_FLOAT);
    if (low.id != high.id) return low.id > high.id ? low : high;
    bool low_is_wider = low.scale >= high.scale && low.precision - low.scale >= high.precision - high.scale;
    return low_is_wider ? low : high;
}

/* CAST(min + (max - min) * rand(seed) AS the bounds' type). */
static status bind_uniform(binding *b) {
    ctx *cx = b->cx;
    span at = b->call->at;
    expr *bounds[2], *result, *width;
    for (size_t i = 0; i < b->call->args.count; i++) {
        datum unused;
        TRY(bind_constant_arg(b, i, &unused));
        if (i >= COUNT_OF(bounds)) break;
        type given = bind_arg(b, i)->type;
        if (!type_is_numeric(given) && given.id != TYPE_VOID) return bind_fail_arg_type(b, i, "a number");
        TRY(cast_implicit(cx, b->scope, bind_arg(b, i), type_of(TYPE_DOUBLE), &bounds[i]));
    }
    expr_list seed = {.items = b->call->args.items + 2, .count = b->call->args.count - 2};
    TRY(expr_call_list(cx, b->scope, "rand", at, seed, &result));
    TRY(expr_call(cx, b->scope, "-", at, &width, bounds[1], bounds[0]));
    TRY(expr_call(cx, b->scope, "*", at, &result, width, result));
    TRY(expr_call(cx, b->scope, "+", at, &result, bounds[0], result));
    TRY(cast_implicit(cx, b->scope, result, uniform_type(bind_arg(b, 0)->type, bind_arg(b, 1)->type), &result));
    bind_as(b, result);
    return OK;
}

#define SEEDED(word) .name = (word), .signature = "(seed ANY?) -> DOUBLE", .flags = FN_NONDETERMINISTIC | FN_LAZY

const function random_functions[] = {
    {SEEDED("rand"), .bind = bind_seeded, .batch = draw_fractions,
     .doc = "A random number from 0 up to, but not including, 1.", .example = "rand(1)",
     .result = "0.6363787615254752"},
    {SEEDED("random"), .bind = bind_random, .batch = draw_fractions, .doc = "The same as rand.",
     .example = "random() < 1", .result = "true"},
    {SEEDED("randn"), .bind = bind_seeded, .batch = draw_normals,
     .doc = "A random number from the standard normal distribution.", .example = "round(randn(1), 4)",
     .result = "1.6846"},
    {.name = "uniform",
     .signature = "(min ANY, max ANY, seed ANY?) -> the wider of the bounds' types",
     .bind = bind_uniform,
     .doc = "A random number between two constants.",
     .example = "uniform(1, 10, 1)",
     .result = "6"},
    {0},
};
