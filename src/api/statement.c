/* statement.c: from SQL text to a result. */
#include "api/command/command.h"
#include "base/system.h"
#include "plan/optimise.h"
#include "sql/lexer.h"
#include "sql/parse.h"

#include <stdlib.h>

typedef struct statement_request {
    hitherto_result *result;
    statement_source source;
    void *argument;
} statement_request;

status result_describe(hitherto_result *result) {
    column_list columns = result->plan->columns;
    field *fields;
    TRY(NEW(&result->scope, fields, columns.count));
    TRY(NEW(&result->scope, result->type_names, columns.count));
    for (size_t i = 0; i < columns.count; i++) {
        text spelling = {.scope = &result->scope};
        type_write(&spelling, columns.items[i].type);
        TRY(text_finish(&spelling, &result->type_names[i]));
        TRY(str_copy(&result->scope, columns.items[i].name, &fields[i].name));
        fields[i].type = columns.items[i].type;
    }
    result->row = type_struct((field_list){fields, columns.count});
    return OK;
}

status statement_run(binder *b, arena *scope, const ast_statement *written, hitherto_result *result) {
    if (written->kind != STATEMENT_QUERY)
        return run_command(&(command_run){b->cx, scope, b, written, result, &result->connection->catalog});
    TRY(bind_statement_query(b, written->query, &result->plan));
    return optimise_both_ways(b->cx, b->scope, &result->plan, hitherto_is_stream(result) ? &result->unpruned : NULL);
}

static status prepare(ctx *cx, arena *scope, void *argument) {
    const statement_request *request = argument;
    hitherto_result *result = request->result;
    result->options = *cx->settings;
    result->options.statement_start = microseconds_now();
    cx->settings = &result->options;
    ast_statement written = {0};
    binder b = {.cx = cx, .scope = &result->scope, .catalog = &result->connection->catalog};
    TRY(request->source(&b, request->argument, &written));
    TRY(statement_run(&b, scope, &written, result));
    return result->plan && !result->type_names ? result_describe(result) : OK;
}

typedef struct sql_request {
    str sql;
    const hitherto_parameter *parameters;
    size_t parameter_count;
} sql_request;

static status parse_sql(binder *b, void *argument, ast_statement *out) {
    const sql_request *request = argument;
    str sql;
    TRY(str_copy(b->scope, request->sql, &sql));
    TRY(sql_parse_statement(b->cx, b->scope, sql, out));
    /* A view is bound again from its text whenever it is used, when the values are long gone. */
    return out->kind == STATEMENT_CREATE_VIEW ? OK : bind_parameters(b, request->parameters, request->parameter_count);
}

hitherto_error *hitherto_sql(hitherto_connection *connection, const char *sql, size_t size, hitherto_result **out) {
    return hitherto_sql_with(connection, sql, size, NULL, 0, out);
}

hitherto_error *hitherto_sql_with(hitherto_connection *connection, const char *sql, size_t size,
                                  const hitherto_parameter *parameters, size_t count, hitherto_result **out) {
    return statement_prepare(connection, parse_sql, &(sql_request){{sql, size}, parameters, count}, out);
}

hitherto_error *statement_prepare(hitherto_connection *connection, statement_source source, void *argument,
                                  hitherto_result **out) {
    *out = NULL;
    hitherto_result *result = calloc(1, sizeof *result);
    if (!result) return error_export(ERR_OUT_OF_MEMORY, NULL, NULL);
    connection->references++;
    result->connection = connection;
    result->references = 1;
    result->row = type_of(TYPE_STRUCT);
    result->scope.budget = result->shown.budget = connection->shared.budget;
    hitherto_error *failure = api_call(connection, NULL, prepare, &(statement_request){result, source, argument});
    if (failure)
        hitherto_result_free(result);
    else
        *out = result;
    return failure;
}

size_t hitherto_statement_length(const char *sql, size_t size) {
    return sql_statement_length((str){sql, size});
}

void hitherto_result_free(hitherto_result *result) {
    if (!result || atomic_fetch_sub(&result->references, 1) > 1) return;
    arena_free(&result->shown);
    arena_free(&result->scope);
    connection_release(result->connection);
    free(result);
}

hitherto_kind hitherto_kind_of(const hitherto_result *result) {
    return result->kind;
}

size_t hitherto_column_count(const hitherto_result *result) {
    return result->row.field_count;
}

const char *hitherto_column_name(const hitherto_result *result, size_t column) {
    return column < result->row.field_count ? result->row.fields[column].name.data : NULL;
}

const char *hitherto_column_type(const hitherto_result *result, size_t column) {
    return column < result->row.field_count ? result->type_names[column].data : NULL;
}
