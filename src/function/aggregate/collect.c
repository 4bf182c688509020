/* collect.c: aggregates that gather their values into an array, in input order. */
#include "base/pacing.h"
#include "function/aggregate/distinct_values.h"
#include "function/collection/element_set.h"

enum { VALUES_IN_PART = 1 << 16 };

static type element_type(const aggregation *in) {
    return type_child(in->call->type, 0);
}

static status update_lists(const aggregation *in, void *states, const aggregate_rows *rows) {
    return value_lists_append(in, states, sizeof(value_list), rows->operands, rows);
}

static status members_of(const aggregation *in, vector values, keyed_source *out) {
    TRY(drop_sign_of_zeros(in->cx, &values));
    return keyed_source_of(in, &values, out);
}

static status update_sets(const aggregation *in, void *states, const aggregate_rows *rows) {
    keyed_source members;
    size_t *indices;
    TRY(members_of(in, rows->operands[0], &members));
    TRY(ALLOCATE(&in->cx->scratch, indices, rows->count));
    return distinct_values_add_rows(in, states, sizeof(distinct_values), &members, rows, indices);
}

static status update_unions(const aggregation *in, void *states, const aggregate_rows *rows) {
    vector arrays;
    keyed_source members;
    TRY(list_trim(in->cx, rows->operands, &arrays));
    TRY(members_of(in, arrays.children[0], &members));
    for (size_t row = 0; row < rows->count; row++) {
        list_range range = is_skipped(rows, row) ? (list_range){0} : list_at(&arrays, row);
        for (size_t at = range.start; at < range.start + range.count; at++) {
            TRY(check_interrupt_at(in->cx, at));
            if (in->call->ignore_nulls && vector_is_null(arrays.children, at)) continue;
            TRY(distinct_values_add(in, (distinct_values *)states + group_of(rows, row), &members, at));
        }
    }
    return OK;
}

/* From here on, a set is taken as the list that it begins with. */

static status finish_list(const aggregation *in, void *state, datum *out) {
    const value_list *list = state;
    *out = (datum){.count = list->count};
    TRY(ALLOCATE(&in->cx->scratch, out->items, list->count));
    for (size_t i = 0; i < list->count; i++) {
        TRY(check_interrupt_at(in->cx, i));
        out->items[i] = value_list_at(list, element_type(in), i);
    }
    return OK;
}

typedef LIST(vector) vector_list;

/* A lone list of plain values is left whole, since it then needs no copy. */
static status add_parts(const aggregation *in, const value_list *list, bool is_alone, vector_list *parts) {
    size_t step = is_alone && !type_is_nested(element_type(in)) ? list->count : VALUES_IN_PART;
    for (size_t start = 0; start < list->count; start += step) {
        vector part;
        if (start > 0) TRY(check_interrupt(in->cx));
        TRY(value_list_slice(in->cx, list, element_type(in), start, size_min(step, list->count - start), &part));
        TRY(PUSH(&in->cx->scratch, parts, part));
    }
    return OK;
}

static status finish_lists(const aggregation *in, void *states, const uint32_t *which, size_t count, vector *out) {
    vector_list parts = {0};
    size_t total = 0;
    TRY(vector_new(&in->cx->scratch, in->call->type, count, out));
    for (size_t i = 0; i < count; i++) {
        const value_list *list = aggregate_state(in->call, states, which ? which[i] : i);
        ((list_range *)out->data)[i] = (list_range){(uint32_t)total, (uint32_t)list->count};
        total += list->count;
        TRY(check_interrupt(in->cx));
        TRY(add_parts(in, list, count == 1, &parts));
    }
    return parts.count ? vectors_concatenate(in->cx, parts.items, parts.count, out->children) : OK;
}

static void archive_collection(archive *a, const expr *call, void *state) {
    archive_value_list(a, type_child(call->type, 0), state);
}

static status name_collection(binding *b, const char *shown_name) {
    TRY(bind_name_call(b, shown_name, b->call->args));
    if (b->call->ignore_nulls) return OK;
    return str_format(b->scope, &b->call->name, "%.*s RESPECT NULLS", STR_ARGS(b->call->name));
}

static status bind_list(binding *b) {
    TRY(type_array(b->scope, bind_arg(b, 0)->type, &b->call->type));
    return name_collection(b, "collect_list");
}

static status bind_union(binding *b) {
    if (type_contains(b->call->type, TYPE_MAP))
        return fail(b->cx, ERR_DATATYPE_MISMATCH__UNSUPPORTED_INPUT_TYPE, b->call->at, "%s cannot hold maps.",
                    b->call->function->name);
    return name_collection(b, b->call->function->name);
}

static status bind_set(binding *b) {
    TRY(type_array(b->scope, bind_arg(b, 0)->type, &b->call->type));
    return bind_union(b);
}

#define COLLECTING(state, update_states)                                                                               \
    .state_size = sizeof(state), .archive = archive_collection, .update = (update_states), .finish = finish_list,      \
    .finish_many = finish_lists, .takes_null_treatment = true, .ignores_nulls = true

static const aggregate_methods list_methods = {COLLECTING(value_list, update_lists)};
static const aggregate_methods set_methods = {COLLECTING(distinct_values, update_sets)};
static const aggregate_methods union_methods = {COLLECTING(distinct_values, update_unions)};

const function collect_functions[] = {
    {AGGREGATE("collect_list", list_methods), .signature = "(expr ANY) -> an array", .bind = bind_list,
     .doc = "The values in input order, without NULLs unless RESPECT NULLS follows.",
     .example = "collect_list(id % 2) FROM range(3)", .result = "[0, 1, 0]"},
    {AGGREGATE("array_agg", list_methods), .signature = "(expr ANY) -> an array", .bind = bind_list,
     .doc = "The same as collect_list.", .example = "array_agg(id) FROM range(3)", .result = "[0, 1, 2]"},
    {AGGREGATE("collect_set", set_methods), .signature = "(expr ANY) -> an array", .bind = bind_set,
     .doc = "The distinct values, in the order in which they first appear.",
     .example = "collect_set(id % 2) FROM range(3)", .result = "[0, 1]"},
    {AGGREGATE("collect_union", union_methods), .signature = "(expr ARRAY) -> expr", .bind = bind_union,
     .doc = "The distinct elements of all the arrays, in the order in which they first appear.",
     .example = "collect_union(array(id, id + 1)) FROM range(2)", .result = "[0, 1, 2]"},
    {0},
};
