/* fold.c: aggregate and reduce.
 * Method: all rows take their first step together, then their second, and so on. Rows are in order of falling length,
 *         so those still at work are always a prefix.
 * Memory: two generations of accumulators, whatever the number of steps. */
#include "column/word_sort.h"
#include "function/collection/lambda.h"

enum { ARRAY_ARGUMENT, START_ARGUMENT, MERGE_ARGUMENT, FINISH_ARGUMENT };

static status fold_parameters(binding *b, size_t index, field_list *out) {
    if (index < MERGE_ARGUMENT) return OK;
    TRY(PUSH(b->scope, out, (field){.type = bind_arg(b, START_ARGUMENT)->type}));
    return index == MERGE_ARGUMENT ? add_element_types(b, ARRAY_ARGUMENT, TYPE_ARRAY, out) : OK;
}

static status add_identity_finish(binding *b, type accumulator) {
    column_list parameters = {0};
    expr *body, *identity;
    TRY(PUSH(b->scope, &parameters, new_column(b->cx, STR(LAMBDA_PARAMETER_NAME), accumulator)));
    TRY(expr_column(b->cx, b->scope, parameters.items[0], b->call->at, &body));
    TRY(expr_lambda(b->cx, b->scope, parameters, body, &identity));
    TRY(PUSH(b->scope, &b->call->args, identity));
    return bind_name_call(b, b->call->function->name, b->call->args);
}

static status bind_fold(binding *b) {
    type accumulator = bind_arg(b, START_ARGUMENT)->type;
    if (!type_same_shape(bind_arg(b, MERGE_ARGUMENT)->type, accumulator))
        return bind_fail_arg_type(b, MERGE_ARGUMENT, type_name(b->cx, accumulator));
    TRY(bind_cast_lambda(b, MERGE_ARGUMENT, accumulator));
    if (b->call->args.count == FINISH_ARGUMENT) TRY(add_identity_finish(b, accumulator));
    b->call->type = bind_arg(b, FINISH_ARGUMENT)->type;
    return OK;
}

/* The rows that are not NULL, longest first. */
static status rows_by_length(ctx *cx, const vector *list, uint32_t **rows, size_t *count) {
    sort_item *order;
    TRY(ALLOCATE(&cx->scratch, order, list->count));
    *count = 0;
    for (uint32_t row = 0; row < list->count; row++)
        if (!vector_is_null(list, row)) order[(*count)++] = (sort_item){~list_at(list, row).count, row};
    TRY(sort_many_by_word(cx, order, *count));
    TRY(ALLOCATE(&cx->scratch, *rows, *count));
    for (size_t i = 0; i < *count; i++)
        (*rows)[i] = order[i].ref;
    return OK;
}

typedef struct folding {
    const invocation *in;
    const vector *list;
    const uint32_t *rows;
    vector accumulators; /* of the first rows */
    arena *generations;  /* two, which take turns to hold the accumulators */
} folding;

static status take_step(folding *f, uint32_t position, size_t count) {
    arena *scope = &f->in->cx->scratch, *next = &f->generations[position % 2];
    arena_mark mark = arena_save(scope);
    uint32_t *elements;
    vector arguments[2] = {f->accumulators}, merged;
    TRY(ALLOCATE(scope, elements, count));
    for (size_t i = 0; i < count; i++)
        elements[i] = list_at(f->list, f->rows[i]).start + position;
    TRY(vector_take(scope, f->list->children, elements, count, &arguments[1]));
    TRY(lambda_apply(f->in, f->in->call->args.items[MERGE_ARGUMENT], arguments, f->rows, count, &merged));
    arena_rewind(next, (arena_mark){0});
    TRY(vector_copy(next, &merged, &f->accumulators));
    arena_rewind(scope, mark);
    return OK;
}

/* The last accumulator of each of `count` rows, in their order. */
static status take_all_steps(folding *f, size_t count, vector *out) {
    arena *scope = &f->in->cx->scratch;
    vector *parts;
    size_t first_part = count;
    TRY(ALLOCATE(scope, parts, count));
    for (uint32_t position = 0, active = (uint32_t)count; active > 0; position++) {
        uint32_t before = active;
        while (active > 0 && list_at(f->list, f->rows[active - 1]).count == position)
            active--;
        if (active < before) {
            vector *finished = &parts[--first_part];
            TRY(vector_slice(scope, &f->accumulators, active, before - active, finished));
            TRY(vector_copy(scope, finished, finished));
        }
        if (active > 0) TRY(take_step(f, position, active));
    }
    return vectors_concatenate(f->in->cx, parts + first_part, count - first_part, out);
}

static status fold(const invocation *in, vector *out) {
    ctx *cx = in->cx;
    expr *const *args = in->call->args.items;
    vector list, folded;
    uint32_t *rows, *places;
    size_t count;
    TRY(evaluate_flat(cx, args[ARRAY_ARGUMENT], in->input, &list));
    TRY(rows_by_length(cx, &list, &rows, &count));
    if (count == 0) return vector_new_null(&cx->scratch, in->call->type, in->count, out);
    folding f = {.in = in, .list = &list, .rows = rows};
    frame present;
    TRY(arena_children(&cx->scratch, 2, &f.generations));
    TRY(frame_narrow(cx, in->input, rows, count, &present));
    TRY(evaluate(cx, args[START_ARGUMENT], &present, &f.accumulators));
    TRY(take_all_steps(&f, count, &folded));
    TRY(lambda_apply(in, args[FINISH_ARGUMENT], &folded, rows, count, &folded));
    TRY(ALLOCATE(&cx->scratch, places, in->count));
    memset(places, 0xFF, in->count * sizeof *places); /* NO_ROW */
    for (uint32_t i = 0; i < count; i++)
        places[rows[i]] = i;
    return vector_take_or_null(&cx->scratch, &folded, places, in->count, out);
}

const function fold_functions[] = {
    {.name = "aggregate",
     .signature = "(array ARRAY, start ANY, merge LAMBDA, finish LAMBDA?) -> what the last lambda gives",
     .flags = FN_LAZY,
     .bind = bind_fold,
     .lambda_types = fold_parameters,
     .batch = fold,
     .doc = "Merges each element in turn into an accumulator, which keeps the type of `start`, then applies `finish`.",
     .example = "aggregate(array(5, 6), 1, (product, x) -> product * x, product -> -product)",
     .result = "-30"},
    {.name = "reduce",
     .signature = "(array ARRAY, start ANY, merge LAMBDA, finish LAMBDA?) -> what the last lambda gives",
     .flags = FN_LAZY,
     .bind = bind_fold,
     .lambda_types = fold_parameters,
     .batch = fold,
     .doc = "Another name for aggregate.",
     .example = "reduce(array(5, 6), 0, (total, x) -> total + x)",
     .result = "11"},
    {0},
};
