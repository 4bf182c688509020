/* expression.c: a client's columns: names, calls, casts, windows, lambdas and subqueries. */
#include "server/translate/translate.h"
#include "sql/parse.h"

static status fail_name(translator *t, str written) {
    return fail(t->cx, ERR_INVALID_ATTRIBUTE_NAME_SYNTAX, NOWHERE, "The dots and backticks in %.*s make no name.",
                STR_ARGS(written));
}

/* Moves *at past one part and the dot after it. Only a dot or a backtick needs a part to be in backticks. */
static status take_name_part(translator *t, str written, size_t *at, str *out) {
    text part = {.scope = t->scope};
    size_t next = *at;
    bool is_quoted = next < written.size && written.data[next] == '`', is_open = is_quoted;
    for (next += is_quoted; next < written.size && (is_open || written.data[next] != '.'); next++) {
        char letter = written.data[next];
        if (is_quoted ? !is_open : letter == '`') return fail_name(t, written);
        if (letter == '`' && (next + 1 == written.size || written.data[next + 1] != '`')) {
            is_open = false;
            continue;
        }
        text_append_char(&part, letter);
        next += letter == '`';
    }
    if (is_open || next + 1 == written.size || (next == *at && written.size)) return fail_name(t, written);
    *at = next + 1;
    return text_finish(&part, out);
}

static status split_name(translator *t, str written, str_list *out) {
    size_t at = 0;
    do {
        str part;
        TRY(take_name_part(t, written, &at, &part));
        TRY(PUSH(t->scope, out, part));
    } while (at < written.size);
    return OK;
}

status translate_name(translator *t, const char *written, ast_expr **out) {
    str whole = str_or_empty(written);
    *out = make_expr(t, AST_NAME);
    (*out)->at = (span){whole.data, 0, (uint32_t)whole.size};
    return split_name(t, whole, &(*out)->parts);
}

status translate_names(translator *t, char *const *written, size_t count, ast_expr_list *out) {
    for (size_t i = 0; i < count; i++) {
        ast_expr *name;
        TRY(translate_name(t, written[i], &name));
        add_expr(t, out, name);
    }
    return OK;
}

static status translate_reference_to(translator *t, const Reference *written, bool is_star, ast_expr **out) {
    TRY(translate_name(t, is_star && !written->name ? "*" : written->name, out));
    if (written->has_plan_id) (*out)->frame = frame_number(written->plan_id);
    if (!is_star) return OK;
    (*out)->kind = AST_STAR;
    (*out)->parts.count--;
    return OK;
}

status translate_expressions(translator *t, Expression *const *written, size_t count, ast_expr_list *out) {
    for (size_t i = 0; i < count; i++) {
        ast_expr *next;
        TRY(translate_expression(t, written[i], &next));
        add_expr(t, out, next);
    }
    return OK;
}

static bool is_one_of(str name, const char *const *words) {
    while (*words && !str_is(name, *words))
        words++;
    return *words != NULL;
}

static bool is_value_of(const ast_expr *node, type_id id) {
    return node->kind == AST_VALUE && node->type.id == id && !node->value->is_null;
}

/* A client gives a StructType as JSON, where SQL has only its own spelling. */
static status respell_schema(translator *t, ast_expr **argument) {
    if (!is_value_of(*argument, TYPE_STRING)) return OK;
    str written = str_trim((*argument)->value->bytes);
    if (written.size == 0 || written.data[0] != '{') return OK;
    type schema;
    TRY(parse_schema(t, written, &schema));
    text spelling = {.scope = t->scope};
    write_columns(&spelling, schema);
    TRY(text_finish(&spelling, &written));
    *argument = make_text(t, written);
    return OK;
}

/* Where the DataFrame API has a function and SQL has syntax. */
static status adapt_call(translator *t, ast_expr *call) {
    static const char *const operators[] = {"and", "or", "not", "in", "timestampadd", "timestampdiff", NULL};
    ast_expr_list *args = &call->args;
    if (str_is(call->name, "==")) call->name = STR("=");
    call->is_syntax = (call->name.size && !ascii_is_letter(call->name.data[0])) || is_one_of(call->name, operators);
    if (str_is(call->name, "struct")) call->kind = AST_ROW;
    if (str_is(call->name, "when") && args->count >= 2) call->kind = AST_CASE;
    if (str_is(call->name, "in") && args->count == 1) *call = *make_integer(t, TYPE_BOOLEAN, false);
    if (str_is(call->name, "nth_value") && args->count == 3 && is_value_of(args->items[2], TYPE_BOOLEAN))
        call->nulls = args->items[--args->count]->value->integer ? NULLS_IGNORED : NULLS_UNSTATED;
    return str_is(call->name, "from_json") && args->count >= 2 ? respell_schema(t, &args->items[1]) : OK;
}

