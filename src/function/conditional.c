/* conditional.c: CASE, coalesce, greatest and the functions that are spelt in terms of them. */
#include "function/coercion.h"
#include "function/comparison.h"
#include "function/evaluate.h"
#include "function/selection.h"

/* The arguments of CASE are conditions and results in turn, and then perhaps the result for ELSE. */
static bool is_condition(const expr *call, size_t index) {
    return index % 2 == 0 && index + 1 < call->args.count;
}

static status bind_case(binding *b) {
    expr_list results = {0};
    text name = {.scope = b->scope};
    text_append_word(&name, "CASE");
    for (size_t i = 0; i < b->call->args.count; i++) {
        expr *argument = bind_arg(b, i);
        const char *keyword = i % 2 ? "THEN" : "ELSE";
        text_format(&name, " %s %.*s", is_condition(b->call, i) ? "WHEN" : keyword, STR_ARGS(argument->name));
        if (!is_condition(b->call, i))
            TRY(PUSH(b->scope, &results, argument));
        else if (argument->type.id != TYPE_BOOLEAN)
            return bind_fail_arg_type(b, i, "BOOLEAN");
    }
    text_append_word(&name, " END");
    TRY(text_finish(&name, &b->call->name));
    TRY(common_type_of_exprs(b->cx, b->scope, results, b->call, &b->call->type));
    for (size_t i = 0; i < b->call->args.count; i++)
        if (!is_condition(b->call, i)) TRY(bind_cast_arg(b, i, b->call->type));
    return OK;
}

/* The first argument is computed for every row in any case. */
static bool later_arguments_are(bool (*is_cheap)(const expr *), const expr *call) {
    enum { MOST_BLENDED_ARGUMENTS = 16 };
    for (size_t i = 1; i < call->args.count; i++)
        if (!is_cheap(call->args.items[i])) return false;
    return call->args.count <= MOST_BLENDED_ARGUMENTS && !type_is_nested(call->type);
}

/* Works from the last branch to the first, so that the earliest true condition has the last word. */
static status blend_cases(const invocation *in, vector *out) {
    ctx *cx = in->cx;
    expr_list args = in->call->args;
    vector result;
    TRY(args.count % 2 ? evaluate(cx, args.items[args.count - 1], in->input, &result)
                       : vector_new_null(&cx->scratch, in->call->type, in->count, &result));
    TRY(blend_start(cx, &result, out));
    for (size_t branch = args.count / 2; branch-- > 0;) {
        const uint8_t *mask;
        TRY(evaluate_mask(cx, args.items[2 * branch], in->input, &mask));
        TRY(evaluate(cx, args.items[2 * branch + 1], in->input, &result));
        TRY(blend_into(cx, out, mask, &result));
    }
    return OK;
}

/* Splits the open positions into those where the condition holds, and the rest. */
static status take_positions(const invocation *in, const expr *condition, uint32_t *open, size_t *open_count,
                             uint32_t **taken, size_t *taken_count) {
    ctx *cx = in->cx;
    frame part = *in->input;
    const uint8_t *mask;
    uint32_t *chosen;
    if (*open_count < in->count) TRY(frame_narrow(cx, in->input, open, *open_count, &part));
    TRY(evaluate_mask(cx, condition, &part, &mask));
    TRY(ALLOCATE(&cx->scratch, chosen, part.count));
    size_t found = 0;
    for (size_t i = 0; i < part.count; i++) {
        uint32_t row = open[i];
        open[i - found] = row;
        chosen[found] = row;
        found += mask[i];
    }
    *open_count -= found;
    *taken = chosen;
    *taken_count = found;
    return OK;
}

static status patch_cases(const invocation *in, vector *out) {
    ctx *cx = in->cx;
    expr_list args = in->call->args;
    uint32_t *open;
    patch *patches;
    size_t open_count = in->count, patch_count = 0;
    TRY(all_positions(cx, open_count, &open));
    TRY(ALLOCATE(&cx->scratch, patches, args.count));
    for (size_t i = 0; i < args.count && open_count > 0; i++) {
        uint32_t *taken = open;
        size_t taken_count = open_count;
        if (is_condition(in->call, i))
            TRY(take_positions(in, args.items[i++], open, &open_count, &taken, &taken_count));
        if (taken_count == in->count) return evaluate(cx, args.items[i], in->input, out);
        patches[patch_count].positions = taken;
        TRY(evaluate_at(cx, args.items[i], in->input, taken, taken_count, &patches[patch_count++].values));
    }
    return merge_patches(cx, in->call->type, patches, patch_count, in->count, out);
}

/* An overflow may be in a row that does not take that branch, so it only sends the batch the slower way. */
static status choose_case(const invocation *in, vector *out) {
    if (later_arguments_are(expr_is_cheap, in->call)) return blend_cases(in, out);
    if (!later_arguments_are(expr_is_cheap_but_for_overflow, in->call)) return patch_cases(in, out);
    bool was_quiet = in->cx->quiet;
    in->cx->quiet = true;
    status outcome = blend_cases(in, out);
    in->cx->quiet = was_quiet;
    return status_is_about_data(outcome) ? patch_cases(in, out) : outcome;
}

