/* higher_order.c: functions that apply a lambda to each element of an array or entry of a map, or of two of them. */
#include "function/coercion.h"
#include "function/collection/element_set.h"
#include "function/collection/element_type.h"
#include "function/collection/lambda.h"

static status element_parameters(binding *b, size_t index, field_list *out) {
    return index == 0 ? OK : add_element_types(b, 0, TYPE_ARRAY, out);
}

static status element_and_index_parameters(binding *b, size_t index, field_list *out) {
    TRY(element_parameters(b, index, out));
    if (index == 0 || bind_arg(b, index)->parameters.count != 2) return OK;
    return PUSH(b->scope, out, (field){.type = type_of(TYPE_INT)});
}

static status entry_parameters(binding *b, size_t index, field_list *out) {
    return index == 0 ? OK : add_element_types(b, 0, TYPE_MAP, out);
}

static status element_indices(ctx *cx, const vector *packed, vector *out) {
    TRY(vector_new(&cx->scratch, type_of(TYPE_INT), packed->children[0].count, out));
    for (size_t row = 0; row < packed->count; row++) {
        list_range range = list_at(packed, row);
        for (uint32_t i = 0; i < range.count; i++)
            ((uint32_t *)out->data)[range.start + i] = i;
    }
    return OK;
}

/* What the call's lambda gives for each element of a packed list. */
static status apply_to_elements(const invocation *in, const vector *list, vector *out) {
    const expr *lambda = in->call->args.items[1];
    vector arguments[2] = {list->children[0]};
    if (list->type.id == TYPE_MAP)
        arguments[1] = list->children[1];
    else if (lambda->parameters.count == 2)
        TRY(element_indices(in->cx, list, &arguments[1]));
    return lambda_apply_to_list(in, lambda, arguments, list, out);
}

/* The call's variant is the child that the lambda's results replace. */
static status bind_transform(binding *b) {
    type collection = bind_arg(b, 0)->type, result = bind_arg(b, 1)->type;
    if (collection.id == TYPE_ARRAY) return type_array(b->scope, result, &b->call->type);
    if (b->call->variant == 0) return bind_map_result(b, result, type_child(collection, 1));
    return bind_map_result(b, type_child(collection, 0), result);
}

static status transform(const invocation *in, vector *out) {
    vector list, children[2];
    TRY(evaluate_packed_list(in, 0, &list));
    memcpy(children, list.children, list.type.field_count * sizeof *children);
    TRY(apply_to_elements(in, &list, &children[in->call->variant]));
    TRY(list_with_children(in->cx, in->call->type, &list, children, out));
    return list.type.id == TYPE_MAP && in->call->variant == 0 ? map_check_keys(in, out) : OK;
}

static status bind_predicate(binding *b) {
    if (bind_arg(b, 1)->type.id > TYPE_BOOLEAN) return bind_fail_arg_type(b, 1, "a lambda that gives BOOLEAN");
    return bind_cast_lambda(b, 1, type_of(TYPE_BOOLEAN));
}

static status pick_passing(picker *p, size_t row) {
    const vector *truth = p->state;
    list_range range = list_at(p->lists, row);
    TRY(pick_reserve(p, range.count));
    for (uint32_t at = range.start; at < range.start + range.count; at++) {
        p->rows[p->count] = at;
        p->count += (((const uint8_t *)truth->data)[at] != 0) & !(truth->nulls && truth->nulls[at]);
    }
    return OK;
}

static status filter(const invocation *in, vector *out) {
    vector list, truth;
    TRY(evaluate_packed_list(in, 0, &list));
    TRY(apply_to_elements(in, &list, &truth));
    invocation present = invocation_skipping(in, list.nulls);
    return pick_lists(&present, &list, pick_passing, &truth, out);
}

/* Takes one element's truth into its row's result, and says whether that settles the row. */
static bool weigh_truth(const vector *truth, size_t at, uint8_t deciding, size_t row, vector *result) {
    if (vector_is_null(truth, at)) {
        result->nulls[row] = 1;
        return false;
    }
    if (((const uint8_t *)truth->data)[at] != deciding) return false;
    ((uint8_t *)result->data)[row] = deciding;
    result->nulls[row] = 0;
    return true;
}

