/* operation.c: one ExecutePlan, which may outlive its call.
 * Method: the request's thread runs it to the end. Its responses go to whichever call is attached, and are kept until
 *         the client releases them, so that a client whose connection broke can go on where it was.
 * Memory: the thread waits while a few megabytes are unsent. Of what has been sent, only the latest is kept. */
#include "base/system.h"
#include "server/server.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { UNSENT_BYTES = 8 << 20, KEPT_BYTES = 64 << 20, KEPT_RESPONSES = 4 };

const int64_t DURATION_BOUNDS[DURATION_BUCKETS] = {1, 10, 100, 1000, 10000, 100000, INT64_MAX};

static operation *find_operation(const session *owner, str id) {
    operation *next = owner->operations;
    while (next && !str_equal(str_of(next->record.id), id))
        next = next->next;
    return next;
}

static bool has_closed(const session *owner, str id) {
    const server *self = owner->server;
    for (size_t i = 0; i < size_min(self->past_operation_count, KEPT_RECORDS); i++) {
        const operation_record *past = &self->past_operations[i];
        if (str_equal(id, (str){past->id, ID_BYTES - 1}) && strcmp(past->session_id, owner->record.id) == 0)
            return true;
    }
    return false;
}

static void release_operation(operation *held) {
    if (--held->references) return;
    hitherto_error_free(held->failure.error);
    free(held);
}

static status join_tags(request *r, const ExecuteRequest *asked, str *out) {
    TRY(join_with_commas(r->cx, r->scope, asked->tags, asked->n_tags, out));
    if (out->size < MAX_TAG_BYTES) return OK;
    return fail(r->cx, ERR_LIMIT_EXCEEDED, NOWHERE, "An operation's tags must take fewer than %d bytes.",
                MAX_TAG_BYTES);
}

static status add_operation(request *r, operation *made) {
    session *owner = r->session;
    str id = str_of(made->record.id);
    size_t count = 0;
    for (const operation *next = owner->operations; next; next = next->next)
        count++;
    if (owner->record.finished)
        return fail(r->cx, ERR_INVALID_HANDLE__SESSION_CLOSED, NOWHERE, "The session was released.");
    if (find_operation(owner, id) || has_closed(owner, id))
        return fail(r->cx, ERR_INVALID_HANDLE__OPERATION_ALREADY_EXISTS, NOWHERE,
                    "The operation %s has been given before.", id.data);
    if (count == MAX_SESSION_OPERATIONS)
        return fail(r->cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A session cannot have more than %d open operations.",
                    MAX_SESSION_OPERATIONS);
    made->call = call_hold(r->call);
    made->next = owner->operations;
    owner->operations = r->operation = made;
    owner->record.operation_count++;
    r->is_answered_later = true;
    return OK;
}

status operation_start(request *r, const ExecuteRequest *asked) {
    str id = str_or_empty(asked->operation_id), tags;
    TRY(id.size ? check_id(r, id) : random_uuid(r->cx, r->scope, &id));
    TRY(join_tags(r, asked, &tags));
    operation *made = calloc(1, sizeof *made);
    TRY(allocated(made));
    made->references = 2; /* the session's and the request's */
    made->record.started = milliseconds_now();
    copy_note(made->record.id, ID_BYTES, id);
    copy_note(made->record.session_id, ID_BYTES, str_of(r->session->record.id));
    copy_note(made->record.user, MAX_USER_BYTES, str_of(r->session->record.user));
    copy_note(made->record.tags, MAX_TAG_BYTES, tags);
    for (size_t i = 0; i < asked->n_options; i++) {
        made->is_reattachable |= asked->options[i]->reattach && asked->options[i]->reattach->is_on;
        r->takes_chunks |= asked->options[i]->chunks && asked->options[i]->chunks->is_on;
    }
    lock_server(r->server);
    status outcome = add_operation(r, made);
    unlock_server(r->server);
    if (outcome != OK) free(made);
    return outcome;
}

void operation_note(const request *r, operation_state state, str statement) {
    if (!r->operation) return;
    operation_record *record = &r->operation->record;
    lock_server(r->server);
    if (record->state < state) record->state = state;
    if (statement.data) copy_note(record->statement, MOST_NOTE_BYTES, statement);
    unlock_server(r->server);
}

status operation_check(request *r) {
    return r->operation->is_canceled ? fail(r->cx, ERR_OPERATION_CANCELED, NOWHERE, "The operation was canceled.") : OK;
}

void operation_cancel(session *owner, operation *canceled) {
    canceled->is_canceled = true;
    if (owner->turn && owner->turn->operation == canceled) host_interrupt_call(owner->connection);
}

static void drop_response(operation *self) {
    packet_release(queue_pop(&self->kept));
    self->dropped_count++;
}

static void end_call(server *self, const operation *ended) {
    if (ended->failure.error)
        finish_with_failure(self, ended->call, ended->failure);
    else
        call_finish(ended->call, GRPC_OK, (str){0}, (str){0});
}

