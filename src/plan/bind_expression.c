#include "base/spelling.h"
#include "function/cast.h"
#include "function/literal.h"
#include "plan/dataframe.h"
#include "value/number.h"

static status bind_binary_literal(binder *b, const ast_expr *node, expr **out) {
    datum value = {0};
    bool valid;
    TRY(number_parse_hexadecimal(b->scope, node->text, &value.bytes, &valid));
    if (!valid)
        return fail(b->cx, ERR_INVALID_TYPED_LITERAL, node->at, "A binary literal holds only hexadecimal digits.");
    return expr_literal(b->cx, b->scope, type_of(TYPE_BINARY), value, node->at, out);
}

static const parameter_value *find_parameter(parameter_list given, const ast_expr *node) {
    if (node->name.size == 0)
        return node->position < given.count && given.items[node->position].name.size == 0 ? &given.items[node->position]
                                                                                          : NULL;
    uint64_t hash = str_name_hash(node->name);
    for (size_t i = first_position(&given.by_name, hash); i < given.count; i = next_position(&given.by_name, i))
        if (str_equal(given.items[i].name, node->name)) return &given.items[i];
    return NULL;
}

static status bind_parameter(binder *b, const ast_expr *node, expr **out) {
    const parameter_value *given = find_parameter(b->parameters, node);
    if (given) return expr_literal(b->cx, b->scope, given->type, given->value, node->at, out);
    suggestion meant = {node->name};
    for (size_t i = 0; i < b->parameters.count; i++)
        suggest_name(&meant, b->parameters.items[i].name);
    return fail(b->cx, ERR_UNBOUND_SQL_PARAMETER, node->at, "No value was given for the parameter %.*s.%s",
                STR_ARGS(span_text(node->at)), meant.sentence);
}

static status bind_variant_path(binder *b, expr *operand, const ast_expr *node, expr **out) {
    if (operand->type.id != TYPE_VARIANT)
        return fail(b->cx, ERR_COLUMN_IS_NOT_VARIANT_TYPE, node->at, "A path after a colon needs a VARIANT, not %s.",
                    type_name(b->cx, operand->type));
    expr *path;
    TRY(expr_literal(b->cx, b->scope, type_of(TYPE_STRING), (datum){.bytes = node->text}, node->at, &path));
    TRY(expr_call(b->cx, b->scope, "variant_get", node->at, out, operand, path));
    if (!node->name.size) return OK;
    (*out)->name = node->name;
    (*out)->is_aliased = true;
    return OK;
}

static status bind_compound(binder *b, const clause *in, const ast_expr *node, expr **out) {
    expr_list args = {0};
    bool is_field = node->kind == AST_FIELD || node->kind == AST_VARIANT_PATH;
    TRY((is_field ? bind_items : bind_operands)(b, in, node->args, &args));
    if (args.count != node->args.count)
        return fail(b->cx, ERR_INVALID_USAGE_OF_STAR_OR_REGEX, node->at, "* cannot be used here.");
    switch (node->kind) {
    case AST_CAST:
        return cast_explicit(b->cx, b->scope, args.items[0], node->type,
                             node->is_try ? CAST_TRY : default_cast_mode(b->cx), node->at, out);
    case AST_FIELD_UPDATE: return bind_field_update(b, node, args, out);
    case AST_FIELD: return bind_field(b, args.items[0], node->name, node->at, out);
    case AST_SUBSCRIPT: return bind_subscript(b, args.items[0], args.items[1], node->at, out);
    case AST_VARIANT_PATH: return bind_variant_path(b, args.items[0], node, out);
    default: return expr_call_list(b->cx, b->scope, "case", node->at, args, out);
    }
}

static status bind_call_in_clause(binder *b, const clause *in, const ast_expr *node, expr **out) {
    if (str_is(node->name, "identifier")) {
        ast_expr name = {.kind = AST_NAME, .at = node->at};
        TRY(bind_identifier_clause(b, node->args, node->at, &name.parts));
        return bind_name(b, in, &name, out);
    }
    for (size_t i = 0; node->is_syntax && i < node->args.count; i++)
        if (node->args.items[i]->kind == AST_STAR && !(i > 0 && str_is(node->name, "in")))
            return fail(b->cx, ERR_INVALID_USAGE_OF_STAR_OR_REGEX, node->args.items[i]->at, "* cannot be used here.");
    bool prefers_aliases = in->kind == CLAUSE_HAVING || in->kind == CLAUSE_QUALIFY || in->kind == CLAUSE_ORDER;
    const function *called = prefers_aliases && !node->over ? function_find(node->name) : NULL;
    if (!called || called->kind != FUNCTION_AGGREGATE) return bind_call(b, in, node, out);
    if (in->kind == CLAUSE_QUALIFY)
        return fail(b->cx, ERR_QUALIFY_AGGREGATE_NOT_ALLOWED, node->at,
                    "QUALIFY cannot hold an aggregate. Select it under an alias, and use that.");
    clause arguments = *in;
    arguments.in_aggregate = true;
    return bind_call(b, &arguments, node, out);
}