static bool has_null(const vector *v) {
    return v->nulls && memchr(v->nulls, 1, v->form == FORM_CONSTANT ? 1 : v->count);
}

static status blend_present(const invocation *in, const vector *first, vector *out) {
    ctx *cx = in->cx;
    uint8_t *missing;
    TRY(ALLOCATE(&cx->scratch, missing, in->count));
    TRY(blend_start(cx, first, out));
    for (size_t i = 1; i < in->call->args.count && has_null(out); i++) {
        vector next;
        TRY(evaluate(cx, in->call->args.items[i], in->input, &next));
        memcpy(missing, out->nulls, in->count);
        TRY(blend_into(cx, out, missing, &next));
    }
    if (!has_null(out)) out->nulls = NULL;
    return OK;
}

static status patch_present(const invocation *in, const vector *first, vector *out) {
    ctx *cx = in->cx;
    patch *patches;
    uint32_t *open;
    size_t used = 1, open_count;
    TRY(ALLOCATE(&cx->scratch, patches, in->call->args.count));
    TRY(all_positions(cx, in->count, &open));
    patches[0].positions = open;
    TRY(vector_flatten(&cx->scratch, first, &patches[0].values));
    for (; used < in->call->args.count && has_null(&patches[used - 1].values); used++) {
        const patch *last = &patches[used - 1];
        TRY(mask_positions(cx, last->values.nulls, last->values.count, &open, &open_count));
        for (size_t i = 0; i < open_count; i++)
            open[i] = last->positions[open[i]];
        patches[used].positions = open;
        TRY(evaluate_at(cx, in->call->args.items[used], in->input, open, open_count, &patches[used].values));
    }
    return merge_patches(cx, in->call->type, patches, used, in->count, out);
}

static status first_present(const invocation *in, vector *out) {
    TRY(evaluate(in->cx, in->call->args.items[0], in->input, out));
    vector first = *out;
    if (!has_null(&first)) return OK;
    return later_arguments_are(expr_is_cheap, in->call) ? blend_present(in, &first, out)
                                                        : patch_present(in, &first, out);
}

static status bind_if(binding *b) {
    TRY(bind_name_call(b, "IF", b->call->args));
    TRY(str_format(b->scope, &b->call->name, "(%.*s)", STR_ARGS(b->call->name)));
    if (bind_arg(b, 0)->type.id == TYPE_VOID) TRY(bind_cast_arg(b, 0, type_of(TYPE_BOOLEAN)));
    return bind_as_call(b, "case", b->call->args);
}

static status bind_nvl(binding *b) {
    return bind_as_call(b, "coalesce", b->call->args);
}

static status bind_nvl2(binding *b) {
    expr *present;
    TRY(expr_call(b->cx, b->scope, "isnotnull", b->call->at, &present, bind_arg(b, 0)));
    return bind_as_call(b, "case", EXPR_LIST(present, bind_arg(b, 1), bind_arg(b, 2)));
}

static status expand_nullif(binding *b, expr **args, expr **out) {
    expr *equal, *null;
    TRY(expr_call(b->cx, b->scope, "=", b->call->at, &equal, args[0], args[1]));
    TRY(expr_literal(b->cx, b->scope, args[0]->type, NULL_DATUM, b->call->at, &null));
    return expr_call(b->cx, b->scope, "case", b->call->at, out, equal, null, args[0]);
}

static status bind_nullif(binding *b) {
    return bind_expansion(b, expand_nullif);
}

static status bind_with_zero(binding *b, const char *name) {
    expr *zero;
    TRY(expr_literal(b->cx, b->scope, type_of(TYPE_INT), (datum){0}, b->call->at, &zero));
    return bind_as_call(b, name, EXPR_LIST(bind_arg(b, 0), zero));
}

static status bind_nullifzero(binding *b) {
    return bind_with_zero(b, "nullif");
}

static status bind_zeroifnull(binding *b) {
    return bind_with_zero(b, "coalesce");
}

static status expand_nanvl(binding *b, expr **args, expr **out) {
    expr *is_nan;
    TRY(expr_call(b->cx, b->scope, "isnan", b->call->at, &is_nan, args[0]));
    return expr_call(b->cx, b->scope, "case", b->call->at, out, is_nan, args[1], args[0]);
}

static status bind_nanvl(binding *b) {
    type fallback = bind_arg(b, 1)->type;
    if (!can_cast_implicitly(fallback, type_of(TYPE_DOUBLE), b->call->ansi))
        return bind_fail_arg_type(b, 1, "DOUBLE or FLOAT");
    bool stays_float = bind_arg(b, 0)->type.id == TYPE_FLOAT && (fallback.id == TYPE_FLOAT || fallback.id == TYPE_VOID);
    for (size_t i = 0; i < 2; i++)
        TRY(bind_cast_arg(b, i, type_of(stays_float ? TYPE_FLOAT : TYPE_DOUBLE)));
    return bind_expansion(b, expand_nanvl);
}

