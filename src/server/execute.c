/* execute.c: ExecutePlan: queries, whose rows stream back as Arrow, and commands. */
#include "server/translate/translate.h"

enum { CHUNK_BYTES = 32 << 20 };

static void close_reader(void *reader) {
    piece_reader_close(reader);
}

static status open_reader(request *r, hitherto_result *result, piece_reader **out) {
    r->failure.phase = WHILE_RUNNING;
    operation_note(r, OPERATION_READY, (str){0});
    TRY(session_take_turn(r));
    status outcome = request_check(r, piece_reader_open(result, out));
    session_end_turn(r);
    TRY(arena_defer(r->scope, close_reader, *out));
    return outcome;
}

static status read_piece(request *r, piece_reader *reader, const ipc_piece **out) {
    TRY(session_take_turn(r));
    hitherto_error *error = piece_reader_next(reader, out);
    session_end_turn(r);
    return request_check(r, error);
}

/* The schema goes with the first rows, since a client makes a call of its own for each response. */
static status send_piece(request *r, const ipc_piece *rows, DataType *schema) {
    size_t count = r->takes_chunks ? divide_up(rows->stream.size, CHUNK_BYTES) : 1;
    for (size_t i = 0; i < count; i++) {
        ArrowBatch part = ARROW_BATCH__INIT;
        part.row_count = (int64_t)rows->row_count;
        part.data = bytes_of(
            str_slice(rows->stream, i * CHUNK_BYTES, i + 1 < count ? (i + 1) * CHUNK_BYTES : rows->stream.size));
        part.has_chunk = part.has_chunk_count = count > 1;
        part.chunk = (int64_t)i;
        part.chunk_count = (int64_t)count;
        ExecuteReply reply = EXECUTE_REPLY__INIT;
        reply.schema = i == 0 ? schema : NULL;
        reply.batch = &part;
        TRY(operation_send(r, &reply));
    }
    r->server->rows_sent += rows->row_count;
    return OK;
}

static status send_rows(request *r, hitherto_result *result) {
    DataType *schema;
    piece_reader *reader;
    TRY(describe_result(r->scope, result, &schema));
    TRY(open_reader(r, result, &reader));
    for (const ipc_piece *rows;; schema = NULL) {
        TRY(read_piece(r, reader, &rows));
        if (!rows) return OK;
        TRY(send_piece(r, rows, schema));
    }
}

typedef struct named_text {
    request *r;
    const char *name;
    str value;
} named_text;

static status build_text(host_call *call, void *argument, ast_statement *out) {
    const named_text *cell = argument;
    translator t = translator_of(cell->r, call);
    out->kind = STATEMENT_QUERY;
    out->query = make_single_value(&t, make_text(&t, cell->value), cell->name);
    return check_built(&t);
}

static status run_show(request *r, const Show *asked, bool as_html) {
    hitherto_result *result;
    named_text drawn = {r, as_html ? "html_string" : "show_string"};
    show_style style = asked->vertical ? SHOW_VERTICAL : SHOW_GRID;
    TRY(prepare_relation(r, str_of_bytes(asked->input), &result));
    r->failure.phase = WHILE_RUNNING;
    TRY(session_take_turn(r));
    hitherto_error *error = host_show(result, as_html ? SHOW_HTML : style, (size_t)int64_max(0, asked->rows),
                                      (size_t)int64_max(0, asked->truncate), &drawn.value);
    session_end_turn(r);
    TRY(request_check(r, error));
    TRY(request_prepare(r, build_text, &drawn, &result));
    return send_rows(r, result);
}

static status run_query(request *r, str relation) {
    enum { SHOW_FIELD = 20, HTML_FIELD = 35 };
    str shown = message_field(relation, SHOW_FIELD), html = message_field(relation, HTML_FIELD);
    if (shown.data || html.data) {
        const Show *asked;
        TRY(message_decode(r->cx, r->scope, &show__descriptor, shown.data ? shown : html, &asked));
        return run_show(r, asked, !shown.data);
    }
    hitherto_result *result;
    TRY(prepare_relation(r, relation, &result));
    return send_rows(r, result);
}

/* A command's rows, as a relation that the client will send back whenever it wants them. */
static status encode_as_relation(request *r, hitherto_result *result, str *out) {
    LocalRows rows = LOCAL_ROWS__INIT;
    text whole = {.scope = r->scope};
    piece_reader *reader;
    str stream, end = {0};
    TRY(open_reader(r, result, &reader));
    for (const ipc_piece *next;;) {
        TRY(read_piece(r, reader, &next));
        if (!next) break;
        text_append(&whole, str_slice(next->stream, end.data ? next->batch_start : 0, next->batch_end));
        TRY(str_copy(r->scope, str_slice(next->stream, next->batch_end, next->stream.size), &end));
    }
    text_append(&whole, end);
    TRY(text_finish(&whole, &stream));
    rows.has_data = true;
    rows.data = bytes_of(stream);
    Relation local = RELATION__INIT;
    local.kind_case = RELATION__KIND_LOCAL_ROWS;
    local.local_rows = &rows;
    return message_encode(r->scope, &local.base, out);
}

typedef struct sql_job {
    plan_source source;
    bool is_query;
} sql_job;

static status build_sql(host_call *call, void *argument, ast_statement *out) {
    sql_job *job = argument;
    translator t = translator_of(job->source.r, call);
    TRY(translate_statement(&t, job->source.relation, out));
    job->is_query = out->kind == STATEMENT_QUERY;
    return OK;
}

