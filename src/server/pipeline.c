/* pipeline.c: what `spark-pipelines run` sends: a graph, its datasets and flows, and then a run that reports as it
 * goes. Threads: a session's graphs belong to whoever has its turn. */
#include "api/pipeline.h"

#include "base/system.h"
#include "server/translate/translate.h"

#include <stdlib.h>

typedef struct graph {
    hitherto_pipeline *pipeline;
    char id[ID_BYTES];
    struct graph *next;
} graph;

static void drop_graph(graph **place) {
    graph *dropped = *place;
    *place = dropped->next;
    hitherto_pipeline_free(dropped->pipeline);
    free(dropped);
}

void graphs_clear(session *owner) {
    while (owner->graphs)
        drop_graph(&owner->graphs);
}

static status find_graph(request *r, const char *id, graph ***out) {
    *out = &r->session->graphs;
    while (**out && !str_is(str_or_empty(id), (**out)->id))
        *out = &(**out)->next;
    return **out ? OK : fail(r->cx, ERR_DATAFLOW_GRAPH_NOT_FOUND, NOWHERE, "The session has no such pipeline.");
}

/* As hitherto.h has its lists: with NULL after the last. */
static status list_words(request *r, char *const *words, size_t count, const char *const **out) {
    const char **listed;
    TRY(NEW(r->scope, listed, count + 1));
    for (size_t i = 0; i < count; i++)
        listed[i] = words[i];
    *out = listed;
    return OK;
}

static status create_graph(request *r, const NewGraph *asked, ExecuteReply *reply) {
    const char **pairs;
    PipelineReply *answer;
    Name *name;
    str id;
    if (asked->catalog && !str_is(str_of(asked->catalog), "spark_catalog"))
        return fail(r->cx, ERR_CATALOG_NOT_FOUND, NOWHERE, "The only catalog is `spark_catalog`.");
    TRY(NEW(r->scope, pairs, 2 * asked->n_settings + 1));
    for (size_t i = 0; i < asked->n_settings; i++) {
        pairs[2 * i] = str_or_empty(asked->settings[i]->key).data;
        pairs[2 * i + 1] = str_or_empty(asked->settings[i]->value).data;
    }
    TRY(random_uuid(r->cx, r->scope, &id));
    TRY(NEW(r->scope, name, 1));
    TRY(NEW(r->scope, answer, 1));
    name__init(name);
    pipeline_reply__init(answer);
    name->name = (char *)id.data;
    answer->graph = name;
    reply->pipeline = answer;
    graph *made = calloc(1, sizeof *made);
    TRY(allocated(made));
    copy_note(made->id, sizeof made->id, id);
    status outcome =
        request_check(r, hitherto_pipeline_create(r->session->connection, asked->schema, pairs, &made->pipeline));
    made->next = r->session->graphs;
    if (outcome == OK)
        r->session->graphs = made;
    else
        free(made);
    return outcome;
}

/* A definition is decoded into the pipeline's arena, as its tree borrows from the message. */
typedef struct definition_source {
    request *r;
    str message;
} definition_source;

static status start_definition(translator *t, const char *name, ast_statement *out, ast_pipeline **definition) {
    TRY(NEW(t->scope, *definition, 1));
    *out = (ast_statement){STATEMENT_PIPELINE, .pipeline = *definition};
    return parse_table_name(t, name, &out->name);
}

static status describe_table(translator *t, const OutputTable *asked, ast_statement *out, ast_pipeline *definition) {
    out->format = str_or_empty(asked->format);
    add_options(t, &out->properties, asked->properties, asked->n_properties);
    add_words(t, &out->partition_columns, asked->partition_columns, asked->n_partition_columns);
    add_words(t, &definition->cluster_columns, asked->cluster_columns, asked->n_cluster_columns);
    if (asked->schema_text) return read_declared_columns(t->cx, t->scope, str_of(asked->schema_text), out);
    if (!asked->schema) return OK;
    type row;
    TRY(translate_type(t, asked->schema, &row));
    if (row.id != TYPE_STRUCT)
        return fail(t->cx, ERR_INVALID_SCHEMA_TYPE_NON_STRUCT, NOWHERE, "A schema lists columns.");
    out->columns = (field_list){(field *)row.fields, row.field_count};
    return OK;
}

