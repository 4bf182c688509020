/* statistics.c: samples, describe, summary and the calls of df.stat, as the queries that they stand for. */
#include "server/translate/translate.h"

#include <math.h>
#include <stdlib.h>

enum { SUMMARY_ACCURACY = 10000 };

static ast_query *make_sample(translator *t, ast_query *input, int64_t seed, double from, ast_expr *to) {
    str name = STR("the row's draw"); /* a column, so that it is drawn once */
    ast_query *drawn = make_step(t, input, (ast_step){STEP_WITH_COLUMNS});
    add_expr(t, &drawn->args, make_alias(t, make_call(t, "rand", make_integer(t, TYPE_BIGINT, seed)), name));
    ast_query *chosen = make_step(t, drawn, (ast_step){STEP_FILTER}),
              *rest = make_step(t, chosen, (ast_step){STEP_DROP});
    ast_expr *draw = make_name(t, name);
    add_expr(t, &chosen->args,
             make_call(t, "and", make_call(t, ">=", draw, make_real(t, from)), make_call(t, "<", draw, to)));
    add_word(t, &rest->columns, name);
    return rest;
}

static status translate_sample(translator *t, const Sample *written, ast_query **out) {
    const double rounding = 1e-6; /* randomSplit's shares may add up to a little over 1 */
    if (written->with_replacement) return fail_unsupported(t->cx, NOWHERE, "sampling with replacement");
    if (!(written->to >= written->from && written->to - written->from <= 1 + rounding))
        return fail(t->cx, ERR_INVALID_ARGUMENT, NOWHERE, "A sample's fraction is from 0 to 1.");
    TRY(translate_relation(t, written->input, out));
    *out = make_sample(t, *out, written->seed, written->from, make_real(t, written->to));
    return OK;
}

static status translate_sample_by(translator *t, const SampleBy *written, ast_query **out) {
    ast_expr *key, *share = make_expr(t, AST_CASE);
    TRY(translate_relation(t, written->input, out));
    TRY(translate_expression(t, written->key, &key));
    for (size_t i = 0; i < written->n_strata; i++) {
        ast_expr *value;
        TRY(translate_literal(t, written->strata[i]->value, &value));
        add_expr(t, &share->args, make_call(t, "<=>", key, value));
        add_expr(t, &share->args, make_real(t, written->strata[i]->fraction));
    }
    *out = make_sample(t, *out, written->seed, 0, written->n_strata ? share : make_real(t, 0));
    return OK;
}

static ast_expr *as_double(translator *t, ast_expr *value) {
    ast_expr *cast = make_cast(t, value, type_of(TYPE_DOUBLE));
    cast->is_try = true;
    return cast;
}

static status make_statistic(translator *t, str statistic, field of, ast_expr **out) {
    ast_expr *column = make_name(t, of.name), *number = of.type.id == TYPE_STRING ? as_double(t, column) : column;
    char *end;
    double percent = strtod(statistic.data, &end);
    *out = NULL;
    if (end != statistic.data && strcmp(end, "%") == 0 && percent >= 0 && percent <= 100)
        *out = make_call(t, "percentile_approx", number, make_real(t, percent / 100),
                         make_integer(t, TYPE_INT, SUMMARY_ACCURACY));
    if (str_is(statistic, "mean") || str_is(statistic, "stddev")) *out = make_call(t, statistic.data, number);
    if (str_is(statistic, "count") || str_is(statistic, "min") || str_is(statistic, "max") ||
        str_is(statistic, "approx_count_distinct"))
        *out = make_call(t, statistic.data, column);
    if (str_is(statistic, "count_distinct")) {
        *out = make_call(t, "count", column);
        (*out)->distinct = true;
    }
    return *out ? OK : fail(t->cx, ERR_INVALID_ARGUMENT, NOWHERE, "There is no statistic '%s'.", statistic.data);
}

/* One aggregate computes them all, and gives a row for each. */
static status summarise(translator *t, char *const *statistics, size_t count, ast_query **frame) {
    field_list fields = {0};
    TRY(check_built(t));
    TRY(host_describe(t->call, *frame, &fields));
    ast_expr *rows = make_call_of(t, "array", NULL, 0);
    for (size_t i = 0; i < count; i++) {
        ast_expr *row = make_expr(t, AST_ROW), *value;
        add_expr(t, &row->args, make_alias(t, make_text(t, str_of(statistics[i])), STR("summary")));
        for (const field *next = fields.items; next < fields.items + fields.count; next++) {
            if (!type_is_numeric(next->type) && next->type.id != TYPE_STRING) continue;
            TRY(make_statistic(t, str_of(statistics[i]), *next, &value));
            add_expr(t, &row->args, make_alias(t, make_cast(t, value, type_of(TYPE_STRING)), next->name));
        }
        add_expr(t, &rows->args, row);
    }
    ast_query *computed = make_single_value(t, rows, "rows");
    computed->select.from = *frame;
    computed->select.has_group_by = true;
    *frame = make_select(t, computed, (ast_expr_list){0});
    add_expr(t, &(*frame)->select.items, make_call(t, "inline", make_name(t, STR("rows"))));
    return OK;
}

