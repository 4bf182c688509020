/* pipeline_definition.c: a hitherto_definition as a statement. Each of its texts is parsed on its own. */
#include "api/api.h"
#include "api/pipeline.h"
#include "sql/table_statement.h"

/* As for PySpark's col(), a name needs quotes only if it has dots of its own. */
static status read_name(const host_call *call, const char *given, str_list *out) {
    str written = STR("");
    TRY(copy_optional(call->scope, given, &written));
    if (written.size && !strpbrk(written.data, ".`")) return PUSH(call->scope, out, written);
    return sql_parse_name(call->cx, call->scope, written, out);
}

static status read_columns(const host_call *call, const char *const *names, ast_expr_list *out) {
    for (; names && *names; names++) {
        ast_expr *name;
        TRY(NEW(call->scope, name, 1));
        name->kind = AST_NAME;
        TRY(read_name(call, *names, &name->parts));
        TRY(PUSH(call->scope, out, name));
    }
    return OK;
}

static status read_expression(const host_call *call, const char *given, ast_expr **out) {
    str written = {0};
    TRY(copy_optional(call->scope, given, &written));
    return given ? sql_parse_expression(call->cx, call->scope, written, out) : OK;
}

status stream_of_table(arena *scope, str_list name, ast_query **out) {
    ast_query *nodes;
    TRY(NEW(scope, nodes, 2));
    nodes[0] = (ast_query){QUERY_STREAM, .input = &nodes[1]};
    nodes[1] = (ast_query){QUERY_TABLE, .name = name};
    *out = nodes;
    return OK;
}

static status read_cdc(const host_call *call, const hitherto_definition *given, ast_statement *out,
                       ast_pipeline *parts) {
    ast_cdc *cdc;
    str_list source = {0};
    TRY(NEW(call->scope, cdc, 1));
    parts->cdc = cdc;
    cdc->keeps_history = given->keeps_history;
    TRY(read_name(call, given->source, &source));
    TRY(stream_of_table(call->scope, source, &out->query));
    TRY(read_expression(call, given->sequence_by, &cdc->sequence));
    TRY(read_expression(call, given->apply_as_deletes, &cdc->deletes_when));
    TRY(read_columns(call, given->keys, &cdc->keys));
    TRY(read_columns(call, given->columns, &cdc->columns.only));
    TRY(read_columns(call, given->except_columns, &cdc->columns.except));
    TRY(read_columns(call, given->tracked, &cdc->tracked.only));
    return read_columns(call, given->except_tracked, &cdc->tracked.except);
}

static status read_query(host_call *call, const hitherto_definition *given, ast_statement *out) {
    str sql = {0};
    ast_statement parsed;
    TRY(copy_optional(call->scope, given->query, &sql));
    TRY(sql_parse_statement(call->cx, call->scope, sql, &parsed));
    if (parsed.kind != STATEMENT_QUERY)
        return fail(call->cx, ERR_UNSUPPORTED_PIPELINE_SPARK_SQL_COMMAND, parsed.at, "A flow is defined by a query.");
    out->query = parsed.query;
    out->at = parsed.at;
    return bind_parameters(call->binder, given->parameters, given->parameter_count);
}

status read_declared_columns(ctx *cx, arena *scope, str schema, ast_statement *out) {
    str listed;
    parser p;
    TRY(str_format(scope, &listed, "(%.*s\n)", STR_ARGS(schema)));
    TRY(parser_open(cx, scope, listed, &p));
    TRY(parse_columns(&p, &out->columns, &out->rules));
    return expect_end(&p);
}

status build_definition(host_call *call, void *definition, ast_statement *out) {
    static const definition_kind kinds[] = {[HITHERTO_STREAMING_TABLE] = DEFINE_STREAMING_TABLE,
                                            [HITHERTO_MATERIALIZED_VIEW] = DEFINE_MATERIALIZED_VIEW,
                                            [HITHERTO_TEMPORARY_VIEW] = DEFINE_TEMPORARY_VIEW,
                                            [HITHERTO_SINK] = DEFINE_SINK,
                                            [HITHERTO_FLOW] = DEFINE_FLOW};
    const hitherto_definition *given = definition;
    ast_pipeline *parts;
    if ((size_t)given->kind >= COUNT_OF(kinds) || (given->kind == HITHERTO_FLOW && !given->query && !given->source))
        return fail(call->cx, ERR_INVALID_ARGUMENT, NOWHERE,
                    "A definition needs a kind, and a flow a query or a source.");
    TRY(NEW(call->scope, parts, 1));
    parts->kind = kinds[given->kind];
    *out = (ast_statement){STATEMENT_PIPELINE, .pipeline = parts};
    TRY(read_name(call, given->name, &out->name));
    if (given->flow_name) TRY(read_name(call, given->flow_name, &parts->flow_name));
    TRY(copy_optional(call->scope, given->comment, &out->comment));
    TRY(copy_optional(call->scope, given->format, &out->format));
    TRY(copy_word_pairs(call->scope, given->options, given->kind == HITHERTO_SINK ? &out->options : &out->properties));
    TRY(copy_word_list(call->scope, given->partition_columns, &out->partition_columns));
    TRY(copy_word_list(call->scope, given->cluster_columns, &parts->cluster_columns));
    if (given->schema) TRY(read_declared_columns(call->cx, call->scope, str_of(given->schema), out));
    if (given->source) return read_cdc(call, given, out, parts);
    return given->query ? read_query(call, given, out) : OK;
}
