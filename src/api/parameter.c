/* parameter.c: the values given for :name and ?, as constants of the binder. */
#include "api/api.h"
#include "sql/parse.h"

static status parameter_tree(binder *b, const hitherto_parameter *given, size_t depth, ast_expr **out) {
    if (depth > MAX_TYPE_DEPTH)
        return fail(b->cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A parameter can nest %d levels deep.", MAX_TYPE_DEPTH);
    ast_expr *node, *operand;
    str type_text;
    TRY(NEW(b->scope, node, 1));
    TRY(str_copy(b->scope, str_of(given->type), &type_text));
    *out = node;
    if (str_is(type_text, "array") || str_is(type_text, "map")) {
        *node = (ast_expr){.kind = AST_CALL, .name = type_text};
        for (size_t i = 0; i < given->size; i++) {
            TRY(parameter_tree(b, &given->items[i], depth + 1, &operand));
            TRY(PUSH(b->scope, &node->args, operand));
        }
        return OK;
    }
    node->kind = AST_CAST;
    TRY(sql_parse_type(b->cx, b->scope, type_text, &node->type));
    TRY(NEW(b->scope, operand, 1));
    operand->kind = given->text ? AST_STRING : AST_NULL;
    if (given->text) TRY(str_copy(b->scope, (str){given->text, given->size}, &operand->text));
    return PUSH(b->scope, &node->args, operand);
}

status bind_parameters(binder *b, const hitherto_parameter *given, size_t count) {
    ast_expr_list values = {0};
    for (size_t i = 0; i < count; i++) {
        ast_expr *tree = NULL;
        TRY(parameter_tree(b, &given[i], 0, &tree));
        if (given[i].name) TRY(str_copy(b->scope, str_of(given[i].name), &tree->argument_name));
        TRY(PUSH(b->scope, &values, tree));
    }
    return bind_parameter_values(b, values);
}