static void detach(server *self, operation *from, status code, const char *reason) {
    if (!from->call) return;
    if (!from->is_done) {
        error described = {.code = code};
        copy_note(described.message, sizeof described.message, str_of(reason));
        failure cause = {error_export(code, &described, self->service.reserve)};
        finish_with_failure(self, from->call, cause);
        hitherto_error_free(cause.error);
    }
    call_release(from->call);
    from->call = NULL;
}

static void count_outcome(server *self, operation_record *record, operation_state outcome) {
    record->state = outcome;
    record->finished = milliseconds_now();
    int64_t duration = int64_max(0, record->finished - record->started);
    size_t bucket = 0;
    while (duration > DURATION_BOUNDS[bucket])
        bucket++;
    self->outcomes[outcome]++;
    self->durations[bucket]++;
    self->total_duration += duration;
}

void operation_close(session *owner, operation *closing) {
    server *self = owner->server;
    operation **place = &owner->operations;
    while (*place != closing)
        place = &(*place)->next;
    *place = closing->next;
    operation_cancel(owner, closing);
    detach(self, closing, ERR_OPERATION_CANCELED, "The operation or its session was released.");
    queue_clear(&closing->kept);
    if (!closing->is_done) count_outcome(self, &closing->record, OPERATION_CANCELED);
    closing->record.state = OPERATION_CLOSED;
    closing->record.closed = milliseconds_now();
    self->past_operations[self->past_operation_count++ % KEPT_RECORDS] = closing->record;
    release_operation(closing);
}

void sweep_operations(session *owner) {
    int64_t now = steady_milliseconds();
    for (operation *next = owner->operations, *current; (current = next);) {
        next = current->next;
        /* An interrupt that came just as the engine began a step was lost. */
        if (current->is_canceled) operation_cancel(owner, current);
        if (call_wait_for_room(current->call, 0, 0) != CALL_IS_OVER) {
            if (!current->is_held_up && !current->is_done) owner->used_at = now;
            continue;
        }
        if (!current->unread_at) current->unread_at = now;
        if (!current->is_reattachable || now - current->unread_at >= owner->server->abandon_timeout)
            operation_close(owner, current);
    }
}

static status wait_for_reader(request *r) {
    operation *own = r->operation;
    for (int64_t wait = 0;; wait = CANCEL_CHECK_MILLISECONDS) {
        lock_server(r->server);
        own->is_held_up = wait > 0;
        grpc_call *call = own->call ? call_hold(own->call) : NULL;
        unlock_server(r->server);
        call_room state = call ? call_wait_for_room(call, UNSENT_BYTES, wait) : CALL_IS_OVER;
        call_release(call);
        TRY(operation_check(r));
        if (state == CALL_HAS_ROOM) return OK;
        if (state == CALL_IS_OVER) (void)usleep(CANCEL_CHECK_MILLISECONDS * 1000);
    }
}

static status keep_and_send(request *r, packet *response) {
    operation *own = r->operation;
    TRY(operation_check(r));
    TRY(queue_push(&own->kept, response));
    own->response_count++;
    own->is_held_up = false;
    r->session->used_at = steady_milliseconds();
    while (own->kept.first && (!own->is_reattachable || (own->kept.bytes > KEPT_BYTES &&
                                                         own->response_count - own->dropped_count > KEPT_RESPONSES)))
        drop_response(own);
    return call_send(own->call, response);
}

static status encode_reply(request *r, ExecuteReply *reply, packet **out) {
    char number[24];
    (void)snprintf(number, sizeof number, "%" PRIu64, r->operation->response_count + 1);
    ExecuteReply whole = *reply;
    whole.session_id = r->session->record.id;
    whole.server_session_id = r->session->server_id;
    whole.operation_id = r->operation->record.id;
    whole.response_id = number;
    return packet_encode(reply->complete ? r->server->service.reserve : r->server->service.budget, &whole.base, out);
}

status operation_send(request *r, ExecuteReply *reply) {
    packet *response;
    TRY(wait_for_reader(r));
    TRY(encode_reply(r, reply, &response));
    lock_server(r->server);
    status outcome = keep_and_send(r, response);
    unlock_server(r->server);
    packet_release(response);
    return outcome;
}

static status send_completion(request *r) {
    Empty nothing = EMPTY__INIT;
    ExecuteReply last = EXECUTE_REPLY__INIT;
    last.complete = &nothing;
    packet *response;
    TRY(encode_reply(r, &last, &response));
    status outcome = keep_and_send(r, response);
    packet_release(response);
    return outcome;
}

/* The last response goes under the same hold of the lock, since a client releases an operation as soon as it has that.
 */
void operation_finish(request *r, status outcome) {
    operation *own = r->operation;
    lock_server(r->server);
    if (!own->record.closed) {
        if (outcome == OK && own->is_reattachable) outcome = send_completion(r);
        operation_state state = own->is_canceled ? OPERATION_CANCELED : OPERATION_FAILED;
        if (outcome != OK) own->failure = request_take_failure(r, outcome);
        if (outcome != OK) copy_note(own->record.detail, MOST_NOTE_BYTES, str_of(own->failure.error->message));
        count_outcome(r->server, &own->record, outcome == OK ? OPERATION_FINISHED : state);
        own->is_done = true;
        end_call(r->server, own);
        if (!own->is_reattachable) operation_close(r->session, own);
    }
    release_operation(own);
    unlock_server(r->server);
    r->operation = NULL;
}