static bool continues_chain(const Expression *operand, const Call *chain) {
    return operand->kind_case == EXPRESSION__KIND_CALL && operand->call->n_arguments == 2 &&
           str_equal(str_or_empty(operand->call->name), str_of(chain->name));
}

/* A run of ANDs or ORs is one call, as from the parser, so that a long one stays shallow. */
static status translate_chain(translator *t, const Call *written, ast_expr_list *out) {
    LIST(const Expression *) operands = {0};
    const Call *link = written;
    for (; continues_chain(link->arguments[0], written); link = link->arguments[0]->call)
        TRY(PUSH(t->scope, &operands, link->arguments[1]));
    TRY(translate_expressions(t, link->arguments, 2, out));
    for (size_t i = operands.count; i-- > 0;)
        TRY(translate_expressions(t, (Expression *const *)&operands.items[i], 1, out));
    return OK;
}

static status translate_call(translator *t, const Call *written, ast_expr **out) {
    ast_expr *call = *out = make_expr(t, AST_CALL);
    call->name = str_or_empty(written->name);
    call->distinct = written->distinct;
    bool is_chain = written->n_arguments == 2 && (str_is(call->name, "and") || str_is(call->name, "or"));
    TRY(is_chain ? translate_chain(t, written, &call->args)
                 : translate_expressions(t, written->arguments, written->n_arguments, &call->args));
    TRY(check_built(t));
    return adapt_call(t, call);
}

status translate_alias(translator *t, const Alias *written, ast_expr **out) {
    if (written->metadata && *written->metadata && strcmp(written->metadata, "{}") != 0)
        return fail_unsupported(t->cx, NOWHERE, "metadata on columns");
    if (written->n_names == 0)
        return fail(t->cx, ERR_CONNECT_INVALID_PLAN__FIELD_CANNOT_BE_EMPTY, NOWHERE, "An alias needs a name.");
    TRY(translate_expression(t, written->value, out));
    (*out)->aliases = (str_list){0};
    add_words(t, &(*out)->aliases, written->names, written->n_names);
    return OK;
}

static status translate_cast(translator *t, const Cast *written, ast_expr **out) {
    ast_expr *operand;
    type target;
    if (written->mode == CAST__MODE__LEGACY || written->mode == CAST__MODE__ANSI)
        return fail_unsupported(t->cx, NOWHERE, "a cast with a mode of its own");
    TRY(translate_expression(t, written->value, &operand));
    TRY(written->type ? translate_type(t, written->type, &target)
                      : parsed(t, sql_parse_type(t->cx, t->scope, str_or_empty(written->spelling), &target)));
    *out = make_cast(t, operand, target);
    (*out)->is_try = written->mode == CAST__MODE__TRY;
    return OK;
}

status translate_order(translator *t, SortKey *const *written, size_t count, ast_order_list *out) {
    for (size_t i = 0; i < count; i++) {
        ast_order next = {.descending =
                              written[i]->direction != SORT_KEY__DIRECTION__ASCENDING || !written[i]->has_direction,
                          .nulls_first = written[i]->has_nulls && written[i]->nulls == SORT_KEY__NULLS__FIRST};
        TRY(translate_expression(t, written[i]->value, &next.key));
        TRY(PUSH(t->scope, out, next));
    }
    return OK;
}

/* An offset has a sign, and so always counts as FOLLOWING. */
static status translate_window_end(translator *t, const WindowEnd *written, bound_kind unbounded, ast_bound *out) {
    out->kind = written->unbounded ? unbounded : BOUND_CURRENT_ROW;
    if (!written->offset) return OK;
    out->kind = BOUND_FOLLOWING;
    return translate_expression(t, written->offset, &out->offset);
}

static status translate_window(translator *t, const Window *written, ast_expr **out) {
    ast_window *over;
    TRY(translate_expression(t, written->function, out));
    if ((*out)->kind != AST_CALL || (*out)->over || (*out)->aliases.count)
        return fail(t->cx, ERR_UNSUPPORTED_EXPR_FOR_WINDOW, NOWHERE,
                    "over() goes straight after an aggregate or a window function.");
    TRY(NEW(t->scope, over, 1));
    (*out)->over = over;
    TRY(translate_expressions(t, written->partition, written->n_partition, &over->partition));
    TRY(translate_order(t, written->order, written->n_order, &over->order));
    if (!written->frame) return OK;
    over->frame = written->frame->kind == WINDOW_FRAME__KIND__ROWS ? FRAME_ROWS : FRAME_RANGE;
    TRY(translate_window_end(t, written->frame->start, BOUND_UNBOUNDED_PRECEDING, &over->start));
    return translate_window_end(t, written->frame->end, BOUND_UNBOUNDED_FOLLOWING, &over->end);
}

