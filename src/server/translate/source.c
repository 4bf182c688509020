/* source.c: the steps that have no input: SQL, tables, files, ranges, and rows that the client has sent. */
#include "server/translate/translate.h"
#include "sql/parse.h"

status fetch_rows(translator *t, ast_query *query, field_list *fields, datum_list *values) {
    TRY(check_built(t));
    return host_fetch(t->call, &(ast_statement){STATEMENT_QUERY, .query = query}, fields, values);
}

status run_as_query(translator *t, const ast_statement *command, ast_query **out) {
    ast_step rows = {STEP_ROWS};
    TRY(check_built(t));
    TRY(host_store(t->call, t->scope, command, &rows.table));
    *out = make_step(t, NULL, rows);
    return OK;
}

static status translate_parameters(translator *t, const Sql *written, ast_expr_list *out) {
    TRY(translate_expressions(t, written->positional, written->n_positional, out));
    TRY(translate_literals(t, written->positional_literals, written->n_positional_literals, out));
    for (size_t i = 0; i < written->n_named_literals; i++) {
        TRY(translate_literals(t, &written->named_literals[i]->value, 1, out));
        out->items[out->count - 1]->argument_name = str_or_empty(written->named_literals[i]->name);
    }
    for (size_t i = 0; i < written->n_named; i++) {
        ast_expr *value;
        TRY(translate_expression(t, written->named[i]->value, &value));
        value->argument_name = str_or_empty(written->named[i]->name);
        add_expr(t, out, value);
    }
    return OK;
}

/* DataFrames that are passed to spark.sql come with the names by which its text knows them. */
static status name_references(translator *t, const WithRelations *written, ast_statement *statement) {
    if (!statement->query || statement->kind == STATEMENT_CREATE_VIEW)
        return fail_unsupported(t->cx, NOWHERE, "passing DataFrames to this kind of statement");
    statement->query = make_query(t, QUERY_WITH, statement->query);
    for (size_t i = 0; i < written->n_references; i++) {
        const Relation *reference = written->references[i];
        if (reference->kind_case != RELATION__KIND_ALIAS)
            return fail(t->cx, ERR_CONNECT_INVALID_PLAN__INVALID_SQL_WITH_REFERENCES, NOWHERE,
                        "A DataFrame that is passed to SQL needs a name.");
        ast_cte named = {.name = str_or_empty(reference->alias->name)};
        TRY(translate_relation(t, reference->alias->input, &named.query));
        TRY(PUSH(t->scope, &statement->query->ctes, named));
    }
    return OK;
}

/* A query takes its parameters with it. Those of a command are left in `parameters`. */
static status translate_sql(translator *t, const Relation *written, ast_statement *out, ast_expr_list *parameters) {
    const WithRelations *with = written->kind_case == RELATION__KIND_WITH_RELATIONS ? written->with_relations : NULL;
    if (with) written = with->root;
    if (written->kind_case != RELATION__KIND_SQL)
        return fail(t->cx, ERR_CONNECT_INVALID_PLAN__SQL_COMMAND_EXPECTS_SQL_OR_WITH_RELATIONS, NOWHERE,
                    "This command needs SQL.");
    str sql = str_of_bytes(written->sql->text);
    operation_note(t->r, OPERATION_STARTED,
                   sql_may_hold_secret(sql.data) ? STR("(not shown: it may hold a password)") : sql);
    TRY(parsed(t, sql_parse_statement(t->cx, t->scope, sql, out)));
    TRY(translate_parameters(t, written->sql, parameters));
    if (out->kind == STATEMENT_QUERY) {
        out->query = make_step(t, out->query, (ast_step){STEP_PARAMETERS});
        out->query->args = *parameters;
        *parameters = (ast_expr_list){0};
    }
    return with && with->n_references ? name_references(t, with, out) : OK;
}

status translate_statement(translator *t, str relation, ast_statement *out) {
    const Relation *written;
    TRY(decode_relation(t, relation, &written));
    TRY(translate_sql(t, written, out, &t->call->parameters));
    return check_built(t);
}

static status translate_sql_relation(translator *t, const Relation *written, ast_query **out) {
    ast_statement statement = {0};
    ast_expr_list parameters = {0};
    TRY(translate_sql(t, written, &statement, &parameters));
    *out = statement.query;
    if (statement.kind == STATEMENT_QUERY) return OK;
    return fail_unsupported(t->cx, NOWHERE, "a SQL command as a step of a plan, rather than as a command");
}

static status parse_row_type(translator *t, str written, type *out) {
    TRY(parse_schema(t, written, out));
    if (out->id == TYPE_STRUCT) return OK;
    return fail(t->cx, ERR_INVALID_SCHEMA_TYPE_NON_STRUCT, NOWHERE, "A schema lists columns, as in 'a INT, b STRING'.");
}

static status translate_table_read(translator *t, const Read *written, ast_query **out) {
    ast_query *named = *out = make_query(t, QUERY_TABLE, NULL);
    option_list options = {0};
    TRY(parse_table_name(t, written->table->name, &named->name));
    add_options(t, &options, written->table->options, written->table->n_options);
    if (written->is_streaming) {
        *out = make_query(t, QUERY_STREAM, named);
        (*out)->options = options;
        return OK;
    }
    for (const option *next = options.items; next < options.items + options.count; next++) {
        if (str_is(next->name, "versionAsOf"))
            named->as_of_version = make_cast(t, make_text(t, next->value), type_of(TYPE_BIGINT));
        if (str_is(next->name, "timestampAsOf")) named->as_of_timestamp = make_text(t, next->value);
    }
    return OK;
}

