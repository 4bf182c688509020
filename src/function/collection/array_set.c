/* array_set.c: what arrays contain, and arrays as sets. Results keep the order in which elements first appear. */
#include "base/pacing.h"
#include "function/collection/element_set.h"
#include "function/collection/element_type.h"
#include "function/comparison.h"

static status bind_contains(binding *b) {
    for (size_t i = 0; i < 2; i++)
        TRY(bind_refuse_untyped_null(b, i, ERR_DATATYPE_MISMATCH__NULL_TYPE));
    TRY(bind_collection_and_value(b, 1, WIDEN_DECIMALS));
    return bind_require_order(b, bind_arg(b, 1)->type);
}

static status contains(const invocation *in, vector *out) {
    uint32_t *found;
    TRY(list_search(in->cx, &in->args[0], &in->args[1], &found));
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    for (size_t row = 0; row < in->count; row++)
        ((uint8_t *)out->data)[row] = found[row] != NO_ROW;
    if (!in->args[0].children->nulls) return OK;
    TRY(vector_allow_nulls(&in->cx->scratch, out));
    for (size_t row = 0; row < in->count; row++)
        out->nulls[row] = found[row] == NO_ROW && list_has_null(in->args, row);
    return OK;
}

static status bind_position(binding *b) {
    TRY(bind_collection_and_value(b, 1, WIDEN_TIGHTLY));
    for (size_t i = 0; i < 2; i++)
        TRY(bind_refuse_untyped_null(b, i, ERR_DATATYPE_MISMATCH__NULL_TYPE));
    return bind_require_order(b, bind_arg(b, 1)->type);
}

static status position(const invocation *in, vector *out) {
    uint32_t *found;
    TRY(list_search(in->cx, &in->args[0], &in->args[1], &found));
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    for (size_t row = 0; row < in->count; row++)
        ((int64_t *)out->data)[row] = found[row] == NO_ROW ? 0 : found[row] - list_at(in->args, row).start + 1;
    return OK;
}

static status bind_remove(binding *b) {
    TRY(bind_refuse_untyped_null(b, 0, ERR_DATATYPE_MISMATCH__ARRAY_FUNCTION_DIFF_TYPES));
    TRY(bind_collection_and_value(b, 1, WIDEN_TIGHTLY));
    b->call->type = bind_arg(b, 0)->type;
    return bind_require_order(b, bind_arg(b, 1)->type);
}

static status bind_distinct(binding *b) {
    return bind_require_order(b, type_child(b->call->type, 0));
}

static status bind_two_sets(binding *b) {
    status mismatch = ERR_DATATYPE_MISMATCH__BINARY_ARRAY_DIFF_TYPES;
    type shared;
    TRY(bind_shared_type(b, bind_arg(b, 0)->type, bind_arg(b, 1)->type, WIDEN_TIGHTLY, mismatch, &shared));
    for (size_t i = 0; i < 2; i++) {
        TRY(bind_refuse_untyped_null(b, i, mismatch));
        TRY(bind_cast_arg(b, i, shared));
    }
    if (b->call->type.id == TYPE_ARRAY) b->call->type = shared;
    return bind_require_order(b, shared);
}

static status add_all(ctx *cx, element_set *set, list_range range, size_t more_to_come) {
    TRY(element_set_reset(set, range.count + more_to_come));
    for (uint32_t at = range.start; at < range.start + range.count; at++) {
        TRY(check_interrupt_at(cx, at));
        element_set_add(set, at);
    }
    return OK;
}

static status pick_new_members(picker *p, element_set *seen, list_range range) {
    TRY(pick_reserve(p, range.count));
    for (uint32_t at = range.start; at < range.start + range.count; at++) {
        TRY(check_interrupt_at(p->in->cx, at));
        if (element_set_add(seen, at) == NO_ROW) pick(p, at);
    }
    return OK;
}

/* A picker's state is two sets over the elements of all the arguments. */
static status pick_union(picker *p, size_t row) {
    size_t total = 0;
    for (size_t i = 0; i < p->in->call->args.count; i++)
        total += list_at(&p->lists[i], row).count;
    TRY(element_set_reset(p->state, total));
    for (size_t i = 0; i < p->in->call->args.count; i++)
        TRY(pick_new_members(p, p->state, list_at(&p->lists[i], row)));
    return OK;
}

static status pick_difference(picker *p, size_t row) {
    list_range left = list_at(&p->lists[0], row);
    TRY(add_all(p->in->cx, p->state, list_at(&p->lists[1], row), left.count));
    return pick_new_members(p, p->state, left);
}

static status pick_intersection(picker *p, size_t row) {
    element_set *right = p->state, *seen = right + 1;
    list_range left = list_at(&p->lists[0], row);
    TRY(add_all(p->in->cx, right, list_at(&p->lists[1], row), 0));
    TRY(element_set_reset(seen, left.count));
    TRY(pick_reserve(p, left.count));
    for (uint32_t at = left.start; at < left.start + left.count; at++) {
        TRY(check_interrupt_at(p->in->cx, at));
        if (element_set_find(right, at) != NO_ROW && element_set_add(seen, at) == NO_ROW) pick(p, at);
    }
    return OK;
}

static status pick_others(picker *p, size_t row) {
    const element_set *set = p->state;
    list_range range = list_at(&p->lists[0], row);
    int64_t unwanted = set->codes[list_at(&p->lists[1], row).start];
    TRY(pick_reserve(p, range.count));
    for (uint32_t at = range.start; at < range.start + range.count; at++)
        if (set->codes[at] != unwanted || vector_is_null(p->lists->children, at)) pick(p, at);
    return OK;
}

