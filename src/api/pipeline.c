/* pipeline.c: defining a pipeline, and running it. */
#include "api/pipeline.h"

#include "api/api.h"
#include "format/text/blocks.h"
#include "pipeline/run.h"
#include "sql/parse.h"
#include "sql/table_statement.h"

#include <stdlib.h>

struct hitherto_pipeline {
    hitherto_connection *connection;
    arena scope;
    graph definitions;
    settings options;
};

status copy_word_list(arena *scope, const char *const *words, str_list *out) {
    for (; words && *words; words++) {
        str copy;
        TRY(str_copy(scope, str_of(*words), &copy));
        TRY(PUSH(scope, out, copy));
    }
    return OK;
}

status copy_word_pairs(arena *scope, const char *const *words, option_list *out) {
    str_list all = {0};
    TRY(copy_word_list(scope, words, &all));
    for (size_t i = 0; i + 1 < all.count; i += 2)
        TRY(PUSH(scope, out, (option){all.items[i], all.items[i + 1]}));
    return OK;
}

/* As SET, but the connection's own settings stay as they are. */
static status change_settings(ctx *cx, hitherto_connection *connection, option_list changes, span at,
                              settings *options) {
    settings own = connection->options;
    status outcome = OK;
    connection->options = *options;
    for (size_t i = 0; i < changes.count && outcome == OK; i++)
        outcome = setting_change(cx, connection, changes.items[i].name, changes.items[i].value, at);
    *options = connection->options;
    connection->options = own;
    return outcome;
}

static status choose_schema(hitherto_connection *connection, str name, settings *options) {
    TRY(str_copy(&connection->scope, name, &name)); /* a view that is published keeps it */
    options->schema = name.data;
    return OK;
}

typedef struct creation {
    hitherto_pipeline *made;
    const char *schema;
    const char *const *settings;
} creation;

static status configure(ctx *cx, arena *scope, void *argument) {
    const creation *request = argument;
    hitherto_pipeline *self = request->made;
    option_list changes = {0};
    self->options = *cx->settings;
    TRY(copy_word_pairs(scope, request->settings, &changes));
    if (request->schema) TRY(choose_schema(self->connection, str_of(request->schema), &self->options));
    return change_settings(cx, self->connection, changes, NOWHERE, &self->options);
}

hitherto_error *hitherto_pipeline_create(hitherto_connection *connection, const char *schema,
                                         const char *const *settings, hitherto_pipeline **out) {
    hitherto_pipeline *self = *out = calloc(1, sizeof *self);
    if (!self) return error_export(ERR_OUT_OF_MEMORY, NULL, NULL);
    connection->references++;
    *self = (hitherto_pipeline){connection, {connection->shared.budget}, {&self->scope}};
    hitherto_error *failure = api_call(connection, NULL, configure, &(creation){self, schema, settings});
    if (!failure) return NULL;
    hitherto_pipeline_free(self);
    *out = NULL;
    return failure;
}

void hitherto_pipeline_free(hitherto_pipeline *pipeline) {
    if (!pipeline) return;
    arena_free(&pipeline->scope);
    connection_release(pipeline->connection);
    free(pipeline);
}

typedef struct script {
    hitherto_pipeline *pipeline;
    str sql;
    definition_context context; /* SET and USE hold for the rest of their file */
} script;

static status add_statement(ctx *cx, void *state, const ast_statement *written) {
    script *self = state;
    hitherto_connection *connection = self->pipeline->connection;
    if (written->kind == STATEMENT_EMPTY) return OK;
    if (written->kind == STATEMENT_SET && written->options.count && written->options.items[0].value.data)
        return change_settings(cx, connection, written->options, written->at, &self->context.options);
    if (written->kind == STATEMENT_TABLE_CHANGE && written->change->kind == CHANGE_USE_SCHEMA)
        return choose_schema(connection, written->name.items[written->name.count - 1], &self->context.options);
    return graph_define(cx, &self->pipeline->definitions, written, &self->context);
}

static status add_script(ctx *cx, arena *scope, void *argument) {
    script *self = argument;
    arena *home = &self->pipeline->scope;
    (void)scope;
    TRY(str_copy(home, self->context.origin, &self->context.origin));
    TRY(str_copy(home, str_slice(self->sql, byte_order_mark_size(self->sql), self->sql.size), &self->sql));
    status outcome = sql_parse_script(cx, home, self->sql, add_statement, self);
    return outcome == OK ? OK : fail_within(cx, outcome, "file", self->context.origin, (str){0});
}

hitherto_error *hitherto_pipeline_add_sql(hitherto_pipeline *pipeline, const char *origin, const char *sql,
                                          size_t size) {
    script request = {pipeline, {sql, size}, {pipeline->options, .origin = str_of(origin ? origin : "")}};
    return api_call(pipeline->connection, &pipeline->options, add_script, &request);
}

typedef struct tree_request {
    hitherto_pipeline *pipeline;
    statement_builder build;
    void *argument;
    option_list conf;
} tree_request;

static status add_tree(ctx *cx, arena *scope, void *argument) {
    const tree_request *request = argument;
    hitherto_pipeline *self = request->pipeline;
    binder b = {.cx = cx, .scope = &self->scope, .catalog = &self->connection->catalog};
    host_call call = {.cx = cx, .scope = b.scope, .connection = self->connection, .binder = &b};
    ast_statement written = {0};
    (void)scope;
    TRY(request->build(&call, request->argument, &written));
    TRY(bind_parameter_values(&b, call.parameters));
    definition_context context = {self->options, b.parameters};
    TRY(change_settings(cx, self->connection, request->conf, NOWHERE, &context.options));
    return graph_define(cx, &self->definitions, &written, &context);
}

hitherto_error *host_pipeline_define(hitherto_pipeline *pipeline, statement_builder build, void *argument,
                                     option_list conf) {
    return api_call(pipeline->connection, &pipeline->options, add_tree,
                    &(tree_request){pipeline, build, argument, conf});
}

hitherto_error *hitherto_pipeline_define(hitherto_pipeline *pipeline, const hitherto_definition *definition) {
    arena scope = {pipeline->scope.budget};
    option_list conf = {0};
    status outcome = copy_word_pairs(&scope, definition->settings, &conf);
    hitherto_error *failure = outcome == OK ? host_pipeline_define(pipeline, build_definition, (void *)definition, conf)
                                            : error_export(outcome, NULL, scope.budget);
    arena_free(&scope);
    return failure;
}

typedef struct run_request {
    hitherto_pipeline *pipeline;
    const hitherto_run_options *given;
} run_request;

static status run_pipeline(ctx *cx, arena *scope, void *argument) {
    const run_request *request = argument;
    const hitherto_run_options *given = request->given;
    run_options options = {.storage = str_of(given->storage ? given->storage : ""),
                           .full_refresh_all = given->full_refresh_all,
                           .dry = given->dry,
                           .continuous = given->continuous,
                           .report = given->report,
                           .listener = given->context};
    TRY(copy_word_list(scope, given->refresh, &options.refresh));
    TRY(copy_word_list(scope, given->full_refresh, &options.full_refresh));
    return graph_run(cx, scope, &request->pipeline->connection->catalog, &request->pipeline->definitions, &options);
}

hitherto_error *hitherto_pipeline_run(hitherto_pipeline *pipeline, const hitherto_run_options *options) {
    return api_call(pipeline->connection, &pipeline->options, run_pipeline, &(run_request){pipeline, options});
}
