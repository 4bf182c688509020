#include "function/selection.h"

#include "function/comparison_kernels.h"
#include "function/evaluate.h"
#include "function/numeric/arithmetic.h"

static bool only_overflows(const expr *call) {
    return call->function->batch == arithmetic_batch && call->variant <= ARITHMETIC_MULTIPLY;
}

static bool is_cheap(const expr *e, bool may_overflow) {
    if (e->kind == EXPR_LITERAL || e->kind == EXPR_COLUMN) return !type_is_nested(e->type);
    if (e->kind != EXPR_CALL || !e->function->batch) return false;
    if (!(e->function->flags & FN_NEVER_FAILS) && !(may_overflow && only_overflows(e))) return false;
    if ((e->function->flags & FN_NONDETERMINISTIC) || type_storage(e->type) > STORE_DOUBLE) return false;
    for (size_t i = 0; i < e->args.count; i++)
        if (type_storage(e->args.items[i]->type) > STORE_DOUBLE || !is_cheap(e->args.items[i], may_overflow))
            return false;
    return true;
}

bool expr_is_cheap(const expr *e) {
    return is_cheap(e, false);
}

bool expr_is_cheap_but_for_overflow(const expr *e) {
    return is_cheap(e, true);
}

status evaluate_mask(ctx *cx, const expr *condition, const frame *input, const uint8_t **out) {
    vector truth;
    TRY(evaluate_flat(cx, condition, input, &truth));
    const uint8_t *values = truth.data, *nulls = truth.nulls;
    *out = values;
    if (!nulls) return OK;
    uint8_t *restrict mask;
    TRY(ALLOCATE(&cx->scratch, mask, truth.count));
    for (size_t i = 0, count = truth.count; i < count; i++)
        mask[i] = values[i] & (nulls[i] ^ 1);
    *out = mask;
    return OK;
}

status mask_positions(ctx *cx, const uint8_t *mask, size_t count, uint32_t **positions, size_t *found) {
    TRY(ALLOCATE(&cx->scratch, *positions, count));
    *found = KERNELS(cx, comparison_kernels)->select(mask, count, *positions);
    return OK;
}

status all_positions(ctx *cx, size_t count, uint32_t **out) {
    uint32_t *positions;
    TRY(ALLOCATE(&cx->scratch, positions, count));
    for (size_t i = 0; i < count; i++)
        positions[i] = (uint32_t)i;
    *out = positions;
    return OK;
}

status evaluate_at(ctx *cx, const expr *e, const frame *input, const uint32_t *positions, size_t count, vector *out) {
    frame part = *input;
    if (count < input->count) TRY(frame_narrow(cx, input, positions, count, &part));
    return evaluate_flat(cx, e, &part, out);
}

status evaluate_where_needed(ctx *cx, const expr *e, const frame *input, const uint8_t *unneeded, vector *out) {
    frame careful = *input;
    uint32_t *positions;
    size_t count = 0;
    TRY(ALLOCATE(&cx->scratch, positions, input->count));
    for (size_t i = 0; i < input->count; i++) {
        positions[count] = (uint32_t)i;
        count += !unneeded[i];
    }
    careful.is_careful = true;
    patch needed = {.positions = positions};
    TRY(evaluate_at(cx, e, &careful, positions, count, &needed.values));
    return merge_patches(cx, e->type, &needed, 1, input->count, out);
}

/* Applies the first term, and the cheap ones that follow it, to every row. Gives how many terms that was. */
static status mask_leading_terms(ctx *cx, expr_list terms, const frame *input, const uint8_t **out, size_t *used) {
    size_t count = input->count;
    TRY(evaluate_mask(cx, terms.items[0], input, out));
    for (*used = 1; *used < terms.count && expr_is_cheap(terms.items[*used]) && memchr(*out, 1, count); ++*used) {
        const uint8_t *so_far = *out, *next;
        uint8_t *restrict both;
        TRY(evaluate_mask(cx, terms.items[*used], input, &next));
        TRY(ALLOCATE(&cx->scratch, both, count));
        for (size_t i = 0; i < count; i++)
            both[i] = so_far[i] & next[i];
        *out = both;
    }
    return OK;
}

status evaluate_filter(ctx *cx, const expr *condition, const frame *input, uint32_t **positions, size_t *count) {
    expr_list terms = expr_calls(condition, "and") ? condition->args : EXPR_LIST((expr *)condition);
    const uint8_t *mask;
    size_t term;
    TRY(mask_leading_terms(cx, terms, input, &mask, &term));
    TRY(mask_positions(cx, mask, input->count, positions, count));
    for (; *count > 0 && term < terms.count; term++) {
        frame survivors = *input;
        uint32_t *passed;
        if (*count < input->count) TRY(frame_narrow(cx, input, *positions, *count, &survivors));
        TRY(evaluate_filter(cx, terms.items[term], &survivors, &passed, count));
        for (size_t i = 0; i < *count; i++)
            passed[i] = (*positions)[passed[i]];
        *positions = passed;
    }
    return OK;
}

status blend_start(ctx *cx, const vector *first, vector *out) {
    uint8_t *every_row;
    TRY(ALLOCATE(&cx->scratch, every_row, first->count));
    memset(every_row, 1, first->count);
    TRY(vector_new(&cx->scratch, first->type, first->count, out));
    return blend_into(cx, out, every_row, first);
}

status blend_into(ctx *cx, vector *blended, const uint8_t *mask, const vector *replacements) {
    const comparison_kernels *kernels = KERNELS(cx, comparison_kernels);
    vector source = *replacements;
    if (source.form == FORM_DICTIONARY) TRY(vector_flatten(&cx->scratch, &source, &source));
    kernels->blend(blended->data, mask, kernel_input_of(&source), blended->count, type_width(blended->type));
    if (source.nulls) TRY(vector_allow_nulls(&cx->scratch, blended));
    kernel_input nulls = {source.nulls, source.form == FORM_CONSTANT}, no_nulls = {&(uint8_t){0}, true};
    if (blended->nulls) kernels->blend(blended->nulls, mask, source.nulls ? nulls : no_nulls, blended->count, 1);
    return OK;
}