/* Tests the first element of every row, then the second of the rows still open, and so on. */
static status quantify_in_order(const invocation *in, const vector *list, vector *out) {
    arena *scope = &in->cx->scratch;
    uint32_t *open, *rows;
    size_t open_count = 0;
    TRY(ALLOCATE(scope, open, list->count));
    TRY(ALLOCATE(scope, rows, list->count));
    for (uint32_t row = 0; row < list->count; row++)
        if (list_at(list, row).count > 0) open[open_count++] = row;
    for (uint32_t position = 0; open_count > 0; position++) {
        arena_mark mark = arena_save(scope);
        vector elements, truth;
        for (size_t i = 0; i < open_count; i++)
            rows[i] = list_at(list, open[i]).start + position;
        TRY(vector_take(scope, list->children, rows, open_count, &elements));
        TRY(lambda_apply(in, in->call->args.items[1], &elements, open, open_count, &truth));
        open_count = 0;
        for (size_t i = 0; i < truth.count; i++) {
            bool settled = weigh_truth(&truth, i, (uint8_t)in->call->variant, open[i], out);
            if (!settled && position + 1 < list_at(list, open[i]).count) open[open_count++] = open[i];
        }
        arena_rewind(scope, mark);
    }
    return OK;
}

/* The call's variant is the truth value that settles a row. Elements after that one must raise no error, so a failure
 * among all the elements at once sends it the slower way. */
static status quantify(const invocation *in, vector *out) {
    ctx *cx = in->cx;
    uint8_t deciding = (uint8_t)in->call->variant;
    vector list, truth;
    TRY(evaluate_packed_list(in, 0, &list));
    TRY(vector_new(&cx->scratch, in->call->type, in->count, out));
    TRY(vector_allow_nulls(&cx->scratch, out));
    memset(out->data, !deciding, in->count);
    if (list.nulls) memcpy(out->nulls, list.nulls, in->count);
    bool was_quiet = cx->quiet;
    cx->quiet = true;
    status outcome = apply_to_elements(in, &list, &truth);
    cx->quiet = was_quiet;
    if (status_is_about_data(outcome)) return quantify_in_order(in, &list, out);
    TRY(outcome);
    for (size_t row = 0; row < in->count; row++) {
        list_range range = list_at(&list, row);
        for (uint32_t at = range.start; at < range.start + range.count; at++)
            if (weigh_truth(&truth, at, deciding, row, out)) break;
    }
    return OK;
}

static status zip_parameters(binding *b, size_t index, field_list *out) {
    if (index < 2) return OK;
    TRY(add_element_types(b, 0, TYPE_ARRAY, out));
    return add_element_types(b, 1, TYPE_ARRAY, out);
}

static status bind_zip_with(binding *b) {
    return type_array(b->scope, bind_arg(b, 2)->type, &b->call->type);
}

/* The first two arguments, and the call without the rows where either is NULL. */
static status evaluate_both(const invocation *in, vector lists[2], invocation *present) {
    vector either;
    for (size_t i = 0; i < 2; i++)
        TRY(evaluate_flat(in->cx, in->call->args.items[i], in->input, &lists[i]));
    TRY(with_nulls(in->cx, &lists[0], lists[1].nulls, &either));
    *present = invocation_skipping(in, either.nulls);
    return OK;
}

static status zip_with(const invocation *in, vector *out) {
    vector lists[2], shape, padded[2], results;
    invocation present;
    TRY(evaluate_both(in, lists, &present));
    TRY(lists_zip(&present, lists, 2, &shape, padded));
    TRY(lambda_apply_to_list(in, in->call->args.items[2], padded, &shape, &results));
    return list_with_children(in->cx, in->call->type, &shape, &results, out);
}

