/* collect.c: aggregates that gather their values into an array, in input order. */
#include "function/aggregate/distinct_values.h"

static type element_type(const aggregation *in) {
    return type_child(in->call->type, 0);
}

static status add_to_list(const aggregation *in, void *state, const aggregate_row *row) {
    return append_value(in, state, element_type(in), row->operands);
}

static status add_to_set(const aggregation *in, void *state, const aggregate_row *row) {
    datum value = row->operands[0];
    size_t index;
    if (type_is_floating(element_type(in))) value.real += 0.0; /* turns -0.0 into 0.0 */
    return distinct_values_add(in, state, element_type(in), &value, &index);
}

static status add_elements(const aggregation *in, void *state, const aggregate_row *row) {
    const datum *array = row->operands;
    for (size_t i = 0; !array->is_null && i < array->count; i++)
        if (!array->items[i].is_null || !in->call->ignore_nulls)
            TRY(add_to_set(in, state, &(aggregate_row){.operands = &array->items[i]}));
    return OK;
}

/* A set begins with its list. */
static status finish_list(const aggregation *in, void *state, datum *out) {
    (void)in;
    const datum_list *list = state;
    *out = (datum){.items = list->items, .count = list->count};
    return OK;
}

static void archive_collection(archive *a, const expr *call, void *state) {
    archive_datums(a, type_child(call->type, 0), state);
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

#define COLLECTING(state, add_row)                                                                                     \
    {                                                                                                                  \
        .state_size = sizeof(state), .archive = archive_collection, .add = (add_row), .finish = finish_list,           \
        .takes_null_treatment = true, .ignores_nulls = true                                                            \
    }

static const aggregate_methods list_methods = COLLECTING(datum_list, add_to_list);
static const aggregate_methods set_methods = COLLECTING(distinct_values, add_to_set);
static const aggregate_methods union_methods = COLLECTING(distinct_values, add_elements);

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