static status bind_extreme(binding *b) {
    TRY(common_type_without_strings(b->cx, b->scope, b->call->args, b->call, &b->call->type));
    for (size_t i = 0; i < b->call->args.count; i++)
        TRY(bind_cast_arg(b, i, b->call->type));
    return bind_require_order(b, b->call->type);
}

static status extreme_row(const invocation *in, const datum *args, datum *out) {
    int wanted = in->call->variant == WHEN_GREATER ? 1 : -1;
    *out = args[0];
    for (size_t i = 1; i < in->call->args.count; i++)
        if (!args[i].is_null && (out->is_null || wanted * datum_compare(in->call->type, &args[i], out) > 0))
            *out = args[i];
    return OK;
}

static void override_at_nulls(const vector *values, uint8_t outcome, uint8_t *restrict mask) {
    const uint8_t *nulls = values->nulls;
    if (!nulls) return;
    if (values->form == FORM_FLAT) {
        for (size_t i = 0, count = values->count; i < count; i++)
            mask[i] = nulls[i] ? outcome : mask[i];
    } else {
        for (size_t i = 0; i < values->count; i++)
            if (vector_is_null(values, i)) mask[i] = outcome;
    }
}

static status choose_extreme(const invocation *in, vector *out) {
    if (type_is_nested(in->call->type)) return evaluate_rows(in, extreme_row, out);
    uint8_t *better;
    TRY(ALLOCATE(&in->cx->scratch, better, in->count));
    TRY(blend_start(in->cx, &in->args[0], out));
    for (const vector *next = in->args + 1; next < in->args + in->call->args.count; next++) {
        TRY(compare_vectors(in->cx, (unsigned)in->call->variant, next, out, better));
        override_at_nulls(out, 1, better);
        override_at_nulls(next, 0, better);
        TRY(blend_into(in->cx, out, better, next));
    }
    return OK;
}

#define EXTREME(word, outcome)                                                                                         \
    .name = (word), .signature = "(first ANY, other ANY...) -> their common type", .variant = (outcome),               \
    .flags = FN_ANY_FORM | FN_NEVER_FAILS, .bind = bind_extreme, .batch = choose_extreme

const function conditional_functions[] = {
    {.name = "case",
     .signature = "(condition ANY, result ANY...) -> the results' common type",
     .flags = FN_LAZY | FN_NEVER_FAILS | FN_INTERNAL,
     .bind = bind_case,
     .batch = choose_case},
    {.name = "if",
     .signature = "(condition ANY, then ANY, otherwise ANY) -> the results' common type",
     .bind = bind_if,
     .doc = "The second argument if the condition is true, and otherwise the third.",
     .example = "if(1 < 2, 'a', 'b')",
     .result = "a"},
    {.name = "coalesce",
     .signature = "(value T...) -> T",
     .flags = FN_LAZY | FN_NEVER_FAILS,
     .batch = first_present,
     .doc = "The first value that is not NULL.",
     .example = "coalesce(NULL, 2, 3)",
     .result = "2"},
    {.name = "nvl",
     .signature = "(value T, fallback T) -> T",
     .bind = bind_nvl,
     .doc = "The value, or the fallback if it is NULL.",
     .example = "nvl(NULL, 2)",
     .result = "2"},
    {.name = "ifnull",
     .signature = "(value T, fallback T) -> T",
     .bind = bind_nvl,
     .doc = "The same as nvl.",
     .example = "ifnull(1, 2)",
     .result = "1"},
    {.name = "nvl2",
     .signature = "(value ANY, if_present T, if_null T) -> T",
     .bind = bind_nvl2,
     .doc = "One of two results, by whether the value is NULL.",
     .example = "nvl2(NULL, 1, 2)",
     .result = "2"},
    {.name = "nullif",
     .signature = "(value ANY, unwanted ANY) -> value",
     .bind = bind_nullif,
     .doc = "NULL if the two are equal, and otherwise the value.",
     .example = "nullif(2, 2)",
     .result = "NULL"},
    {.name = "nullifzero",
     .signature = "(value ANY) -> value",
     .bind = bind_nullifzero,
     .doc = "The same as nullif(value, 0).",
     .example = "nullifzero(0)",
     .result = "NULL"},
    {.name = "zeroifnull",
     .signature = "(value ANY) -> its common type with INT",
     .bind = bind_zeroifnull,
     .doc = "The same as coalesce(value, 0).",
     .example = "zeroifnull(NULL)",
     .result = "0"},
    {.name = "nanvl",
     .signature = "(value DOUBLE|FLOAT, fallback ANY) -> their common type",
     .bind = bind_nanvl,
     .doc = "The value, or the fallback if it is NaN.",
     .example = "nanvl(double('NaN'), 1)",
     .result = "1.0"},
    {EXTREME("greatest", WHEN_GREATER), .doc = "The largest of the values that are not NULL.",
     .example = "greatest(1, NULL, 3)", .result = "3"},
    {EXTREME("least", WHEN_LESS), .doc = "The smallest of the values that are not NULL.",
     .example = "least(1, NULL, 3)", .result = "1"},
    {0},
};
