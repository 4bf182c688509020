/* relation.c: the steps that have one input, and the dispatch to all the others. */
#include "function/function.h"
#include "server/translate/translate.h"

static status translate_step(translator *t, const Relation *input, ast_step step, ast_query **out) {
    TRY(translate_relation(t, input, out));
    *out = make_step(t, *out, step);
    return OK;
}

static status translate_wrapper(translator *t, const Relation *input, ast_query_kind kind, ast_query **out) {
    TRY(translate_relation(t, input, out));
    *out = make_query(t, kind, *out);
    return OK;
}

static status translate_project(translator *t, const Project *written, ast_query **out) {
    *out = make_select(t, NULL, (ast_expr_list){0});
    if (written->input) TRY(translate_relation(t, written->input, &(*out)->select.from));
    return translate_expressions(t, written->items, written->n_items, &(*out)->select.items);
}

static bool calls_aggregate(const ast_expr *node) {
    const function *called = node->kind == AST_CALL && !node->over ? function_find(node->name) : NULL;
    bool found = called && called->kind == FUNCTION_AGGREGATE;
    for (size_t i = 0; !found && i < node->args.count; i++)
        found = calls_aggregate(node->args.items[i]);
    return found;
}

/* The SELECT that makes a DataFrame, if it is one that groups. */
static ast_query *grouping_select(ast_query *frame) {
    if (frame->kind == QUERY_STEP && frame->step->kind == STEP_FRAME) frame = frame->input;
    return frame->kind == QUERY_SELECT && frame->select.has_group_by && !frame->select.having ? frame : NULL;
}

static status translate_filter(translator *t, const Filter *written, ast_query **out) {
    ast_expr *condition;
    TRY(translate_relation(t, written->input, out));
    TRY(translate_expression(t, written->condition, &condition));
    ast_query *groups = grouping_select(*out);
    if (groups && calls_aggregate(condition)) {
        groups->select.having = condition;
        return OK;
    }
    *out = make_step(t, *out, (ast_step){STEP_FILTER});
    add_expr(t, &(*out)->args, condition);
    return OK;
}

/* Sorting within partitions sorts the whole, which is one of the orders that it allows. */
static status translate_sort(translator *t, const Sort *written, ast_query **out) {
    ast_order_list order = {0};
    TRY(translate_relation(t, written->input, out));
    TRY(translate_order(t, written->order, written->n_order, &order));
    ast_query *groups = grouping_select(*out);
    bool needs_groups = false;
    for (size_t i = 0; groups && i < order.count; i++)
        needs_groups |= calls_aggregate(order.items[i].key);
    if (order.count == 0) return OK;
    *out = needs_groups ? make_query(t, QUERY_ORDER, groups) : make_step(t, *out, (ast_step){STEP_SORT});
    (*out)->order = order;
    return OK;
}

static status translate_row_count(translator *t, const Relation *written, ast_query **out) {
    TRY(translate_wrapper(t, written->limit->input, QUERY_LIMIT, out));
    ast_expr *count = make_integer(t, TYPE_INT, written->limit->count);
    *(written->kind_case == RELATION__KIND_OFFSET ? &(*out)->offset : &(*out)->limit) = count;
    if (written->kind_case != RELATION__KIND_TAIL || written->tail->count < 0) return OK;
    field_list fields = {0};
    datum_list total = {0};
    ast_query *counting = make_single_value(t, make_call(t, "count", make_integer(t, TYPE_INT, 1)), "count");
    counting->select.from = (*out)->input;
    TRY(fetch_rows(t, counting, &fields, &total));
    int64_t skipped = int64_max(0, total.items[0].integer - written->tail->count);
    (*out)->offset = make_cast(t, make_integer(t, TYPE_BIGINT, skipped), type_of(TYPE_INT));
    (*out)->limit = NULL;
    return OK;
}

static status translate_with_columns(translator *t, const WithColumns *written, ast_query **out) {
    TRY(translate_step(t, written->input, (ast_step){STEP_WITH_COLUMNS}, out));
    for (size_t i = 0; i < written->n_items; i++) {
        ast_expr *item;
        if (written->items[i]->n_names != 1)
            return fail(t->cx, ERR_CONNECT_INVALID_PLAN__WITH_COLUMNS_REQUIRE_SINGLE_NAME_PART, NOWHERE,
                        "A new column needs one name.");
        TRY(translate_alias(t, written->items[i], &item));
        add_expr(t, &(*out)->args, item);
    }
    return OK;
}

static status translate_drop(translator *t, const Drop *written, ast_query **out) {
    TRY(translate_step(t, written->input, (ast_step){STEP_DROP}, out));
    add_words(t, &(*out)->columns, written->names, written->n_names);
    return translate_expressions(t, written->columns, written->n_columns, &(*out)->args);
}

