/* embedding.c: arrays of FLOAT as vectors: distances, norms, and sums over rows.
 * As in Spark, one row's arithmetic is in DOUBLE, and that over rows is in FLOAT. */
#include "function/aggregate/aggregate.h"

#include <math.h>

static bool has_null_element(const datum *array) {
    for (size_t i = 0; i < array->count; i++)
        if (array->items[i].is_null) return true;
    return false;
}

static status check_dimensions(ctx *cx, const expr *call, size_t first, size_t second) {
    if (first == second) return OK;
    return fail(cx, ERR_VECTOR_DIMENSION_MISMATCH, call->at, "%s needs vectors of one length, not %zu and %zu.",
                call->function->name, first, second);
}

static datum float_datum(double value) {
    return (datum){.real = (float)value};
}

static double inner_product(const datum *a, const datum *b) {
    double sum = 0;
    for (size_t i = 0; i < a->count; i++)
        sum += a->items[i].real * b->items[i].real;
    return sum;
}

static double distance(const datum *a, const datum *b) {
    double sum = 0;
    for (size_t i = 0; i < a->count; i++) {
        double difference = a->items[i].real - b->items[i].real;
        sum += difference * difference;
    }
    return sqrt(sum);
}

static datum cosine(const datum *a, const datum *b) {
    double lengths = sqrt(inner_product(a, a) * inner_product(b, b));
    return lengths == 0 ? NULL_DATUM : float_datum(inner_product(a, b) / lengths);
}

enum { MEASURE_PRODUCT, MEASURE_DISTANCE, MEASURE_COSINE };

static status measure_pair(const invocation *in, const datum *args, datum *out) {
    const datum *a = &args[0], *b = &args[1];
    TRY(check_dimensions(in->cx, in->call, a->count, b->count));
    if (has_null_element(a) || has_null_element(b))
        *out = NULL_DATUM;
    else if (in->call->variant == MEASURE_COSINE)
        *out = cosine(a, b);
    else
        *out = float_datum(in->call->variant == MEASURE_PRODUCT ? inner_product(a, b) : distance(a, b));
    return OK;
}

/* The norm of args[0] in the degree args[1], as a DOUBLE. */
static status find_norm(const invocation *in, const datum *args, datum *out) {
    double degree = args[1].real;
    if (degree != 1 && degree != 2 && degree != INFINITY)
        return fail(in->cx, ERR_INVALID_VECTOR_NORM_DEGREE, in->call->at, "A norm's degree is 1, 2 or infinity.");
    *out = (datum){.is_null = has_null_element(args)};
    if (out->is_null) return OK;
    if (degree == 2) {
        out->real = sqrt(inner_product(args, args));
        return OK;
    }
    for (size_t i = 0; i < args->count; i++) {
        double size = fabs(args->items[i].real);
        if (degree == 1)
            out->real += size;
        else if (size > out->real || isnan(size))
            out->real = size;
    }
    return OK;
}

static status norm(const invocation *in, const datum *args, datum *out) {
    TRY(find_norm(in, args, out));
    out->real = (float)out->real;
    return OK;
}

static status normalize(const invocation *in, const datum *args, datum *out) {
    datum length;
    TRY(find_norm(in, args, &length));
    *out = (datum){.count = args->count, .is_null = length.is_null || (length.real == 0 && args->count > 0)};
    if (out->is_null) return OK;
    TRY(ALLOCATE(&in->cx->scratch, out->items, args->count));
    for (size_t i = 0; i < args->count; i++)
        out->items[i] = float_datum(args->items[i].real / length.real);
    return OK;
}

typedef struct running_vector {
    datum result;
    size_t rows;
} running_vector;

enum { RUNNING_SUM, RUNNING_MEAN };

static status add_vector(const aggregation *in, void *state, const aggregate_row *row) {
    running_vector *running = state;
    const datum *given = row->operands;
    if (has_null_element(given)) return OK;
    if (running->rows++ == 0) return datum_copy(in->scope, in->call->type, given, &running->result);
    TRY(check_dimensions(in->cx, in->call, running->result.count, given->count));
    float weight = 1.0F / (float)running->rows;
    for (size_t i = 0; i < given->count; i++) {
        float held = (float)running->result.items[i].real, value = (float)given->items[i].real;
        float step = in->call->variant == RUNNING_MEAN ? (value - held) * weight : value;
        running->result.items[i].real = held + step;
    }
    return OK;
}