static status build_output(host_call *call, void *argument, ast_statement *out) {
    static const definition_kind kinds[] = {[OUTPUT__KIND__MATERIALIZED_VIEW] = DEFINE_MATERIALIZED_VIEW,
                                            [OUTPUT__KIND__TABLE] = DEFINE_STREAMING_TABLE,
                                            [OUTPUT__KIND__TEMPORARY_VIEW] = DEFINE_TEMPORARY_VIEW,
                                            [OUTPUT__KIND__SINK] = DEFINE_SINK};
    const definition_source *source = argument;
    translator t = translator_of(source->r, call);
    const Output *asked;
    ast_pipeline *definition;
    TRY(message_decode(t.cx, t.scope, &output__descriptor, source->message, &asked));
    if (asked->kind < OUTPUT__KIND__MATERIALIZED_VIEW || asked->kind > OUTPUT__KIND__SINK)
        return fail(t.cx, ERR_CONNECT_INVALID_PLAN__INVALID_ENUM, NOWHERE, "There is no such kind of dataset.");
    TRY(start_definition(&t, asked->name, out, &definition));
    definition->kind = kinds[asked->kind];
    if (asked->comment) out->comment = str_of(asked->comment);
    if (asked->table) TRY(describe_table(&t, asked->table, out, definition));
    if (asked->sink) {
        out->format = str_or_empty(asked->sink->format);
        add_options(&t, &out->options, asked->sink->options, asked->sink->n_options);
    }
    return check_built(&t);
}

static status translate_changes(translator *t, const Changes *asked, ast_query **source, ast_cdc *out) {
    if (asked->truncates_when || asked->n_ignore_nulls || asked->n_ignore_nulls_except)
        return fail_unsupported(t->cx, NOWHERE, "truncating, or ignoring NULL updates, in AUTO CDC");
    str_list name = {0};
    out->keeps_history = asked->scd_type == 2;
    TRY(parse_table_name(t, asked->source, &name));
    TRY(stream_of_table(t->scope, name, source));
    TRY(translate_expressions(t, asked->keys, asked->n_keys, &out->keys));
    TRY(translate_expression(t, asked->sequence, &out->sequence));
    if (asked->deletes_when) TRY(translate_expression(t, asked->deletes_when, &out->deletes_when));
    TRY(translate_expressions(t, asked->columns, asked->n_columns, &out->columns.only));
    TRY(translate_expressions(t, asked->except_columns, asked->n_except_columns, &out->columns.except));
    TRY(translate_expressions(t, asked->tracked, asked->n_tracked, &out->tracked.only));
    return translate_expressions(t, asked->except_tracked, asked->n_except_tracked, &out->tracked.except);
}

static status build_flow(host_call *call, void *argument, ast_statement *out) {
    const definition_source *source = argument;
    translator t = translator_of(source->r, call);
    const Flow *asked;
    ast_pipeline *definition;
    TRY(message_decode(t.cx, t.scope, &flow__descriptor, source->message, &asked));
    if (asked->once || (!asked->rows && !asked->changes)) return fail_unsupported(t.cx, NOWHERE, "this kind of flow");
    TRY(start_definition(&t, asked->target, out, &definition));
    definition->kind = DEFINE_FLOW;
    TRY(parse_table_name(&t, asked->name, &definition->flow_name));
    if (asked->rows) return translate_plan(&t, str_of_bytes(asked->rows->message), &out->query);
    ast_cdc *cdc;
    TRY(NEW(t.scope, cdc, 1));
    definition->cdc = cdc;
    TRY(translate_changes(&t, asked->changes, &out->query, cdc));
    return check_built(&t);
}