static status translate_variable(translator *t, const Variable *written, str_list *out) {
    if (written->n_parts == 1) return PUSH(t->scope, out, str_of(written->parts[0]));
    return fail(t->cx, ERR_CONNECT_INVALID_PLAN__UNRESOLVED_NAMED_LAMBDA_VARIABLE_REQUIRES_NAME_PART, NOWHERE,
                "A lambda's argument needs a name of one part.");
}

static status translate_lambda(translator *t, const Lambda *written, ast_expr **out) {
    *out = make_expr(t, AST_LAMBDA);
    for (size_t i = 0; i < written->n_parameters; i++)
        TRY(translate_variable(t, written->parameters[i], &(*out)->parts));
    return translate_expressions(t, &written->body, 1, &(*out)->args);
}

static status translate_field_update(translator *t, const FieldUpdate *written, ast_expr **out) {
    *out = make_expr(t, AST_FIELD_UPDATE);
    TRY(split_name(t, str_or_empty(written->path), &(*out)->parts));
    if ((*out)->parts.count > MAX_TYPE_DEPTH) return fail_name(t, str_of(written->path));
    return translate_expressions(t, (Expression *[]){written->whole, written->value}, written->value ? 2 : 1,
                                 &(*out)->args);
}

static status translate_subquery(translator *t, const Subquery *written, ast_expr **out) {
    if (written->kind != SUBQUERY__KIND__SCALAR && written->kind != SUBQUERY__KIND__EXISTS &&
        written->kind != SUBQUERY__KIND__IN)
        return fail_unsupported(t->cx, NOWHERE, "tables as arguments");
    *out = make_expr(t, written->kind == SUBQUERY__KIND__SCALAR ? AST_SUBQUERY : AST_EXISTS);
    if (written->kind == SUBQUERY__KIND__IN) {
        ast_expr *row = make_expr(t, AST_ROW);
        TRY(translate_expressions(t, written->values, written->n_values, &row->args));
        (*out)->kind = AST_IN_SUBQUERY;
        add_expr(t, &(*out)->args, row->args.count == 1 ? row->args.items[0] : row);
    }
    return translate_reference(t, written->plan_id, &(*out)->query);
}

static const field_name OTHER_EXPRESSIONS[] = {
    {8, "colRegex"}, {15, "Python, Scala and Java UDFs"}, {20, "typed aggregators"}, {22, "repartitionById"}, {0}};

static status translate_by_kind(translator *t, const Expression *written, ast_expr **out) {
    switch (written->kind_case) {
    case EXPRESSION__KIND_LITERAL: return translate_literal(t, written->literal, out);
    case EXPRESSION__KIND_ATTRIBUTE: return translate_reference_to(t, written->attribute, false, out);
    case EXPRESSION__KIND_STAR: return translate_reference_to(t, written->star, true, out);
    case EXPRESSION__KIND_CALL:
    case EXPRESSION__KIND_NAMED_CALL: return translate_call(t, written->call, out);
    case EXPRESSION__KIND_FRAGMENT:
        return parsed(t, sql_parse_expression(t->cx, t->scope, str_of_bytes(written->fragment->sql), out));
    case EXPRESSION__KIND_ALIAS: return translate_alias(t, written->alias, out);
    case EXPRESSION__KIND_CAST: return translate_cast(t, written->cast, out);
    case EXPRESSION__KIND_SORT_KEY: return translate_expression(t, written->sort_key->value, out);
    case EXPRESSION__KIND_LAMBDA: return translate_lambda(t, written->lambda, out);
    case EXPRESSION__KIND_WINDOW: return translate_window(t, written->window, out);
    case EXPRESSION__KIND_FIELD_UPDATE: return translate_field_update(t, written->field_update, out);
    case EXPRESSION__KIND_SUBQUERY: return translate_subquery(t, written->subquery, out);
    case EXPRESSION__KIND_VARIABLE:
        *out = make_expr(t, AST_NAME);
        return translate_variable(t, written->variable, &(*out)->parts);
    case EXPRESSION__KIND_EXTRACTION:
        *out = make_expr(t, AST_SUBSCRIPT);
        return translate_expressions(t, (Expression *[]){written->extraction->whole, written->extraction->part}, 2,
                                     &(*out)->args);
    case EXPRESSION__KIND_NAMED_ARGUMENT:
        TRY(translate_expression(t, written->named_argument->value, out));
        (*out)->argument_name = str_or_empty(written->named_argument->name);
        return OK;
    default: return fail_unknown_choice(t->cx, &written->base, OTHER_EXPRESSIONS, "this kind of expression");
    }
}

status translate_expression(translator *t, const Expression *written, ast_expr **out) {
    TRY(translate_descend(t));
    TRY(translate_by_kind(t, written, out));
    t->depth--;
    return check_built(t);
}