static status bind_by_kind(binder *b, const clause *in, const ast_expr *node, expr **out) {
    ctx *cx = b->cx;
    switch (node->kind) {
    case AST_NULL: return expr_literal(cx, b->scope, type_of(TYPE_VOID), NULL_DATUM, node->at, out);
    case AST_BOOLEAN:
        return expr_literal(cx, b->scope, type_of(TYPE_BOOLEAN), (datum){.integer = str_is(node->text, "true")},
                            node->at, out);
    case AST_STRING:
        return expr_literal(cx, b->scope, type_of(TYPE_STRING), (datum){.bytes = node->text}, node->at, out);
    case AST_NUMBER: return literal_from_number(cx, b->scope, node, out);
    case AST_TYPED_LITERAL:
    case AST_INTERVAL:
        return str_is(node->name, "x") ? bind_binary_literal(b, node, out)
                                       : literal_from_temporal(cx, b->scope, node, out);
    case AST_VALUE: return expr_literal(cx, b->scope, node->type, *node->value, node->at, out);
    case AST_PARAMETER: return bind_parameter(b, node, out);
    case AST_NAME: return bind_name(b, in, node, out);
    case AST_ROW: return bind_written_row(b, in, node, out);
    case AST_CALL: return bind_call_in_clause(b, in, node, out);
    case AST_STAR: return fail(cx, ERR_INVALID_USAGE_OF_STAR_OR_REGEX, node->at, "* cannot be used here.");
    case AST_LAMBDA:
        return fail(cx, ERR_INVALID_LAMBDA_FUNCTION_CALL__NON_HIGHER_ORDER_FUNCTION, node->at,
                    "A lambda can only be passed to a function that takes one.");
    case AST_SUBQUERY:
    case AST_EXISTS:
    case AST_IN_SUBQUERY: return bind_subquery(b, in, node, out);
    default: return bind_compound(b, in, node, out);
    }
}

static bool type_fits(type t, size_t depth, size_t *fields_left) {
    if (t.field_count > *fields_left || (t.field_count > 0 && depth == MAX_TYPE_DEPTH)) return false;
    *fields_left -= t.field_count;
    for (size_t i = 0; i < t.field_count; i++)
        if (!type_fits(type_child(t, i), depth + 1, fields_left)) return false;
    return true;
}

/* Each subquery or lambda can deepen a type, or double it, however shallow the SQL is. */
static status check_type_size(binder *b, const expr *e) {
    if (e->kind == EXPR_COLUMN || type_fits(e->type, 0, &(size_t){MAX_TYPE_FIELDS})) return OK;
    return fail(b->cx, ERR_LIMIT_EXCEEDED, e->at,
                "A type cannot nest more than %d levels deep, or have more than %d fields.", MAX_TYPE_DEPTH,
                MAX_TYPE_FIELDS);
}

status bind_expression(binder *b, const clause *in, const ast_expr *node, expr **out) {
    TRY(bind_descend(b, node->at));
    TRY(bind_by_kind(b, in, node, out));
    TRY(check_type_size(b, *out));
    b->depth--;
    if (node->aliases.count != 1) return OK;
    TRY(expr_renamed(b->scope, *out, node->aliases.items[0], out));
    (*out)->is_aliased = true;
    return OK;
}

status bind_items(binder *b, const clause *in, ast_expr_list nodes, expr_list *out) {
    for (size_t i = 0; i < nodes.count; i++) {
        if (nodes.items[i]->kind == AST_STAR) {
            TRY(bind_star(b, in, nodes.items[i], out));
            continue;
        }
        expr *item;
        TRY(bind_expression(b, in, nodes.items[i], &item));
        TRY(PUSH(b->scope, out, item));
    }
    return OK;
}

status bind_foldable(binder *b, const clause *in, const ast_expr *node, status code, const char *what, expr **out) {
    TRY(bind_expression(b, in, node, out));
    return expr_is_constant(*out) ? OK : fail(b->cx, code, node->at, "%s must be a constant.", what);
}

status bind_order_keys(binder *b, const clause *in, ast_order_list nodes, sort_key_list *out) {
    for (size_t i = 0; i < nodes.count; i++) {
        sort_key key = {.descending = nodes.items[i].descending, .nulls_first = nodes.items[i].nulls_first};
        TRY(bind_expression(b, in, nodes.items[i].key, &key.key));
        if (!type_is_orderable(key.key->type))
            return fail(b->cx, ERR_DATATYPE_MISMATCH__INVALID_ORDERING_TYPE, key.key->at,
                        "Values of type %s cannot be sorted.", type_name(b->cx, key.key->type));
        TRY(PUSH(b->scope, out, key));
    }
    return OK;
}

static bool is_call_of_kind(const expr *e, const void *kind) {
    return e->kind == EXPR_CALL && e->function->kind == *(const function_kind *)kind;
}

const expr *find_function_kind(const expr *e, function_kind kind) {
    return expr_find(e, is_call_of_kind, &kind);
}

static bool is_of_kind(const expr *e, const void *kind) {
    return e->kind == *(const expr_kind *)kind;
}

const expr *find_expr_kind(const expr *e, expr_kind kind) {
    return expr_find(e, is_of_kind, &kind);
}

status literal_integer(binder *b, type_id id, int64_t value, expr **out) {
    return expr_literal(b->cx, b->scope, type_of(id), (datum){.integer = value}, NOWHERE, out);
}

status require_scalar(binder *b, const expr *e, const char *place) {
    const expr *found = find_function_kind(e, FUNCTION_GENERATOR);
    if (found)
        return fail(b->cx, ERR_UNSUPPORTED_GENERATOR__OUTSIDE_SELECT, found->at, "A generator cannot be used in %s.",
                    place);
    found = find_expr_kind(e, EXPR_WINDOW);
    if (!found) found = find_function_kind(e, FUNCTION_AGGREGATE);
    if (!found) return OK;
    return fail(b->cx, ERR_UNSUPPORTED_EXPR_FOR_OPERATOR, found->at,
                "An aggregate or window function cannot be used in %s.", place);
}