static status pick_with_sets(const invocation *in, const vector *lists, pick_fn choose, vector *out) {
    vector *shared;
    element_set sets[2];
    TRY(lists_share_children(in->cx, lists, in->call->args.count, &shared));
    TRY(element_set_create(in->cx, shared->children, &sets[0]));
    sets[1] = sets[0];
    return pick_lists(in, shared, choose, sets, out);
}

typedef enum set_operation { UNION, INTERSECTION, DIFFERENCE } set_operation;

static status combine_sets(const invocation *in, vector *out) {
    static const pick_fn operations[] = {
        [UNION] = pick_union, [INTERSECTION] = pick_intersection, [DIFFERENCE] = pick_difference};
    TRY(pick_with_sets(in, in->args, operations[in->call->variant], out));
    return drop_sign_of_zeros(in->cx, out->children);
}

static status remove_value(const invocation *in, vector *out) {
    vector lists[2] = {in->args[0]};
    TRY(list_of_singles(in->cx, &in->args[1], &lists[1]));
    return pick_with_sets(in, lists, pick_others, out);
}

static status overlap(const invocation *in, vector *out) {
    vector *lists;
    element_set right_set;
    TRY(lists_share_children(in->cx, in->args, 2, &lists));
    TRY(element_set_create(in->cx, lists->children, &right_set));
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    TRY(vector_allow_nulls(&in->cx->scratch, out));
    for (size_t row = 0; row < in->count; row++) {
        list_range left = list_at(&lists[0], row), right = list_at(&lists[1], row);
        bool found = false;
        TRY(add_all(in->cx, &right_set, right, 0));
        for (uint32_t at = left.start; at < left.start + left.count && !found; at++)
            found = !vector_is_null(lists->children, at) && element_set_find(&right_set, at) != NO_ROW;
        bool has_null = list_has_null(&lists[0], row) || list_has_null(&lists[1], row);
        ((uint8_t *)out->data)[row] = found;
        out->nulls[row] = !found && has_null && left.count > 0 && right.count > 0;
    }
    return OK;
}

const function array_set_functions[] = {
    {.name = "array_contains",
     .signature = "(array ARRAY, value ANY) -> BOOLEAN",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .bind = bind_contains,
     .batch = contains,
     .doc = "Whether some element equals the value. It is NULL when none does and one is NULL.",
     .example = "array_contains(array(5, NULL), 5)",
     .result = "true"},
    {.name = "map_contains_key",
     .signature = "(map MAP, key ANY) -> BOOLEAN",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .bind = bind_contains,
     .batch = contains,
     .doc = "Whether the map has the key.",
     .example = "map_contains_key(map('bid', 99), 'ask')",
     .result = "false"},
    {.name = "array_position",
     .signature = "(array ARRAY, value ANY) -> BIGINT",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .bind = bind_position,
     .batch = position,
     .doc = "The position, from 1, of the first element that equals the value; 0 if there is none.",
     .example = "array_position(array(5, 6, 6), 6)",
     .result = "2"},
    {.name = "array_remove",
     .signature = "(array ARRAY, value ANY) -> array",
     .flags = FN_STRICT,
     .bind = bind_remove,
     .batch = remove_value,
     .doc = "The array without the elements that equal the value.",
     .example = "array_remove(array(5, 6, NULL, 5), 5)",
     .result = "[6, NULL]"},
    {.name = "array_distinct",
     .signature = "(array ARRAY) -> array",
     .flags = FN_STRICT,
     .variant = UNION,
     .bind = bind_distinct,
     .batch = combine_sets,
     .doc = "The array without repeats.",
     .example = "array_distinct(array(6, NULL, 5, 6, NULL))",
     .result = "[6, NULL, 5]"},
    {.name = "array_union",
     .signature = "(left ARRAY, right ARRAY) -> left",
     .flags = FN_STRICT,
     .variant = UNION,
     .bind = bind_two_sets,
     .batch = combine_sets,
     .doc = "The elements of either array, without repeats.",
     .example = "array_union(array(6, 5), array(5, 7))",
     .result = "[6, 5, 7]"},
    {.name = "array_intersect",
     .signature = "(left ARRAY, right ARRAY) -> left",
     .flags = FN_STRICT,
     .variant = INTERSECTION,
     .bind = bind_two_sets,
     .batch = combine_sets,
     .doc = "The elements that both arrays have, without repeats.",
     .example = "array_intersect(array(6, 5, 5), array(5, 7))",
     .result = "[5]"},
    {.name = "array_except",
     .signature = "(left ARRAY, right ARRAY) -> left",
     .flags = FN_STRICT,
     .variant = DIFFERENCE,
     .bind = bind_two_sets,
     .batch = combine_sets,
     .doc = "The elements of the first array that the second lacks, without repeats.",
     .example = "array_except(array(6, 5, 6), array(5, 7))",
     .result = "[6]"},
    {.name = "arrays_overlap",
     .signature = "(left ARRAY, right ARRAY) -> BOOLEAN",
     .flags = FN_STRICT,
     .bind = bind_two_sets,
     .batch = overlap,
     .doc = "Whether the arrays share an element. It is NULL when only a NULL element could make it so.",
     .example = "arrays_overlap(array(5, 6), array(6, 7))",
     .result = "true"},
    {0},
};