static status map_zip_parameters(binding *b, size_t index, field_list *out) {
    if (index < 2) return OK;
    field_list right = {0};
    TRY(add_element_types(b, 0, TYPE_MAP, out));
    TRY(add_element_types(b, 1, TYPE_MAP, &right));
    type left_key = out->items[0].type, right_key = right.items[0].type, *key = &out->items[0].type;
    bool found, has_string = left_key.id == TYPE_STRING || right_key.id == TYPE_STRING;
    TRY(common_type(b->scope, left_key, right_key, b->call->ansi, key, &found));
    if (!found || (has_string && key->id != TYPE_STRING))
        return fail(b->cx, ERR_DATATYPE_MISMATCH__MAP_ZIP_WITH_DIFF_TYPES, b->call->at,
                    "map_zip_with cannot match keys of types %s and %s.", type_name(b->cx, left_key),
                    type_name(b->cx, right_key));
    return PUSH(b->scope, out, right.items[1]);
}

static status bind_map_zip_with(binding *b) {
    type key = bind_arg(b, 2)->parameters.items[0].type;
    TRY(bind_cast_elements(b, 0, key));
    TRY(bind_cast_elements(b, 1, key));
    return bind_map_result(b, key, bind_arg(b, 2)->type);
}

/* Both maps' keys are in one vector, the left's first. */
typedef struct key_pairing {
    element_set seen;
    uint32_t left_count;
    uint32_t *partners; /* for each left key, the right one that equals it */
} key_pairing;

static status pick_either_keys(picker *p, size_t row) {
    key_pairing *pairing = p->state;
    list_range left = list_at(&p->lists[0], row), right = list_at(&p->lists[1], row);
    TRY(element_set_reset(&pairing->seen, (size_t)left.count + right.count));
    TRY(pick_reserve(p, (size_t)left.count + right.count));
    for (uint32_t at = left.start; at < left.start + left.count; at++) {
        pairing->partners[at] = NO_ROW;
        if (element_set_add(&pairing->seen, at) == NO_ROW) pick(p, at);
    }
    for (uint32_t at = right.start; at < right.start + right.count; at++) {
        uint32_t equal = element_set_add(&pairing->seen, pairing->left_count + at);
        if (equal == NO_ROW)
            pick(p, pairing->left_count + at);
        else if (equal < pairing->left_count && pairing->partners[equal] == NO_ROW)
            pairing->partners[equal] = at;
    }
    return OK;
}

static status take_paired_values(const picker *p, const key_pairing *pairing, vector values[2]) {
    arena *scope = &p->in->cx->scratch;
    uint32_t *rows[2];
    for (size_t side = 0; side < 2; side++)
        TRY(ALLOCATE(scope, rows[side], p->count));
    for (size_t i = 0; i < p->count; i++) {
        uint32_t key = p->rows[i];
        bool on_left = key < pairing->left_count;
        rows[0][i] = on_left ? key : NO_ROW;
        rows[1][i] = on_left ? pairing->partners[key] : key - pairing->left_count;
    }
    for (size_t side = 0; side < 2; side++)
        TRY(vector_take_or_null(scope, &p->lists[side].children[1], rows[side], p->count, &values[side]));
    return OK;
}

static status map_zip_with(const invocation *in, vector *out) {
    ctx *cx = in->cx;
    vector maps[2], keys, shape, arguments[3], results;
    invocation present;
    TRY(evaluate_both(in, maps, &present));
    for (size_t side = 0; side < 2; side++)
        TRY(list_pack(cx, &maps[side], &maps[side]));
    TRY(vectors_concatenate(cx, (vector[]){maps[0].children[0], maps[1].children[0]}, 2, &keys));
    key_pairing pairing = {.left_count = (uint32_t)maps[0].children[0].count};
    TRY(element_set_create(cx, &keys, &pairing.seen));
    TRY(ALLOCATE(&cx->scratch, pairing.partners, pairing.left_count));
    picker p = {.in = &present, .lists = maps, .state = &pairing};
    TRY(pick_shape(&p, pick_either_keys, &shape));
    TRY(pick_child(&p, &keys, &arguments[0]));
    TRY(take_paired_values(&p, &pairing, &arguments[1]));
    TRY(lambda_apply_to_list(in, in->call->args.items[2], arguments, &shape, &results));
    return list_with_children(cx, in->call->type, &shape, (vector[]){arguments[0], results}, out);
}

