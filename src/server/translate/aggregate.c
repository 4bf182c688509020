/* aggregate.c: groupBy and its kin, pivot and unpivot. */
#include "server/translate/translate.h"

status find_pivot_choices(translator *t, ast_query *input, ast_expr *key, ast_expr_list *out) {
    ast_query *distinct = make_single_value(t, key, "choice");
    distinct->select.from = input;
    distinct->select.distinct = true;
    ast_query *sorted = make_query(t, QUERY_ORDER, distinct), *limited = make_query(t, QUERY_LIMIT, sorted);
    TRY(PUSH(t->scope, &sorted->order, (ast_order){make_name(t, STR("choice")), .nulls_first = true}));
    limited->limit = make_integer(t, TYPE_INT, MAX_PIVOT_CHOICES + 1);
    field_list fields = {0};
    datum_list values = {0};
    TRY(fetch_rows(t, limited, &fields, &values));
    if (values.count > MAX_PIVOT_CHOICES)
        return fail(t->cx, ERR_LIMIT_EXCEEDED, key->at, "A pivot cannot make more than %d columns.", MAX_PIVOT_CHOICES);
    for (size_t i = 0; i < values.count; i++)
        add_expr(t, out, make_value(t, fields.items[0].type, values.items[i]));
    return OK;
}

static status translate_pivot(translator *t, const Aggregate *written, ast_query *input, ast_query **out) {
    if (!written->pivot)
        return fail(t->cx, ERR_CONNECT_INVALID_PLAN__AGGREGATE_WITH_PIVOT_REQUIRES_PIVOT, NOWHERE,
                    "A pivot needs a column.");
    *out = make_query(t, QUERY_PIVOT, input);
    ast_pivot *pivot = &(*out)->pivot;
    pivot->lists_others = true;
    TRY(translate_expressions(t, written->keys, written->n_keys, &pivot->others));
    TRY(translate_expressions(t, written->items, written->n_items, &pivot->values));
    TRY(translate_expressions(t, &written->pivot->key, 1, &pivot->keys));
    TRY(check_built(t));
    if (pivot->keys.items[0]->kind == AST_STAR)
        return fail(t->cx, ERR_INVALID_USAGE_OF_STAR_OR_REGEX, NOWHERE, "A pivot needs one column.");
    TRY(translate_literals(t, written->pivot->choices, written->pivot->n_choices, &pivot->choices));
    return pivot->choices.count ? OK : find_pivot_choices(t, input, pivot->keys.items[0], &pivot->choices);
}

static status translate_grouping_sets(translator *t, const Aggregate *written, ast_select *select) {
    const char *name = written->kind == AGGREGATE__KIND__ROLLUP ? "rollup" : "cube";
    ast_expr *sets = make_call_of(t, written->kind == AGGREGATE__KIND__SETS ? "grouping sets" : name, NULL, 0);
    sets->is_syntax = true;
    if (written->kind == AGGREGATE__KIND__SETS) {
        select->listed_keys = select->group_by.count;
        for (size_t i = 0; i < written->n_sets; i++) {
            ast_expr *set = make_expr(t, AST_ROW);
            TRY(translate_expressions(t, written->sets[i]->items, written->sets[i]->n_items, &set->args));
            add_expr(t, &sets->args, set);
        }
    } else {
        sets->args = select->group_by;
        select->group_by = (ast_expr_list){0};
    }
    add_expr(t, &select->group_by, sets);
    return OK;
}

status translate_aggregate(translator *t, const Aggregate *written, ast_query **out) {
    ast_query *input;
    TRY(translate_relation(t, written->input, &input));
    if (written->kind == AGGREGATE__KIND__PIVOT) return translate_pivot(t, written, input, out);
    *out = make_select(t, input, (ast_expr_list){0});
    ast_select *select = &(*out)->select;
    select->has_group_by = true;
    TRY(translate_expressions(t, written->keys, written->n_keys, &select->group_by));
    for (size_t i = 0; i < select->group_by.count; i++)
        add_expr(t, &select->items, select->group_by.items[i]);
    TRY(translate_expressions(t, written->items, written->n_items, &select->items));
    return written->kind == AGGREGATE__KIND__PLAIN ? OK : translate_grouping_sets(t, written, select);
}

static status choose_other_columns(translator *t, ast_query *input, ast_pivot *unpivot) {
    ast_query *rest = make_step(t, input, (ast_step){STEP_DROP});
    field_list fields = {0};
    rest->args = unpivot->others;
    TRY(check_built(t));
    TRY(host_describe(t->call, rest, &fields));
    for (size_t i = 0; i < fields.count; i++)
        add_expr(t, &unpivot->choices, make_name(t, fields.items[i].name));
    return OK;
}

status translate_unpivot(translator *t, const Unpivot *written, ast_query **out) {
    ast_query *input;
    TRY(translate_relation(t, written->input, &input));
    *out = make_query(t, QUERY_UNPIVOT, input);
    ast_pivot *unpivot = &(*out)->pivot;
    unpivot->keeps_nulls = unpivot->lists_others = true;
    add_expr(t, &unpivot->keys, make_name(t, str_or_empty(written->label_name)));
    add_expr(t, &unpivot->values, make_name(t, str_or_empty(written->value_name)));
    TRY(translate_expressions(t, written->ids, written->n_ids, &unpivot->others));
    TRY(written->values ? translate_expressions(t, written->values->items, written->values->n_items, &unpivot->choices)
                        : choose_other_columns(t, input, unpivot));
    if (unpivot->choices.count) return OK;
    return fail(t->cx, ERR_UNPIVOT_REQUIRES_VALUE_COLUMNS, NOWHERE, "unpivot needs at least one column of values.");
}