static status translate_rename(translator *t, const Rename *written, ast_query **out) {
    TRY(translate_step(t, written->input, (ast_step){STEP_RENAME}, out));
    for (size_t i = 0; i < written->n_names; i++) {
        add_word(t, &(*out)->columns, str_or_empty(written->names[i]->key));
        add_word(t, &(*out)->columns, str_or_empty(written->names[i]->value));
    }
    return OK;
}

static status translate_naming(translator *t, const Relation *written, ast_query **out) {
    bool is_alias = written->kind_case == RELATION__KIND_ALIAS;
    TRY(translate_wrapper(t, is_alias ? written->alias->input : written->rename_all->input, QUERY_ALIAS, out));
    if (is_alias)
        add_word(t, &(*out)->name, str_or_empty(written->alias->name));
    else
        add_words(t, &(*out)->columns, written->rename_all->names, written->rename_all->n_names);
    return OK;
}

static status translate_conform(translator *t, const Conform *written, ast_query **out) {
    ast_step step = {STEP_CONFORM, .by_name = true};
    TRY(translate_type(t, written->schema, &step.schema));
    if (step.schema.id == TYPE_STRUCT) return translate_step(t, written->input, step, out);
    return fail(t->cx, ERR_INVALID_SCHEMA_TYPE_NON_STRUCT, NOWHERE, "A schema must be a struct.");
}

static status translate_deduplicate(translator *t, const Deduplicate *written, ast_query **out) {
    TRY(translate_wrapper(t, written->input, QUERY_DEDUPLICATE, out));
    (*out)->within_watermark = written->within_watermark;
    for (size_t i = 0; i < written->n_keys; i++)
        add_expr(t, &(*out)->args, make_name(t, str_of(written->keys[i])));
    return OK;
}

static status translate_watermark(translator *t, const Watermark *written, ast_query **out) {
    ast_expr *time, *delay = make_cast(t, make_text(t, str_or_empty(written->delay)), type_of(TYPE_INTERVAL));
    TRY(translate_wrapper(t, written->input, QUERY_WATERMARK, out));
    TRY(translate_name(t, written->time, &time));
    add_expr(t, &(*out)->args, time);
    add_expr(t, &(*out)->args, delay);
    return OK;
}

static status translate_fill_nulls(translator *t, const FillNulls *written, ast_query **out) {
    ast_step step = {STEP_FILL_NULLS};
    TRY(translate_literals(t, written->values, written->n_values, &step.values));
    TRY(translate_step(t, written->input, step, out));
    return translate_names(t, written->names, written->n_names, &(*out)->args);
}

static status translate_drop_nulls(translator *t, const DropNulls *written, ast_query **out) {
    size_t least = written->has_least ? (size_t)int64_max(0, written->least) : SIZE_MAX;
    TRY(translate_step(t, written->input, (ast_step){STEP_DROP_NULLS, .least = least}, out));
    return translate_names(t, written->names, written->n_names, &(*out)->args);
}

static status translate_replace(translator *t, const Replace *written, ast_query **out) {
    ast_step step = {STEP_REPLACE};
    for (size_t i = 0; i < written->n_pairs; i++)
        TRY(translate_literals(t, (Literal *[]){written->pairs[i]->before, written->pairs[i]->after}, 2, &step.values));
    TRY(translate_step(t, written->input, step, out));
    return translate_names(t, written->names, written->n_names, &(*out)->args);
}

static status translate_with_relations(translator *t, const Relation *written, ast_query **out) {
    const WithRelations *with = written->with_relations;
    if (with->root->kind_case == RELATION__KIND_SQL) return translate_source(t, written, out);
    size_t count = t->references.count;
    for (size_t i = 0; i < with->n_references; i++)
        TRY(PUSH(t->scope, &t->references, with->references[i]));
    TRY(translate_relation(t, with->root, out));
    t->references.count = count;
    return OK;
}

status translate_reference(translator *t, int64_t plan_id, ast_query **out) {
    for (size_t i = t->references.count; i-- > 0;) {
        const Relation *candidate = t->references.items[i];
        if (candidate->common && candidate->common->plan_id == plan_id) return translate_relation(t, candidate, out);
    }
    return fail(t->cx, ERR_CONNECT_INVALID_PLAN__INVALID_WITH_RELATION_REFERENCE, NOWHERE,
                "The plan refers to a DataFrame that it lacks.");
}

static const field_name OTHER_RELATIONS[] = {
    {28, "mapInPandas and mapInArrow, which run Python"},
    {29, "observe"},
    {30, "reading CSV, JSON or XML from a DataFrame of strings"},
    {31, "applyInPandas and transformWithState over Spark Connect, which run Python"},
    {32, "cogroup, which runs Python"},
    {34, "applyInPandasWithState, which runs Python"},
    {38, "Python UDTFs"},
    {40, "Python data sources"},
    {42, "transpose"},
    {46, "reading a table's changes"},
    {47, "nearestByJoin"},
    {48, "zip"},
    {106, "freqItems"},
    {300, "Spark ML"},
    {0},
};

