/* write.c: df.write, writeTo and mergeInto, as the statements that they stand for. */
#include "format/file_list.h"
#include "format/options.h"
#include "server/translate/translate.h"
#include "sql/table_statement.h"

status join_with_commas(ctx *cx, arena *scope, char *const *names, size_t count, str *out) {
    text joined = {.scope = scope};
    for (size_t i = 0; i < count; i++) {
        if (strchr(names[i], ','))
            return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "'%s' cannot have a comma in it here.", names[i]);
        text_format(&joined, "%s%s", i ? "," : "", names[i]);
    }
    return text_finish(&joined, out);
}

typedef struct write_job {
    request *r;
    const void *asked;
} write_job;

/* An option such as replaceWhere changes which rows are replaced, so none may pass unheeded. */
static status become_insert(translator *t, bool overwrites, ast_statement *out) {
    TRY(options_refuse_others(t->cx, &(file_request){out->format, out->options}, (const char *const[]){"path", NULL}));
    *out = (ast_statement){STATEMENT_INSERT, .name = out->name, .query = out->query, .overwrite = overwrites,
                           .by_name = true};
    return OK;
}

static status take_flag(translator *t, option_list *options, const char *name, bool *out) {
    TRY(option_boolean(t->cx, &(file_request){.options = *options}, name, out));
    size_t kept = 0;
    for (size_t i = 0; i < options->count; i++)
        if (!str_is(options->items[i].name, name)) options->items[kept++] = options->items[i];
    options->count = kept;
    return OK;
}

/* `out` starts as the CREATE TABLE that would make the table. One at a path keeps its schema, unless told not to. */
static status apply_save_mode(translator *t, const Write *asked, ast_statement *out) {
    bool exists, replaces_schema = asked->table != NULL;
    TRY(take_flag(t, &out->options, "overwriteSchema", &replaces_schema));
    TRY(host_table_exists(t->call, out->name, &exists));
    out->if_not_exists = asked->mode == WRITE__MODE__IGNORE;
    out->or_replace = asked->mode == WRITE__MODE__OVERWRITE && replaces_schema;
    if (!exists || out->or_replace || (asked->mode != WRITE__MODE__APPEND && asked->mode != WRITE__MODE__OVERWRITE))
        return OK;
    return become_insert(t, asked->mode == WRITE__MODE__OVERWRITE, out);
}

static status write_to_path(translator *t, const Write *asked, ast_statement *out) {
    file_request files = {out->format.size ? out->format : STR("parquet"), out->options};
    if (str_is(files.format, "delta")) {
        str path = STR("");
        option_find(&files, "path", &path);
        add_word(t, &out->name, STR("delta"));
        add_word(t, &out->name, path_without_scheme(path));
        TRY(check_built(t));
        return apply_save_mode(t, asked, out);
    }
    str columns;
    TRY(join_with_commas(t->cx, t->scope, asked->partition_columns, asked->n_partition_columns, &columns));
    if (columns.size) add_option(t, &files.options, STR("partitionBy"), columns);
    TRY(check_built(t));
    out->kind = STATEMENT_EMPTY;
    return write_folder(t, &files, out->query, asked->mode);
}

static status build_write(host_call *call, void *argument, ast_statement *out) {
    const write_job *job = argument;
    const Write *asked = job->asked;
    translator t = translator_of(job->r, call);
    if (asked->buckets || asked->n_cluster_columns) return fail_unsupported(t.cx, NOWHERE, "bucketBy and clusterBy");
    if (asked->evolves_schema) return fail_unsupported(t.cx, NOWHERE, "schema evolution");
    *out = (ast_statement){STATEMENT_CREATE_TABLE, .format = str_or_empty(asked->format)};
    TRY(translate_plan(&t, str_of_bytes(asked->input), &out->query));
    add_options(&t, &out->options, asked->options, asked->n_options);
    if (asked->path) add_option(&t, &out->options, STR("path"), str_of(asked->path));
    add_words(&t, &out->partition_columns, asked->partition_columns, asked->n_partition_columns);
    TRY(check_built(&t));
    if (!asked->table) return write_to_path(&t, asked, out);
    TRY(parse_table_name(&t, asked->table->name, &out->name));
    if (asked->table->method != WRITTEN_TABLE__METHOD__INSERT) return apply_save_mode(&t, asked, out);
    TRY(become_insert(&t, asked->mode == WRITE__MODE__OVERWRITE, out));
    out->by_name = false;
    return OK;
}

status run_write(request *r, const Write *asked) {
    return request_prepare(r, build_write, &(write_job){r, asked}, NULL);
}

static status translate_partitions(translator *t, const WriteTo *asked, str_list *out) {
    for (size_t i = 0; i < asked->n_partitions; i++) {
        ast_expr *column;
        TRY(translate_expression(t, asked->partitions[i], &column));
        if (column->kind != AST_NAME || column->parts.count != 1)
            return fail_unsupported(t->cx, NOWHERE, "partitioning by anything but columns");
        add_word(t, out, column->parts.items[0]);
    }
    return check_built(t);
}

static bool is_always_true(const Expression *condition) {
    return condition && condition->kind_case == EXPRESSION__KIND_LITERAL &&
           condition->literal->kind_case == LITERAL__KIND_BOOLEAN && condition->literal->boolean;
}