/* Python's command holds a relation. That of the JVM's client has the fields of a Sql message itself. */
static status run_sql(request *r, str command) {
    enum { RELATION_FIELD = 6 };
    str relation = message_field(command, RELATION_FIELD);
    SqlRelation wrapped = SQL_RELATION__INIT;
    wrapped.sql = bytes_of(command);
    if (!relation.data) TRY(message_encode(r->scope, &wrapped.base, &relation));
    sql_job job = {{r, relation}};
    hitherto_result *result;
    TRY(request_prepare(r, build_sql, &job, &result));
    if (!job.is_query) TRY(encode_as_relation(r, result, &relation));
    Nested answer = NESTED__INIT;
    answer.message = bytes_of(relation);
    ExecuteReply reply = EXECUTE_REPLY__INIT;
    reply.sql = &answer;
    return operation_send(r, &reply);
}

typedef struct view_job {
    request *r;
    const CreateView *asked;
} view_job;

static status define_view(host_call *call, void *argument, ast_statement *unused) {
    (void)unused;
    const view_job *job = argument;
    translator t = translator_of(job->r, call);
    str_list name = {0};
    if (job->asked->is_global) return fail_unsupported(call->cx, NOWHERE, "global temporary views");
    if (parse_table_name(&t, job->asked->name, &name) != OK || name.count != 1) {
        job->r->failure.phase = WHILE_PLANNING;
        return fail(call->cx, ERR_TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS, NOWHERE,
                    "A temporary view needs a name of one part.");
    }
    plan_source source = {job->r, str_of_bytes(job->asked->input)};
    return host_define_view(call, name.items[0], job->asked->replaces, build_query, &source);
}

typedef struct checkpoint_job {
    plan_source source;
    str id;
} checkpoint_job;

static status store_checkpoint(host_call *call, void *argument, ast_statement *unused) {
    (void)unused;
    checkpoint_job *job = argument;
    ast_statement query = {0};
    TRY(build_query(call, &job->source, &query));
    return checkpoint_create(call, job->source.r->session, &query, &job->id);
}

static status run_checkpoint(request *r, const Checkpoint *asked) {
    checkpoint_job job = {{r, str_of_bytes(asked->input)}};
    TRY(request_prepare(r, store_checkpoint, &job, NULL));
    Name id = NAME__INIT;
    id.name = (char *)job.id.data;
    Checkpointed made = CHECKPOINTED__INIT;
    made.id = &id;
    ExecuteReply reply = EXECUTE_REPLY__INIT;
    reply.checkpointed = &made;
    return operation_send(r, &reply);
}

static status forget_checkpoint(request *r, const Checkpointed *asked) {
    TRY(session_take_turn(r));
    artifact_forget(r->session, str_or_empty(asked->id->name));
    session_end_turn(r);
    return OK;
}

static const field_name OTHER_COMMANDS[] = {
    {1, "Python, Scala and Java UDFs"},
    {8, "resources and resource profiles"},
    {10, "Python UDTFs"},
    {11, "streaming query listeners"},
    {12, "Python data sources"},
    {13, "resources and resource profiles"},
    {17, "Spark ML"},
    {18, "external commands"},
    {0},
};

static status run_command(request *r, const Command *asked) {
    const ProtobufCFieldDescriptor *kind =
        protobuf_c_message_descriptor_get_field(&command__descriptor, asked->kind_case);
    if (kind) operation_note(r, OPERATION_STARTED, str_of(kind->name));
    switch (asked->kind_case) {
    case COMMAND__KIND_SQL: return run_sql(r, str_of_bytes(asked->sql));
    case COMMAND__KIND_CREATE_VIEW: return request_prepare(r, define_view, &(view_job){r, asked->create_view}, NULL);
    case COMMAND__KIND_WRITE: return run_write(r, asked->write);
    case COMMAND__KIND_WRITE_TO: return run_write_to(r, asked->write_to);
    case COMMAND__KIND_MERGE: return run_merge(r, asked->merge);
    case COMMAND__KIND_START_STREAM: return run_start_stream(r, asked->start_stream);
    case COMMAND__KIND_STREAM: return run_stream_command(r, asked->stream);
    case COMMAND__KIND_STREAMS: return run_streams_command(r, asked->streams);
    case COMMAND__KIND_PIPELINE: return run_pipeline_command(r, asked->pipeline);
    case COMMAND__KIND_CHECKPOINT: return run_checkpoint(r, asked->checkpoint);
    case COMMAND__KIND_FORGET: return forget_checkpoint(r, asked->forget);
    default: return fail_unknown_choice(r->cx, &asked->base, OTHER_COMMANDS, "this command");
    }
}

static status run_plan(request *r, const Plan *asked) {
    if (asked->command) return run_command(r, asked->command);
    if (!asked->has_relation) return fail_unsupported(r->cx, NOWHERE, "compressed plans");
    operation_note(r, OPERATION_STARTED, STR("query"));
    return run_query(r, str_of_bytes(asked->relation));
}

status handle_execute(request *r) {
    const ExecuteRequest *asked;
    TRY(request_decode(r, &execute_request__descriptor, &asked));
    TRY(session_find(r, true));
    TRY(operation_start(r, asked));
    operation_finish(r, run_plan(r, asked->plan));
    return OK;
}
