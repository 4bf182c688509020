/* parse_json_table.c: JSON_TABLE, with the SQL standard's NESTED PATH and its clauses for each column. */
#include "sql/json_table.h"

static status parse_fallback(parser *p, ast_fallback *out) {
    *out = (ast_fallback){.is_stated = token_in(peek(p, 0), "DEFAULT NULL ERROR"), .fails = looking_at(p, "ERROR")};
    if (skip(p, "DEFAULT")) return parse_expression(p, &out->value);
    p->next += out->is_stated;
    return OK;
}

static status parse_fallbacks(parser *p, ast_json_part *column) {
    ast_fallback next;
    TRY(parse_fallback(p, &next));
    if (next.is_stated && skip(p, "ON EMPTY")) {
        column->on_empty = next;
        TRY(parse_fallback(p, &next));
    }
    column->on_error = next;
    return next.is_stated ? expect(p, "ON ERROR") : OK;
}

static status parse_column(parser *p, ast_json_part *column) {
    TRY(parse_identifier(p, &column->name));
    if (skip(p, "FOR ORDINALITY")) {
        column->kind = PART_ORDINALITY;
        column->type = type_of(TYPE_BIGINT);
        return OK;
    }
    TRY(parse_type(p, &column->type));
    column->kind = skip(p, "EXISTS") ? PART_EXISTS : PART_VALUE;
    if (skip(p, "PATH")) TRY(parse_string(p, &column->path));
    return column->kind == PART_VALUE ? parse_fallbacks(p, column) : OK;
}

static status parse_level(parser *p, ast_json_part *level) {
    str unused_name;
    TRY(descend(p));
    TRY(parse_string(p, &level->path));
    if (skip(p, "AS")) TRY(parse_identifier(p, &unused_name));
    TRY(expect(p, "COLUMNS ("));
    do {
        size_t first = p->next;
        ast_json_part part = {PART_LEVEL};
        bool is_nested = skip(p, "NESTED PATH") || (peek(p, 1)->kind == TOKEN_STRING && skip(p, "NESTED"));
        TRY(is_nested ? parse_level(p, &part) : parse_column(p, &part));
        part.at = span_since(p, first);
        TRY(PUSH(p->scope, &level->parts, part));
    } while (skip(p, ","));
    p->depth--;
    return expect(p, ")");
}

status parse_json_table(parser *p, ast_query *function) {
    ast_expr *document;
    ast_json_table *table;
    TRY(NEW(p->scope, table, 1));
    function->json_table = table;
    TRY(parse_expression(p, &document));
    TRY(PUSH(p->scope, &function->args, document));
    TRY(expect(p, ","));
    size_t first = p->next;
    TRY(parse_level(p, &table->top));
    table->top.at = span_since(p, first);
    table->fails_on_bad_document = !skip(p, "NULL ON ERROR") && skip(p, "ERROR ON ERROR");
    return expect(p, ")");
}