static status build_write_to(host_call *call, void *argument, ast_statement *out) {
    const write_job *job = argument;
    const WriteTo *asked = job->asked;
    translator t = translator_of(job->r, call);
    if (asked->n_cluster_columns) return fail_unsupported(t.cx, NOWHERE, "clusterBy");
    if (asked->evolves_schema) return fail_unsupported(t.cx, NOWHERE, "schema evolution");
    *out = (ast_statement){STATEMENT_CREATE_TABLE, .format = str_or_empty(asked->format)};
    TRY(parse_table_name(&t, asked->table, &out->name));
    TRY(translate_plan(&t, str_of_bytes(asked->input), &out->query));
    add_options(&t, &out->options, asked->options, asked->n_options);
    add_options(&t, &out->properties, asked->properties, asked->n_properties);
    TRY(translate_partitions(&t, asked, &out->partition_columns));
    field_list columns = {0};
    out->or_replace = asked->mode == WRITE_TO__MODE__REPLACE || asked->mode == WRITE_TO__MODE__CREATE_OR_REPLACE;
    if (asked->mode == WRITE_TO__MODE__REPLACE)
        return host_describe(call, &(ast_query){QUERY_TABLE, .name = out->name}, &columns);
    if (asked->mode == WRITE_TO__MODE__CREATE || out->or_replace) return OK;
    if (asked->mode == WRITE_TO__MODE__APPEND) return become_insert(&t, false, out);
    if (asked->mode == WRITE_TO__MODE__OVERWRITE && is_always_true(asked->condition))
        return become_insert(&t, true, out);
    return fail_unsupported(t.cx, NOWHERE, "overwriting part of a table; use DELETE or MERGE");
}

status run_write_to(request *r, const WriteTo *asked) {
    return request_prepare(r, build_write_to, &(write_job){r, asked}, NULL);
}

static status translate_assignments(translator *t, const MergeAction *written, assignment_list *out) {
    for (size_t i = 0; i < written->n_assignments; i++) {
        ast_expr *column;
        ast_assignment next = {0};
        TRY(translate_expression(t, written->assignments[i]->column, &column));
        TRY(translate_expression(t, written->assignments[i]->value, &next.value));
        if (column->kind != AST_NAME) return fail(t->cx, ERR_INVALID_ARGUMENT, NOWHERE, "A merge assigns to columns.");
        next.at = column->at;
        next.column = column->parts;
        TRY(PUSH(t->scope, out, next));
    }
    return OK;
}

static status translate_clauses(translator *t, Expression *const *written, size_t count, merge_case when,
                                ast_table_change *out) {
    for (size_t i = 0; i < count; i++) {
        MergeAction__Kind kind = written[i]->kind_case == EXPRESSION__KIND_MERGE_ACTION ? written[i]->merge_action->kind
                                                                                        : MERGE_ACTION__KIND__UNKNOWN;
        bool inserts = kind == MERGE_ACTION__KIND__INSERT || kind == MERGE_ACTION__KIND__INSERT_ALL;
        if (kind < MERGE_ACTION__KIND__DELETE || kind > MERGE_ACTION__KIND__UPDATE_ALL ||
            inserts != (when == WHEN_NOT_MATCHED))
            return fail(t->cx, ERR_CONNECT_INVALID_PLAN__INVALID_ENUM, NOWHERE,
                        "A merge cannot take this action in this case.");
        const MergeAction *action = written[i]->merge_action;
        if (action->n_assignments == 0 && (kind == MERGE_ACTION__KIND__INSERT || kind == MERGE_ACTION__KIND__UPDATE))
            return fail(t->cx, ERR_INVALID_ARGUMENT, NOWHERE, "An insert or an update needs assignments.");
        ast_merge_clause next = {.when = when, .action = inserts ? ROW_INSERT : ROW_UPDATE};
        if (kind == MERGE_ACTION__KIND__DELETE) next.action = ROW_DELETE;
        if (action->condition) TRY(translate_expression(t, action->condition, &next.condition));
        TRY(translate_assignments(t, action, &next.assignments));
        TRY(PUSH(t->scope, &out->clauses, next));
    }
    return OK;
}

static status build_merge(host_call *call, void *argument, ast_statement *out) {
    const write_job *job = argument;
    const Merge *asked = job->asked;
    translator t = translator_of(job->r, call);
    ast_table_change *change;
    if (asked->evolves_schema) return fail_unsupported(t.cx, NOWHERE, "schema evolution");
    TRY(NEW(t.scope, change, 1));
    *out = (ast_statement){STATEMENT_TABLE_CHANGE, .change = change};
    TRY(parse_table_name(&t, asked->table, &out->name));
    TRY(translate_plan(&t, str_of_bytes(asked->source), &change->source));
    TRY(translate_expression(&t, asked->condition, &change->on));
    TRY(translate_clauses(&t, asked->matched, asked->n_matched, WHEN_MATCHED, change));
    TRY(translate_clauses(&t, asked->only_in_source, asked->n_only_in_source, WHEN_NOT_MATCHED, change));
    TRY(translate_clauses(&t, asked->only_in_target, asked->n_only_in_target, WHEN_NOT_MATCHED_BY_SOURCE, change));
    return change->clauses.count
               ? OK
               : fail(t.cx, ERR_NO_MERGE_ACTION_SPECIFIED, NOWHERE, "A merge needs at least one action.");
}

status run_merge(request *r, const Merge *asked) {
    return request_prepare(r, build_merge, &(write_job){r, asked}, NULL);
}