static status translate_read(translator *t, const Read *written, ast_query **out) {
    if (written->table) return translate_table_read(t, written, out);
    const Source *source = written->source;
    if (!source)
        return fail(t->cx, ERR_CONNECT_INVALID_PLAN__FIELD_CANNOT_BE_EMPTY, NOWHERE,
                    "A read needs a table or a source.");
    file_request *files;
    TRY(NEW(t->scope, files, 1));
    *files = (file_request){.format = source->format && *source->format ? str_of(source->format) : STR("parquet"),
                            .with_metadata = t->mentions_metadata};
    if (source->schema && *source->schema) {
        type row;
        TRY(parse_row_type(t, str_of(source->schema), &row));
        files->schema = (field_list){(field *)row.fields, row.field_count};
    }
    add_options(t, &files->options, source->options, source->n_options);
    for (size_t i = 0; i < source->n_paths; i++)
        add_option(t, &files->options, STR("path"), str_of(source->paths[i]));
    files->has_many_paths = source->n_paths > 1;
    if (written->is_streaming && source->n_paths > 1)
        return fail(t->cx, ERR_CONNECT_INVALID_PLAN__MULTIPLE_PATHS_NOT_SUPPORTED_FOR_STREAMING_SOURCE, NOWHERE,
                    "A stream reads one path.");
    *out = make_step(t, NULL, (ast_step){STEP_READ, .files = files});
    if (written->is_streaming) *out = make_query(t, QUERY_STREAM, *out);
    return OK;
}

static ast_query *make_table_call(translator *t, str name) {
    ast_query *call = make_query(t, QUERY_FUNCTION, NULL);
    add_word(t, &call->name, name);
    return call;
}

static ast_query *make_range(translator *t, int64_t start, int64_t end, int64_t step) {
    ast_query *range = make_table_call(t, STR("range"));
    add_expr(t, &range->args, make_integer(t, TYPE_BIGINT, start));
    add_expr(t, &range->args, make_integer(t, TYPE_BIGINT, end));
    add_expr(t, &range->args, make_integer(t, TYPE_BIGINT, step));
    return range;
}

static status apply_schema(translator *t, str written, ast_query **rows) {
    ast_step conform = {STEP_CONFORM};
    TRY(parse_schema(t, written, &conform.schema));
    if (conform.schema.id != TYPE_STRUCT) {
        field_list lone = {0};
        TRY(PUSH(t->scope, &lone, (field){STR("value"), conform.schema}));
        conform.schema = type_struct(lone);
    }
    if (*rows) {
        *rows = make_step(t, *rows, conform);
        return OK;
    }
    *rows = make_select(t, make_range(t, 0, 0, 1), (ast_expr_list){0});
    for (const field *next = conform.schema.fields; next < conform.schema.fields + conform.schema.field_count; next++)
        add_expr(t, &(*rows)->select.items, make_alias(t, make_value(t, next->type, NULL_DATUM), next->name));
    return OK;
}

static status translate_local_rows(translator *t, const LocalRows *written, ast_query **out) {
    ast_step rows = {STEP_ROWS};
    str stream = str_of_bytes(written->data);
    *out = NULL;
    if (stream.size || !written->schema) {
        TRY(host_load(t->call, t->scope, (str_list){&stream, stream.size > 0}, &rows.table));
        *out = make_step(t, NULL, rows);
    }
    return written->schema ? apply_schema(t, str_of(written->schema), out) : OK;
}

static status translate_cached_rows(translator *t, const CachedRows *written, ast_query **out) {
    ast_step rows = {STEP_ROWS};
    str schema;
    TRY(artifact_load_rows(t->call, t->r->session, written, &rows.table));
    *out = make_step(t, NULL, rows);
    if (!written->schema_hash) return OK;
    TRY(artifact_read(t->call, t->r->session, str_of(written->schema_hash), &schema));
    return apply_schema(t, schema, out);
}

status translate_source(translator *t, const Relation *written, ast_query **out) {
    ast_step rows = {STEP_ROWS};
    switch (written->kind_case) {
    case RELATION__KIND_READ: return translate_read(t, written->read, out);
    case RELATION__KIND_LOCAL_ROWS: return translate_local_rows(t, written->local_rows, out);
    case RELATION__KIND_CACHED_ROWS: return translate_cached_rows(t, written->cached_rows, out);
    case RELATION__KIND_RANGE:
        *out = make_range(t, written->range->start, written->range->end, written->range->step);
        return OK;
    case RELATION__KIND_CHECKPOINT:
        TRY(checkpoint_find(t->call, t->r->session, str_or_empty(written->checkpoint->name), &rows.table));
        *out = make_step(t, NULL, rows);
        return OK;
    case RELATION__KIND_TABLE_FUNCTION:
        *out = make_table_call(t, str_or_empty(written->table_function->name));
        return translate_expressions(t, written->table_function->arguments, written->table_function->n_arguments,
                                     &(*out)->args);
    default: return translate_sql_relation(t, written, out);
    }
}
