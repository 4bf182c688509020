/* cast_batch.c: casts a vector. The common conversions of numbers run as kernels; the rest go a row at a time. */
#include "function/cast.h"
#include "function/cast_kernels.h"
#include "function/collection/list.h"
#include "function/comparison.h"
#include "function/evaluate.h"
#include "function/temporal/temporal.h"
#include "value/decimal.h"
#include "value/number.h"

static status cast_row(const invocation *in, const datum *args, datum *out) {
    const expr *call = in->call;
    conversion how = {call->args.items[0]->type, call->type, (cast_mode)call->variant, call->zone, call->at};
    return cast_datum(in->cx, &how, &args[0], out);
}

static void doubt_all(const cast_job *job) {
    memset(job->doubtful, 1, job->count);
}

static void integers_to_decimals(ctx *cx, cast_job job, int scale, type to) {
    int added = to.scale - scale;
    if (added < 0 && added >= -MAX_SHORT_DECIMAL_DIGITS && type_storage(to) == STORE_INT64) {
        int64_t *rounded = job.results;
        decimal_drop_short_digits(job.values, job.count, -added, ROUND_HALF_UP, rounded);
        for (size_t i = 0; i < job.count; i++)
            job.doubtful[i] |= !decimal_fits(rounded[i], to.precision);
    } else if (added >= 0 && added <= MAX_SHORT_DECIMAL_DIGITS) {
        int digits = to.precision - added;
        int64_t most = digits > MAX_SHORT_DECIMAL_DIGITS ? INT64_MAX : (int64_t)decimal_power_of_ten(digits) - 1;
        KERNELS(cx, cast_kernels)
            ->from_integers(&job, type_storage(to), (int64_t)decimal_power_of_ten(added), -most, most);
    } else {
        doubt_all(&job);
    }
}

/* Gives a job that takes the next step, from 64-bit values that `job` is redirected to write. */
static status split_job(ctx *cx, cast_job *job, cast_job *next) {
    *next = *job;
    job->results = arena_allocate(&cx->scratch, job->count, sizeof(int64_t));
    next->values = job->results;
    return allocated(job->results);
}

/* The values are int64_t, with `scale` fraction digits. */
static status from_integers(ctx *cx, const cast_job *job, int scale, type to) {
    const cast_kernels *kernels = KERNELS(cx, cast_kernels);
    if (to.id == TYPE_DECIMAL) {
        integers_to_decimals(cx, *job, scale, to);
    } else if (to.id == TYPE_DOUBLE && scale <= MAX_SHORT_DECIMAL_DIGITS) {
        kernels->integers_to_doubles(job, (double)decimal_power_of_ten(scale));
    } else if (scale > 0 && scale <= MAX_SHORT_DECIMAL_DIGITS && type_is_integral(to)) {
        cast_job truncation = *job, next;
        TRY(split_job(cx, &truncation, &next));
        decimal_drop_short_digits(job->values, job->count, scale, ROUND_DOWN, truncation.results);
        return from_integers(cx, &next, 0, to);
    } else if (scale > 0) {
        doubt_all(job);
    } else if (to.id == TYPE_FLOAT) {
        for (size_t i = 0; i < job->count; i++)
            ((float *)job->results)[i] = (float)((const int64_t *)job->values)[i];
    } else {
        kernels->from_integers(job, type_storage(to), 1, integral_min(to), integral_max(to));
    }
    return OK;
}

static status from_doubles(ctx *cx, cast_job job, type to) {
    const cast_kernels *kernels = KERNELS(cx, cast_kernels);
    cast_job next;
    if (to.id == TYPE_FLOAT) {
        for (size_t i = 0; i < job.count; i++)
            ((float *)job.results)[i] = (float)((const double *)job.values)[i];
        return OK;
    }
    if (to.id == TYPE_DECIMAL) {
        TRY(split_job(cx, &job, &next));
        kernels->round_doubles(&job, (double)decimal_power_of_ten(to.scale), false);
        job = next;
    }
    TRY(split_job(cx, &job, &next));
    kernels->truncate_doubles(&job, 0);
    return from_integers(cx, &next, to.scale, to);
}

static status from_floats(ctx *cx, cast_job job, type to) {
    cast_job next;
    if (to.id != TYPE_DOUBLE) TRY(split_job(cx, &job, &next));
    for (size_t i = 0; i < job.count; i++)
        ((double *)job.results)[i] = ((const float *)job.values)[i];
    return to.id == TYPE_DOUBLE ? OK : from_doubles(cx, next, to);
}

static status from_long_decimals(ctx *cx, cast_job job, int scale, type to) {
    cast_job next;
    TRY(split_job(cx, &job, &next));
    KERNELS(cx, cast_kernels)->narrow_decimals(&job);
    return from_integers(cx, &next, scale, to);
}

static status from_strings(ctx *cx, cast_job job, type to) {
    const str *strings = job.values;
    if (to.id == TYPE_DOUBLE) {
        for (size_t i = 0; i < job.count; i++)
            job.doubtful[i] = !number_parse_double(strings[i], (double *)job.results + i);
    } else if (type_is_integral(to)) {
        cast_job next;
        TRY(split_job(cx, &job, &next));
        for (size_t i = 0; i < job.count; i++)
            job.doubtful[i] = !number_parse_integer(strings[i], (int64_t *)job.results + i);
        return from_integers(cx, &next, 0, to);
    } else if (to.id == TYPE_FLOAT) {
        for (size_t i = 0; i < job.count; i++)
            job.doubtful[i] = !number_parse_float(strings[i], (float *)job.results + i);
    } else if (type_storage(to) == STORE_INT64) {
        for (size_t i = 0; i < job.count; i++) {
            int128 unscaled = 0;
            job.doubtful[i] = !number_parse_decimal(strings[i], to, &unscaled);
            ((int64_t *)job.results)[i] = (int64_t)unscaled;
        }
    } else {
        doubt_all(&job);
    }
    return OK;
}