const function higher_order_functions[] = {
    {.name = "transform",
     .signature = "(array ARRAY, function LAMBDA) -> an array",
     .flags = FN_LAZY,
     .bind = bind_transform,
     .lambda_types = element_and_index_parameters,
     .batch = transform,
     .doc = "The function's result for each element. It may also take the element's index, from 0.",
     .example = "transform(array(5, 6), (x, i) -> x * i)",
     .result = "[0, 6]"},
    {.name = "transform_keys",
     .signature = "(map MAP, function LAMBDA) -> a map",
     .flags = FN_LAZY,
     .variant = 0,
     .bind = bind_transform,
     .lambda_types = entry_parameters,
     .batch = transform,
     .doc = "The map with each key replaced by the function's result for that key and its value.",
     .example = "transform_keys(map(1, 5), (k, v) -> k + v)",
     .result = "{6 -> 5}"},
    {.name = "transform_values",
     .signature = "(map MAP, function LAMBDA) -> a map",
     .flags = FN_LAZY,
     .variant = 1,
     .bind = bind_transform,
     .lambda_types = entry_parameters,
     .batch = transform,
     .doc = "The map with each value replaced by the function's result for its key and that value.",
     .example = "transform_values(map(1, 5), (k, v) -> k + v)",
     .result = "{1 -> 6}"},
    {.name = "filter",
     .signature = "(array ARRAY, predicate LAMBDA) -> array",
     .flags = FN_LAZY,
     .bind = bind_predicate,
     .lambda_types = element_and_index_parameters,
     .batch = filter,
     .doc = "The elements for which the predicate is true. It may also take the element's index, from 0.",
     .example = "filter(array(5, NULL, 7), x -> x > 6)",
     .result = "[7]"},
    {.name = "map_filter",
     .signature = "(map MAP, predicate LAMBDA) -> map",
     .flags = FN_LAZY,
     .bind = bind_predicate,
     .lambda_types = entry_parameters,
     .batch = filter,
     .doc = "The entries for whose key and value the predicate is true.",
     .example = "map_filter(map('bid', 99, 'ask', 101), (k, v) -> v > 100)",
     .result = "{ask -> 101}"},
    {.name = "exists",
     .signature = "(array ARRAY, predicate LAMBDA) -> BOOLEAN",
     .flags = FN_LAZY,
     .variant = true,
     .bind = bind_predicate,
     .lambda_types = element_parameters,
     .batch = quantify,
     .doc = "The OR of the predicate over the elements.",
     .example = "exists(array(5, NULL, 7), x -> x > 6)",
     .result = "true"},
    {.name = "forall",
     .signature = "(array ARRAY, predicate LAMBDA) -> BOOLEAN",
     .flags = FN_LAZY,
     .variant = false,
     .bind = bind_predicate,
     .lambda_types = element_parameters,
     .batch = quantify,
     .doc = "The AND of the predicate over the elements.",
     .example = "forall(array(5, NULL, 7), x -> x > 4)",
     .result = "NULL"},
    {.name = "zip_with",
     .signature = "(left ARRAY, right ARRAY, function LAMBDA) -> an array",
     .flags = FN_LAZY,
     .bind = bind_zip_with,
     .lambda_types = zip_parameters,
     .batch = zip_with,
     .doc = "The function's result for each pair of elements. The shorter array is padded with NULL.",
     .example = "zip_with(array(5, 6), array(10), (a, b) -> a + b)",
     .result = "[15, NULL]"},
    {.name = "map_zip_with",
     .signature = "(left MAP, right MAP, function LAMBDA) -> a map",
     .flags = FN_LAZY,
     .bind = bind_map_zip_with,
     .lambda_types = map_zip_parameters,
     .batch = map_zip_with,
     .doc = "For each key of either map, the function's result for the key and its two values, NULL where it has none.",
     .example = "map_zip_with(map('x', 5), map('x', 1, 'y', 2), (k, a, b) -> a + b)",
     .result = "{x -> 6, y -> NULL}"},
    {0},
};