static status finish_vector(const aggregation *in, void *state, datum *out) {
    (void)in;
    const running_vector *running = state;
    *out = running->rows ? running->result : NULL_DATUM;
    return OK;
}

/* Not even an untyped NULL is cast. */
static status bind_vectors(binding *b, size_t count) {
    for (size_t i = 0; i < count; i++) {
        type given = bind_arg(b, i)->type;
        if (given.id != TYPE_ARRAY || type_child(given, 0).id != TYPE_FLOAT)
            return bind_fail_arg_type(b, i, "ARRAY<FLOAT>");
    }
    return OK;
}

static status bind_only_vectors(binding *b) {
    return bind_vectors(b, b->call->args.count);
}

static status bind_with_degree(binding *b) {
    TRY(bind_default_arg(b, 1, TYPE_FLOAT, float_datum(2)));
    TRY(bind_vectors(b, 1));
    return bind_arg(b, 1)->type.id == TYPE_FLOAT ? OK : bind_fail_arg_type(b, 1, "FLOAT");
}

static const aggregate_methods running_methods = {
    .state_size = sizeof(running_vector), .add = add_vector, .finish = finish_vector};

#define OF_PAIR(word, measure)                                                                                         \
    .name = (word), .signature = "(a ANY, b ANY) -> FLOAT", .flags = FN_STRICT, .variant = (measure),                  \
    .bind = bind_only_vectors, .row = measure_pair
#define OVER_ROWS(word, kept)                                                                                          \
    AGGREGATE(word, running_methods), .signature = "(vector ANY) -> ARRAY<FLOAT>", .flags = FN_STRICT,                 \
                                      .variant = (kept), .bind = bind_only_vectors

const function embedding_functions[] = {
    {OF_PAIR("vector_inner_product", MEASURE_PRODUCT), .doc = "The dot product of two arrays of FLOAT.",
     .example = "vector_inner_product(array(2F, 1F), array(3F, 4F))", .result = "10.0"},
    {OF_PAIR("vector_l2_distance", MEASURE_DISTANCE), .doc = "The Euclidean distance between two arrays of FLOAT.",
     .example = "vector_l2_distance(array(1F, 1F), array(6F, 13F))", .result = "13.0"},
    {OF_PAIR("vector_cosine_similarity", MEASURE_COSINE),
     .doc = "The cosine of the angle between two arrays of FLOAT; NULL if either is all zeros.",
     .example = "vector_cosine_similarity(array(2F, 0F), array(-5F, 0F))", .result = "-1.0"},
    {.name = "vector_norm",
     .signature = "(vector ANY, degree ANY?) -> FLOAT",
     .flags = FN_STRICT,
     .bind = bind_with_degree,
     .row = norm,
     .doc = "The length of an array of FLOAT. The degree is a FLOAT: 1, 2 by default, or infinity.",
     .example = "vector_norm(array(5F, -12F))",
     .result = "13.0"},
    {.name = "vector_normalize",
     .signature = "(vector ANY, degree ANY?) -> ARRAY<FLOAT>",
     .flags = FN_STRICT,
     .bind = bind_with_degree,
     .row = normalize,
     .doc = "An array of FLOAT divided by its vector_norm; NULL if it is all zeros.",
     .example = "vector_normalize(array(1F, -3F), 1F)",
     .result = "[0.25, -0.75]"},
    {OVER_ROWS("vector_sum", RUNNING_SUM), .doc = "The sum of the arrays of FLOAT that hold no NULL.",
     .example = "vector_sum(array(float(id), 1F)) FROM range(3)", .result = "[3.0, 3.0]"},
    {OVER_ROWS("vector_avg", RUNNING_MEAN), .doc = "The mean of the arrays of FLOAT that hold no NULL.",
     .example = "vector_avg(array(float(id), 1F)) FROM range(2)", .result = "[0.5, 1.0]"},
    {0},
};