static status convert_numbers(ctx *cx, const vector *source, cast_job job, type to) {
    switch (type_storage(source->type)) {
    case STORE_BYTES: return from_strings(cx, job, to);
    case STORE_FLOAT: return from_floats(cx, job, to);
    case STORE_DOUBLE: return from_doubles(cx, job, to);
    case STORE_INT128: return from_long_decimals(cx, job, source->type.scale, to);
    default: break;
    }
    const int64_t *integers;
    TRY(vector_as_int64(&cx->scratch, source, &integers));
    job.values = integers;
    return from_integers(cx, &job, source->type.scale, to);
}

static status numbers_to_booleans(const invocation *in, vector *out) {
    vector zero;
    TRY(vector_constant(&in->cx->scratch, in->args[0].type, &(datum){.decimal = 0}, in->count, &zero));
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    return compare_vectors(in->cx, WHEN_LESS | WHEN_GREATER, &in->args[0], &zero, out->data);
}

static status cast_children(const invocation *in, const vector *packed, vector *out) {
    vector elements = packed->children[0], cast;
    expr operand = {.kind = EXPR_COLUMN, .type = elements.type}, call = *in->call;
    call.type = type_child(in->call->type, 0);
    call.args = EXPR_LIST(&operand);
    TRY(evaluate_with_arguments((invocation){in->cx, &call, .count = elements.count}, &elements, &cast));
    return list_with_children(in->cx, in->call->type, packed, &cast, out);
}

/* What a failing element does to its array depends on the mode, so a failure is left to the rows. */
static status cast_arrays(const invocation *in, vector *out) {
    vector packed;
    TRY(list_pack(in->cx, &in->args[0], &packed));
    if (packed.children->count == 0) return evaluate_rows(in, cast_row, out);
    bool was_quiet = in->cx->quiet;
    in->cx->quiet = true;
    status outcome = cast_children(in, &packed, out);
    in->cx->quiet = was_quiet;
    return status_is_about_data(outcome) ? evaluate_rows(in, cast_row, out) : outcome;
}

/* Text that starts with a letter is no integer, whatever is trimmed from it. */
static status give_null_for_words(const invocation *in, uint8_t *doubtful, vector *out) {
    const str *strings = in->args[0].data;
    if (!memchr(doubtful, 1, in->count)) return OK;
    TRY(vector_allow_nulls(&in->cx->scratch, out));
    for (size_t i = 0; i < in->count; i++) {
        out->nulls[i] = doubtful[i] && (strings[i].size == 0 || ascii_is_letter(strings[i].data[0]));
        doubtful[i] &= !out->nulls[i];
    }
    return OK;
}

static status to_numbers(const invocation *in, vector *out) {
    ctx *cx = in->cx;
    const vector *source = &in->args[0];
    type to = in->call->type;
    if (type_is_integral(source->type) && to.id == TYPE_BIGINT) {
        *out = (vector){.type = to, .count = in->count};
        return vector_as_int64(&cx->scratch, source, (const int64_t **)&out->data);
    }
    TRY(vector_new(&cx->scratch, to, in->count, out));
    cast_job job = {source->data, in->count, out->data};
    TRY(NEW(&cx->scratch, job.doubtful, in->count));
    TRY(convert_numbers(cx, source, job, to));
    bool forgives = in->call->variant == CAST_TRY || in->call->variant == CAST_LEGACY;
    if (forgives && source->type.id == TYPE_STRING && type_is_integral(to))
        TRY(give_null_for_words(in, job.doubtful, out));
    return evaluate_doubtful_rows(in, job.doubtful, cast_row, out);
}

static bool keeps_representation(type from, type to) {
    if (type_is_nested(from) || type_is_nested(to) || type_storage(from) != type_storage(to)) return false;
    if (from.id == TYPE_DECIMAL && to.id == TYPE_DECIMAL)
        return from.scale == to.scale && from.precision <= to.precision;
    return type_equal(from, to) ||
           (type_storage(from) == STORE_BYTES && from.id != TYPE_VARIANT && to.id != TYPE_VARIANT);
}

status cast_batch(const invocation *in, vector *out) {
    type from = in->args[0].type, to = in->call->type;
    if (keeps_representation(from, to)) return retype_argument(in, out);
    if (type_is_numeric(from) && to.id == TYPE_BOOLEAN) return numbers_to_booleans(in, out);
    if (from.id == TYPE_ARRAY && to.id == TYPE_ARRAY) return cast_arrays(in, out);
    bool done = false;
    if (cast_is_temporal(from, to))
        TRY(cast_temporal_batch(in, out, &done));
    else if (to.id == TYPE_STRING)
        TRY(cast_to_text_batch(in, out, &done));
    if (done) return OK;
    bool from_number = type_is_numeric(from) || from.id == TYPE_BOOLEAN || from.id == TYPE_STRING;
    return from_number && type_is_numeric(to) ? to_numbers(in, out) : evaluate_rows(in, cast_row, out);
}