static status translate_other(translator *t, const Relation *written, ast_query **out) {
    if (written->base.n_unknown_fields == 0 && written->common)
        return translate_reference(t, written->common->plan_id, out);
    return fail_unknown_choice(t->cx, &written->base, OTHER_RELATIONS, "this kind of DataFrame");
}

static status translate_by_kind(translator *t, const Relation *written, ast_query **out) {
    switch (written->kind_case) {
    case RELATION__KIND_PROJECT: return translate_project(t, written->project, out);
    case RELATION__KIND_FILTER: return translate_filter(t, written->filter, out);
    case RELATION__KIND_SORT: return translate_sort(t, written->sort, out);
    case RELATION__KIND_LIMIT:
    case RELATION__KIND_OFFSET:
    case RELATION__KIND_TAIL: return translate_row_count(t, written, out);
    case RELATION__KIND_WITH_COLUMNS: return translate_with_columns(t, written->with_columns, out);
    case RELATION__KIND_DROP: return translate_drop(t, written->drop, out);
    case RELATION__KIND_RENAME: return translate_rename(t, written->rename, out);
    case RELATION__KIND_ALIAS:
    case RELATION__KIND_RENAME_ALL: return translate_naming(t, written, out);
    case RELATION__KIND_CONFORM: return translate_conform(t, written->conform, out);
    case RELATION__KIND_DEDUPLICATE: return translate_deduplicate(t, written->deduplicate, out);
    case RELATION__KIND_WATERMARK: return translate_watermark(t, written->watermark, out);
    case RELATION__KIND_FILL_NULLS: return translate_fill_nulls(t, written->fill_nulls, out);
    case RELATION__KIND_DROP_NULLS: return translate_drop_nulls(t, written->drop_nulls, out);
    case RELATION__KIND_REPLACE: return translate_replace(t, written->replace, out);
    case RELATION__KIND_HINT:
    case RELATION__KIND_REPARTITION:
    case RELATION__KIND_REPARTITION_BY: return translate_relation(t, written->hint->input, out);
    case RELATION__KIND_WITH_RELATIONS: return translate_with_relations(t, written, out);
    case RELATION__KIND_JOIN: return translate_join(t, written->join, false, out);
    case RELATION__KIND_LATERAL_JOIN: return translate_join(t, written->lateral_join, true, out);
    case RELATION__KIND_AS_OF_JOIN: return translate_as_of_join(t, written->as_of_join, out);
    case RELATION__KIND_SET_OPERATION: return translate_set_operation(t, written->set_operation, out);
    case RELATION__KIND_AGGREGATE: return translate_aggregate(t, written->aggregate, out);
    case RELATION__KIND_UNPIVOT: return translate_unpivot(t, written->unpivot, out);
    case RELATION__KIND_CATALOG: return translate_catalog_call(t, written->catalog, out);
    case RELATION__KIND_READ:
    case RELATION__KIND_SQL:
    case RELATION__KIND_RANGE:
    case RELATION__KIND_LOCAL_ROWS:
    case RELATION__KIND_CACHED_ROWS:
    case RELATION__KIND_CHECKPOINT:
    case RELATION__KIND_TABLE_FUNCTION: return translate_source(t, written, out);
    case RELATION__KIND__NOT_SET: return translate_other(t, written, out);
    default: return translate_statistic(t, written, out);
    }
}

status translate_relation(translator *t, const Relation *written, ast_query **out) {
    if (++t->size > MAX_PLAN_NODES)
        return fail(t->cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A plan cannot have more than %d steps.", MAX_PLAN_NODES);
    TRY(translate_descend(t));
    TRY(translate_by_kind(t, written, out));
    t->depth--;
    if (written->common && written->common->has_plan_id)
        *out = make_step(t, *out, (ast_step){STEP_FRAME, frame_number(written->common->plan_id)});
    return check_built(t);
}

status decode_relation(translator *t, str relation, const Relation **out) {
    str metadata = STR("_metadata");
    t->mentions_metadata = relation.size && memmem(relation.data, relation.size, metadata.data, metadata.size);
    return message_decode(t->cx, t->scope, &relation__descriptor, relation, out);
}

status translate_plan(translator *t, str relation, ast_query **out) {
    const Relation *root;
    TRY(decode_relation(t, relation, &root));
    return translate_relation(t, root, out);
}

status build_query(host_call *call, void *source, ast_statement *out) {
    const plan_source *given = source;
    translator t = translator_of(given->r, call);
    out->kind = STATEMENT_QUERY;
    return translate_plan(&t, given->relation, &out->query);
}

status prepare_relation(request *r, str relation, hitherto_result **out) {
    return request_prepare(r, build_query, &(plan_source){r, relation}, out);
}
