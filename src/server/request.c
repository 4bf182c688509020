/* request.c: from a gRPC call to its handler, and what handlers share. */
#include "base/system.h"
#include "server/server.h"
#include "value/utf8.h"

int64_t milliseconds_now(void) {
    return microseconds_now() / 1000;
}

void copy_note(char *out, size_t capacity, str note) {
    note.size = utf8_valid_prefix(str_slice(note, 0, size_min(note.size, capacity - 1)));
    if (note.size) memcpy(out, note.data, note.size);
    out[note.size] = '\0';
}

status request_decode(request *r, const ProtobufCMessageDescriptor *kind, void *out) {
    return message_decode(r->cx, r->scope, kind, r->body, out);
}

status request_reply(request *r, const ProtobufCMessage *reply) {
    packet *encoded;
    TRY(packet_encode(r->server->service.reserve, reply, &encoded));
    status outcome = call_send(r->call, encoded);
    packet_release(encoded);
    return outcome;
}

status request_check(request *r, hitherto_error *error) {
    if (!error) return OK;
    hitherto_error_free(r->failure.error);
    r->failure.error = error;
    return ERR_INTERNAL_ERROR;
}

failure request_take_failure(request *r, status outcome) {
    failure taken = r->failure;
    if (!taken.error) taken.error = error_export(outcome, &r->cx->error, r->scope->budget);
    r->failure.error = NULL;
    return taken;
}

static void free_result(void *result) {
    hitherto_result_free(result);
}

status request_prepare(request *r, statement_builder build, void *argument, hitherto_result **out) {
    hitherto_result *result;
    TRY(session_take_turn(r));
    hitherto_error *error = host_prepare(r->session->connection, build, argument, &result);
    session_end_turn(r);
    TRY(request_check(r, error));
    if (out) *out = result;
    return arena_defer(r->scope, free_result, result);
}

static status handle_release_session(request *r) {
    const ReleaseSessionRequest *asked;
    const Caller *who;
    TRY(request_decode(r, &release_session_request__descriptor, &asked));
    TRY(request_decode(r, &caller__descriptor, &who));
    char server_id[ID_BYTES];
    SessionReply reply = SESSION_REPLY__INIT;
    reply.session_id = who->session_id;
    if (session_find(r, false) == OK) {
        reply.server_session_id = memcpy(server_id, r->session->server_id, sizeof server_id);
        session_close(r->session, asked->allows_return);
        session_release(r->session); /* now, so that its streams have let go of their checkpoints by the reply */
        r->session = NULL;
    }
    return request_reply(r, &reply.base);
}

static const struct method {
    const char *name;
    status (*handle)(request *r);
} METHODS[] = {
    {"ExecutePlan", handle_execute},
    {"ReleaseExecute", handle_release},
    {"AnalyzePlan", handle_analyze},
    {"Config", handle_config},
    {"ReattachExecute", handle_reattach},
    {"Interrupt", handle_interrupt},
    {"AddArtifacts", handle_add_artifacts},
    {"ArtifactStatus", handle_find_artifacts},
    {"ReleaseSession", handle_release_session},
};

static status dispatch(request *r) {
    str service = STR("/spark.connect.SparkConnectService/");
    const char *path = call_method(r->call);
    if (strncmp(path, service.data, service.size) != 0) {
        call_finish(r->call, GRPC_UNIMPLEMENTED, STR("[INVALID_ARGUMENT] This server speaks only Spark Connect."),
                    (str){0});
        return OK;
    }
    for (size_t i = 0; i < COUNT_OF(METHODS); i++)
        if (strcmp(path + service.size, METHODS[i].name) == 0) return METHODS[i].handle(r);
    return fail_unsupported(r->cx, NOWHERE, path + service.size);
}

void handle_call(grpc_service *service, grpc_call *call) {
    server *self = (server *)service;
    packet *first = call_receive(call);
    arena scope = {.budget = call_budget(call)};
    ctx cx = {.runtime = &self->shared, .scratch.budget = scope.budget};
    request r = {.server = self, .call = call, .cx = &cx, .scope = &scope, .body = packet_message(first)};
    status outcome = dispatch(&r);
    if (outcome != OK) {
        failure cause = request_take_failure(&r, outcome);
        finish_with_failure(self, call, cause);
        hitherto_error_free(cause.error);
    } else if (!r.is_answered_later) {
        call_finish(call, GRPC_OK, (str){0}, (str){0});
    }
    hitherto_error_free(r.failure.error);
    arena_free(&cx.scratch);
    arena_free(&scope);
    packet_release(first);
    if (r.session) session_release(r.session);
}