static status define_flow(request *r, hitherto_pipeline *pipeline, str message) {
    const Flow *asked;
    option_list settings = {0};
    TRY(message_decode(r->cx, r->scope, &flow__descriptor, message, &asked));
    for (size_t i = 0; i < asked->n_settings; i++)
        TRY(PUSH(r->scope, &settings,
                 (option){str_or_empty(asked->settings[i]->key), str_or_empty(asked->settings[i]->value)}));
    return request_check(r, host_pipeline_define(pipeline, build_flow, &(definition_source){r, message}, settings));
}

static status send_event(request *r, str sentence) {
    int64_t now = microseconds_now();
    Event__Time time = EVENT__TIME__INIT;
    time.seconds = now / 1000000;
    time.nanoseconds = (int32_t)(now % 1000000 * 1000);
    char message[MOST_NOTE_BYTES];
    copy_note(message, sizeof message, sentence);
    Event event = EVENT__INIT;
    event.time = &time;
    event.message = message;
    EventReply wrapper = EVENT_REPLY__INIT;
    wrapper.event = &event;
    ExecuteReply reply = EXECUTE_REPLY__INIT;
    reply.event = &wrapper;
    return operation_send(r, &reply);
}

static bool report_event(void *context, const char *sentence, size_t size) {
    return send_event(context, (str){sentence, size}) == OK;
}

static status run_graph(request *r, hitherto_pipeline *pipeline, str message) {
    const PipelineRun *asked;
    TRY(message_decode(r->cx, r->scope, &pipeline_run__descriptor, message, &asked));
    hitherto_run_options options = {.storage = asked->storage,
                                    .full_refresh_all = asked->refreshes_all,
                                    .dry = asked->dry,
                                    .report = report_event,
                                    .context = r};
    TRY(list_words(r, asked->refresh, asked->n_refresh, &options.refresh));
    TRY(list_words(r, asked->full_refresh, asked->n_full_refresh, &options.full_refresh));
    return request_check(r, hitherto_pipeline_run(pipeline, &options));
}

static status add_sql(request *r, hitherto_pipeline *pipeline, str message) {
    const PipelineSql *asked;
    TRY(message_decode(r->cx, r->scope, &pipeline_sql__descriptor, message, &asked));
    str sql = str_of_bytes(asked->text);
    return request_check(r, hitherto_pipeline_add_sql(pipeline, str_or_empty(asked->origin).data, sql.data, sql.size));
}

static status run_in_turn(request *r, const PipelineCommand *asked, ExecuteReply *reply) {
    if (asked->kind_case == PIPELINE_COMMAND__KIND_CREATE) return create_graph(r, asked->create, reply);
    if (asked->kind_case == PIPELINE_COMMAND__KIND__NOT_SET)
        return fail_unsupported(r->cx, NOWHERE, "this command of pipelines");
    str message = str_of_bytes(asked->run);
    const Name *graph_id;
    graph **place;
    TRY(message_decode(r->cx, r->scope, &name__descriptor, message, &graph_id));
    TRY(find_graph(r, graph_id->name, &place));
    hitherto_pipeline *pipeline = (*place)->pipeline;
    switch (asked->kind_case) {
    case PIPELINE_COMMAND__KIND_OUTPUT:
        return request_check(
            r, host_pipeline_define(pipeline, build_output, &(definition_source){r, message}, (option_list){0}));
    case PIPELINE_COMMAND__KIND_FLOW: return define_flow(r, pipeline, message);
    case PIPELINE_COMMAND__KIND_SQL: return add_sql(r, pipeline, message);
    case PIPELINE_COMMAND__KIND_RUN: return run_graph(r, pipeline, message);
    default: drop_graph(place); return OK;
    }
}

status run_pipeline_command(request *r, const PipelineCommand *asked) {
    ExecuteReply reply = EXECUTE_REPLY__INIT;
    TRY(session_take_turn(r));
    status outcome = run_in_turn(r, asked, &reply);
    session_end_turn(r);
    return outcome == OK && reply.pipeline ? operation_send(r, &reply) : outcome;
}
