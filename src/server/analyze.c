/* analyze.c: AnalyzePlan: what can be told of a plan without running it. */
#include "server/translate/translate.h"

typedef struct analysis {
    request *r;
    const AnalyzeRequest *asked;
    AnalyzeReply reply;
    AnalyzeReply__Type type;
    Name words;
    Flag flag;
    Empty nothing;
    Nested level;
} analysis;

static status describe_subject(analysis *job, hitherto_result **out) {
    const Plan *subject = job->asked->schema->plan;
    if (!subject->has_relation)
        return fail_unsupported(job->r->cx, NOWHERE, "analysing a command or a compressed plan");
    return prepare_relation(job->r, str_of_bytes(subject->relation), out);
}

static status find_schema(analysis *job) {
    hitherto_result *result;
    TRY(describe_subject(job, &result));
    job->reply.schema = &job->type;
    return describe_result(job->r->scope, result, &job->type.type);
}

static status find_if_streaming(analysis *job) {
    hitherto_result *result;
    TRY(describe_subject(job, &result));
    job->flag.value = hitherto_is_stream(result);
    job->reply.is_streaming = &job->flag;
    return OK;
}

static status answer_with(analysis *job, text *written, Name **place) {
    str whole;
    TRY(text_finish(written, &whole));
    job->words.name = (char *)whole.data;
    *place = &job->words;
    return OK;
}

static status draw_schema(analysis *job) {
    hitherto_result *result;
    TRY(describe_subject(job, &result));
    text tree = {.scope = job->r->scope};
    write_schema_tree(&tree, result, job->asked->tree->level);
    return answer_with(job, &tree, &job->reply.tree);
}

static status explain(host_call *call, void *argument, ast_statement *unused) {
    (void)unused;
    analysis *job = argument;
    ast_statement statement = {0};
    field_list fields = {0};
    datum_list lines = {0};
    TRY(build_query(call, &(plan_source){job->r, str_of_bytes(job->asked->explain->plan->relation)}, &statement));
    statement.kind = STATEMENT_EXPLAIN;
    TRY(host_fetch(call, &statement, &fields, &lines));
    text written = {.scope = call->scope};
    text_append(&written, lines.items[0].bytes);
    return answer_with(job, &written, &job->reply.explanation);
}

static status parse_type(host_call *call, void *argument, ast_statement *unused) {
    (void)unused;
    analysis *job = argument;
    translator t = translator_of(job->r, call);
    type parsed;
    TRY(parse_schema(&t, str_or_empty(job->asked->parse_type->name), &parsed));
    if (job->asked->kind_case == ANALYZE_REQUEST__KIND_PARSE_TYPE) {
        job->reply.parsed = &job->type;
        return describe_type(call->scope, parsed, &job->type.type);
    }
    text spelling = {.scope = call->scope};
    write_columns(&spelling, parsed);
    return answer_with(job, &spelling, &job->reply.spelling);
}

static const field_name OTHER_ANALYSES[] = {{9, "inputFiles"}, {12, "sameSemantics"}, {13, "semanticHash"}, {0}};

/* Nothing is cached, so persisting is a hint that changes nothing, and the storage level is always none. */
static status analyze(analysis *job) {
    AnalyzeReply *reply = &job->reply;
    switch (job->asked->kind_case) {
    case ANALYZE_REQUEST__KIND_SCHEMA: return find_schema(job);
    case ANALYZE_REQUEST__KIND_TREE: return draw_schema(job);
    case ANALYZE_REQUEST__KIND_IS_STREAMING: return find_if_streaming(job);
    case ANALYZE_REQUEST__KIND_EXPLAIN: return request_prepare(job->r, explain, job, NULL);
    case ANALYZE_REQUEST__KIND_PARSE_TYPE:
    case ANALYZE_REQUEST__KIND_SPELL_TYPE: return request_prepare(job->r, parse_type, job, NULL);
    case ANALYZE_REQUEST__KIND_IS_LOCAL: reply->is_local = &job->flag; return OK;
    case ANALYZE_REQUEST__KIND_PERSIST: reply->persisted = &job->nothing; return OK;
    case ANALYZE_REQUEST__KIND_UNPERSIST: reply->unpersisted = &job->nothing; return OK;
    case ANALYZE_REQUEST__KIND_STORAGE_LEVEL: reply->storage_level = &job->level; return OK;
    case ANALYZE_REQUEST__KIND_VERSION:
        job->words.name = SPARK_VERSION;
        reply->version = &job->words;
        return OK;
    default: return fail_unknown_choice(job->r->cx, &job->asked->base, OTHER_ANALYSES, "this analysis");
    }
}

status handle_analyze(request *r) {
    analysis job = {r,          NULL,       ANALYZE_REPLY__INIT, ANALYZE_REPLY__TYPE__INIT,
                    NAME__INIT, FLAG__INIT, EMPTY__INIT,         NESTED__INIT};
    TRY(request_decode(r, &analyze_request__descriptor, &job.asked));
    TRY(session_find(r, true));
    TRY(analyze(&job));
    job.reply.session_id = r->session->record.id;
    job.reply.server_session_id = r->session->server_id;
    return request_reply(r, &job.reply.base);
}
