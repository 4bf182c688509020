/* session.c: a client's session is a connection of its own, made on first use and closed when released or idle. */
#include "base/system.h"
#include "server/server.h"

#include <stdlib.h>

status check_id(request *r, str id) {
    static const char shape[] = "00000000-0000-0000-0000-000000000000";
    bool is_uuid = id.size == strlen(shape);
    for (size_t i = 0; is_uuid && i < id.size; i++)
        is_uuid = shape[i] == '-' ? id.data[i] == '-' : ascii_hex_value(id.data[i]) >= 0;
    return is_uuid
               ? OK
               : fail(r->cx, ERR_INVALID_HANDLE__FORMAT, NOWHERE, "The ID of a session or operation must be a UUID.");
}

static bool is_same_session(const session_record *a, const session_record *b) {
    return strcmp(a->id, b->id) == 0 && strcmp(a->user, b->user) == 0;
}

void session_hold(session *held) {
    held->references++;
    held->used_at = steady_milliseconds();
}

static session *hold_open_session(const server *self, const session_record *wanted) {
    for (session *next = self->sessions; next; next = next->next) {
        if (!is_same_session(&next->record, wanted)) continue;
        session_hold(next);
        return next;
    }
    return NULL;
}

static status check_can_open(request *r, const session_record *wanted, bool opens) {
    const server *self = r->server;
    bool is_closed = self->is_stopping;
    for (size_t i = 0; i < size_min(self->past_session_count, KEPT_RECORDS); i++)
        is_closed |= is_same_session(&self->past_sessions[i], wanted) && !self->past_sessions[i].may_return;
    if (is_closed)
        return fail(r->cx, ERR_INVALID_HANDLE__SESSION_CLOSED, NOWHERE,
                    "The session %s was released, or was idle too long.", wanted->id);
    if (!opens)
        return fail(r->cx, ERR_INVALID_HANDLE__SESSION_NOT_FOUND, NOWHERE, "There is no session %s.", wanted->id);
    if (self->session_count < MAX_SERVER_SESSIONS) return OK;
    return fail(r->cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A server cannot have more than %d sessions.", MAX_SERVER_SESSIONS);
}

static void free_session(session *ended) {
    streams_clear(ended);
    graphs_clear(ended);
    hitherto_close(ended->connection);
    artifacts_clear(ended);
    pthread_cond_destroy(&ended->turn_ended);
    free(ended);
}

/* Another request may open it while this one connects. */
static status add_session(request *r, session *made) {
    server *self = r->server;
    lock_server(self);
    r->session = hold_open_session(self, &made->record);
    status outcome = r->session ? OK : check_can_open(r, &made->record, true);
    if (!r->session && outcome == OK) {
        made->next = self->sessions;
        self->sessions = r->session = made;
        self->session_count++;
        session_hold(made);
    }
    unlock_server(self);
    return outcome;
}

static status open_session(request *r, const session_record *wanted) {
    str server_id;
    TRY(random_uuid(r->cx, r->scope, &server_id));
    session *made = malloc(sizeof *made);
    TRY(allocated(made));
    *made = (session){r->server, *wanted, .references = 1, .turn_ended = PTHREAD_COND_INITIALIZER};
    made->record.started = milliseconds_now();
    copy_note(made->server_id, sizeof made->server_id, server_id);
    status outcome = request_check(r, host_connect(&r->server->rules, &made->connection));
    if (outcome == OK) outcome = add_session(r, made);
    if (r->session != made) free_session(made);
    return outcome;
}

status session_find(request *r, bool opens) {
    enum { SESSION_FIELD = 1, USER_FIELD = 2, USER_ID_FIELD = 1 };
    str id = message_field(r->body, SESSION_FIELD),
        user = message_field(message_field(r->body, USER_FIELD), USER_ID_FIELD);
    session_record wanted = {0};
    TRY(check_id(r, id));
    copy_note(wanted.id, sizeof wanted.id, id);
    copy_note(wanted.user, sizeof wanted.user, user);
    if (strlen(wanted.user) != user.size)
        return fail(r->cx, ERR_INVALID_ARGUMENT, NOWHERE, "A user ID is text of fewer than %d bytes.", MAX_USER_BYTES);
    lock_server(r->server);
    r->session = hold_open_session(r->server, &wanted);
    status outcome = r->session ? OK : check_can_open(r, &wanted, opens);
    unlock_server(r->server);
    return outcome != OK || r->session ? outcome : open_session(r, &wanted);
}

void session_release(session *held) {
    lock_server(held->server);
    bool is_last = --held->references == 0;
    unlock_server(held->server);
    if (is_last) free_session(held);
}

/* The caller is left with the reference that the server's list had. */
static void remove_session(server *self, session **place) {
    session *closing = *place;
    *place = closing->next;
    self->session_count--;
    while (closing->operations)
        operation_close(closing, closing->operations);
    if (closing->turn) hitherto_interrupt(closing->connection);
    closing->record.finished = milliseconds_now();
    self->past_sessions[self->past_session_count++ % KEPT_RECORDS] = closing->record;
}

void session_close(session *closing, bool may_return) {
    server *self = closing->server;
    lock_server(self);
    session **place = &self->sessions;
    while (*place && *place != closing)
        place = &(*place)->next;
    if (*place) {
        closing->record.may_return = may_return;
        remove_session(self, place);
        closing->references--; /* the caller has another */
    }
    unlock_server(self);
}

/* Stopping a session's streams may take a while. */
static void release_in_background(void *closed) {
    session_release(closed);
}

void sweep_sessions(server *self, bool all) {
    session *closed = NULL;
    lock_server(self);
    self->is_stopping |= all;
    for (session **place = &self->sessions; *place;) {
        session *next = *place;
        sweep_operations(next);
        if (count_active_streams(next) || next->turn) next->used_at = steady_milliseconds();
        if (!all && steady_milliseconds() - next->used_at < self->session_timeout) {
            place = &next->next;
            continue;
        }
        remove_session(self, place);
        next->next = closed;
        closed = next;
    }
    unlock_server(self);
    while (closed) {
        session *next = closed->next;
        if (!workers_run(&self->threads, release_in_background, closed)) session_release(closed);
        closed = next;
    }
}

status session_take_turn(request *r) {
    session *own = r->session;
    lock_server(r->server);
    while (own->turn && !(r->operation && r->operation->is_canceled))
        (void)wait_at_most(&own->turn_ended, &r->server->lock, CANCEL_CHECK_MILLISECONDS);
    status outcome = r->operation ? operation_check(r) : OK;
    if (outcome == OK) own->turn = r;
    unlock_server(r->server);
    return outcome;
}

void session_end_turn(const request *r) {
    lock_server(r->server);
    r->session->turn = NULL;
    pthread_cond_broadcast(&r->session->turn_ended);
    unlock_server(r->server);
}