static uint64_t response_number(const char *id) {
    return id ? strtoull(id, NULL, 10) : 0;
}

static status reattach(request *r, const ReattachRequest *asked) {
    str id = str_or_empty(asked->operation_id);
    operation *found = find_operation(r->session, id);
    if (!found && has_closed(r->session, id))
        return fail(r->cx, ERR_INVALID_HANDLE__OPERATION_ABANDONED, NOWHERE,
                    "The operation was released, or was left unread too long.");
    if (!found)
        return fail(r->cx, ERR_INVALID_HANDLE__OPERATION_NOT_FOUND, NOWHERE, "The session has no such operation.");
    if (!found->is_reattachable)
        return fail(r->cx, ERR_INVALID_CURSOR__NOT_REATTACHABLE, NOWHERE,
                    "The operation was not started as reattachable.");
    uint64_t seen = response_number(asked->last_response_id);
    if (seen > found->response_count)
        return fail(r->cx, ERR_INVALID_CURSOR__POSITION_NOT_FOUND, NOWHERE,
                    "The operation has given no such response.");
    if (seen < found->dropped_count)
        return fail(r->cx, ERR_INVALID_CURSOR__POSITION_NOT_AVAILABLE, NOWHERE,
                    "The responses after that one are no longer kept.");
    while (found->dropped_count < seen)
        drop_response(found);
    for (const queued_packet *next = found->kept.first; next; next = next->next)
        TRY(call_send(r->call, next->held));
    detach(r->server, found, ERR_INVALID_CURSOR__DISCONNECTED, "Another call has attached to the operation.");
    found->call = call_hold(r->call);
    found->unread_at = 0;
    r->is_answered_later = true;
    if (found->is_done) end_call(r->server, found);
    return OK;
}

status handle_reattach(request *r) {
    const ReattachRequest *asked;
    TRY(request_decode(r, &reattach_request__descriptor, &asked));
    TRY(session_find(r, false));
    lock_server(r->server);
    status outcome = reattach(r, asked);
    unlock_server(r->server);
    return outcome;
}

static status reply_with_operations(request *r, char **ids, size_t count) {
    const Caller *who;
    TRY(request_decode(r, &caller__descriptor, &who));
    OperationsReply reply = OPERATIONS_REPLY__INIT;
    reply.session_id = who->session_id;
    reply.server_session_id = r->session ? r->session->server_id : NULL;
    reply.n_operation_ids = count;
    reply.operation_ids = ids;
    return request_reply(r, &reply.base);
}

/* Releases come late and out of order, so one for something that is gone is no fault. */
status handle_release(request *r) {
    ReleaseRequest *asked;
    TRY(request_decode(r, &release_request__descriptor, &asked));
    if (session_find(r, false) != OK) return reply_with_operations(r, NULL, 0);
    lock_server(r->server);
    operation *found = find_operation(r->session, str_or_empty(asked->operation_id));
    uint64_t last = asked->until ? response_number(asked->until->name) : 0;
    while (found && found->kept.first && found->dropped_count < last)
        drop_response(found);
    if (found && asked->all) operation_close(r->session, found);
    unlock_server(r->server);
    return reply_with_operations(r, &asked->operation_id, found != NULL);
}

static bool has_tag(const char *tags, str wanted) {
    for (size_t size; *tags; tags += size + (tags[size] == ',')) {
        size = strcspn(tags, ",");
        if (str_equal((str){tags, size}, wanted)) return true;
    }
    return false;
}

static bool is_meant(const InterruptRequest *asked, const operation_record *record) {
    if (asked->kind == INTERRUPT_REQUEST__KIND__TAG) return has_tag(record->tags, str_or_empty(asked->tag));
    if (asked->kind == INTERRUPT_REQUEST__KIND__OPERATION)
        return str_equal(str_of(record->id), str_or_empty(asked->operation_id));
    return asked->kind == INTERRUPT_REQUEST__KIND__ALL;
}

status handle_interrupt(request *r) {
    const InterruptRequest *asked;
    char **ids, (*copies)[ID_BYTES];
    size_t count = 0;
    TRY(request_decode(r, &interrupt_request__descriptor, &asked));
    TRY(session_find(r, true));
    TRY(ALLOCATE(r->scope, ids, MAX_SESSION_OPERATIONS));
    TRY(ALLOCATE(r->scope, copies, MAX_SESSION_OPERATIONS));
    lock_server(r->server);
    for (operation *next = r->session->operations; next; next = next->next) {
        if (next->is_done || next->is_canceled || !is_meant(asked, &next->record)) continue;
        operation_cancel(r->session, next);
        ids[count] = memcpy(copies[count], next->record.id, ID_BYTES);
        count++;
    }
    unlock_server(r->server);
    return reply_with_operations(r, ids, count);
}