static status translate_summary(translator *t, const Columns *written, ast_query **out) {
    static char *const usual[] = {"count", "mean", "stddev", "min", "25%", "50%", "75%", "max"};
    TRY(translate_relation(t, written->input, out));
    return written->n_names ? summarise(t, written->names, written->n_names, out)
                            : summarise(t, usual, COUNT_OF(usual), out);
}

static status translate_describe(translator *t, const Columns *written, ast_query **out) {
    static char *const statistics[] = {"count", "mean", "stddev", "min", "max"};
    ast_expr_list chosen = {0};
    TRY(translate_relation(t, written->input, out));
    TRY(translate_names(t, written->names, written->n_names, &chosen));
    if (chosen.count) *out = make_select(t, *out, chosen);
    return summarise(t, statistics, COUNT_OF(statistics), out);
}

static status translate_pair(translator *t, const ColumnPair *written, ast_query **input, ast_expr *columns[2]) {
    TRY(translate_relation(t, written->input, input));
    TRY(translate_name(t, written->first, &columns[0]));
    return translate_name(t, written->second, &columns[1]);
}

/* As in Spark, NULL counts as 0, and what is undefined is 0 for a covariance and NaN for a correlation. */
static status translate_moment(translator *t, const ColumnPair *written, bool is_covariance, ast_query **out) {
    ast_query *input;
    ast_expr *columns[2];
    TRY(translate_pair(t, written, &input, columns));
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        columns[i] = make_call(t, "coalesce", make_cast(t, columns[i], type_of(TYPE_DOUBLE)), make_real(t, 0));
    ast_expr *moment = make_call_of(t, is_covariance ? "covar_samp" : "corr", columns, COUNT_OF(columns));
    *out = make_single_value(t, make_call(t, "coalesce", moment, make_real(t, is_covariance ? 0 : NAN)),
                             is_covariance ? "cov" : "corr");
    (*out)->select.from = input;
    return OK;
}

static status translate_crosstab(translator *t, const ColumnPair *written, ast_query **out) {
    ast_query *input;
    ast_expr *columns[2];
    str corner;
    TRY(translate_pair(t, written, &input, columns));
    TRY(str_format(t->scope, &corner, "%s_%s", str_or_empty(written->first).data, str_or_empty(written->second).data));
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        columns[i] =
            make_call(t, "coalesce", make_cast(t, columns[i], type_of(TYPE_STRING)), make_text(t, STR("null")));
    ast_query *counts = make_query(t, QUERY_PIVOT, input);
    counts->pivot.lists_others = true;
    add_expr(t, &counts->pivot.others, make_alias(t, columns[0], corner));
    add_expr(t, &counts->pivot.keys, columns[1]);
    add_expr(t, &counts->pivot.values, make_call(t, "count", make_integer(t, TYPE_INT, 1)));
    ast_step zeros = {STEP_FILL_NULLS};
    add_expr(t, &zeros.values, make_integer(t, TYPE_BIGINT, 0));
    *out = make_step(t, counts, zeros);
    return find_pivot_choices(t, input, columns[1], &counts->pivot.choices);
}

static status translate_quantiles(translator *t, const Quantiles *written, ast_query **out) {
    ast_query *input;
    ast_expr_list columns = {0};
    TRY(translate_relation(t, written->input, &input));
    TRY(translate_names(t, written->names, written->n_names, &columns));
    ast_expr *shares = make_call_of(t, "array", NULL, 0), *all = make_call_of(t, "array", NULL, 0);
    for (size_t i = 0; i < written->n_shares; i++)
        add_expr(t, &shares->args, make_real(t, written->shares[i]));
    ast_expr *accuracy = make_integer(
        t, TYPE_INT, written->error > 1.0 / INT32_MAX ? (int64_t)ceil(1 / fmin(written->error, 1)) : INT32_MAX);
    for (size_t i = 0; i < columns.count; i++) {
        ast_expr *value =
            make_call(t, "nanvl", make_cast(t, columns.items[i], type_of(TYPE_DOUBLE)), make_expr(t, AST_NULL));
        ast_expr *found = make_call(t, "percentile_approx", value, shares, accuracy);
        add_expr(t, &all->args, make_call(t, "coalesce", found, make_call_of(t, "array", NULL, 0)));
    }
    *out = make_single_value(t, all, "approx_quantile");
    (*out)->select.from = input;
    return OK;
}

status translate_statistic(translator *t, const Relation *written, ast_query **out) {
    switch (written->kind_case) {
    case RELATION__KIND_SAMPLE: return translate_sample(t, written->sample, out);
    case RELATION__KIND_SAMPLE_BY: return translate_sample_by(t, written->sample_by, out);
    case RELATION__KIND_SUMMARY: return translate_summary(t, written->summary, out);
    case RELATION__KIND_DESCRIBE: return translate_describe(t, written->describe, out);
    case RELATION__KIND_COVARIANCE: return translate_moment(t, written->covariance, true, out);
    case RELATION__KIND_CORRELATION: return translate_moment(t, written->correlation, false, out);
    case RELATION__KIND_CROSSTAB: return translate_crosstab(t, written->crosstab, out);
    default: return translate_quantiles(t, written->quantiles, out);
    }
}
