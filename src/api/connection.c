#include "api/api.h"
#include "api/host.h"
#include "base/pipe.h"

#include <stdlib.h>

const char *hitherto_version(void) {
    return HITHERTO_VERSION;
}

void turn_take(hitherto_connection *connection, size_t interrupts_seen) {
    pthread_mutex_lock(&connection->turn);
    connection->shared.tasks_total = 0;
    connection->shared.interrupted = false;
    if (connection->interrupts != interrupts_seen) connection->shared.interrupted = true;
}

hitherto_error *turn_end(hitherto_connection *connection, status outcome, const ctx *cx, arena *finished) {
    memory *budget = connection->shared.budget;
    hitherto_error *failure = outcome == OK ? NULL : error_export(outcome, cx ? &cx->error : NULL, budget);
    if (finished) arena_free(finished);
    memory_rest(budget);
    pthread_mutex_unlock(&connection->turn);
    return failure;
}

hitherto_error *api_call(hitherto_connection *connection, const settings *options, api_step step, void *argument) {
    turn_take(connection, connection->interrupts);
    arena scope = {.budget = connection->shared.budget};
    settings snapshot = options ? *options : connection->options;
    ctx *cx = NULL;
    status outcome = team_create(&scope, &connection->shared, &snapshot, &cx);
    if (outcome == OK) outcome = check_interrupt(cx);
    if (outcome == OK) outcome = step(cx, &scope, argument);
    return turn_end(connection, outcome, cx, &scope);
}

void connection_release(hitherto_connection *connection) {
    if (atomic_fetch_sub(&connection->references, 1) > 1) return;
    catalog_clear(&connection->catalog);
    arena_free(&connection->scope);
    pipes_close(&connection->shared);
    arrow_pool_release(connection->exports);
    thread_pool_destroy(connection->shared.pool);
    if (!connection->host) memory_destroy(connection->shared.budget);
    pthread_mutex_destroy(&connection->turn);
    free(connection);
}

void hitherto_close(hitherto_connection *connection) {
    if (connection) connection_release(connection);
}

static status apply_defaults(ctx *cx, arena *scope, void *connection) {
    (void)scope;
    return settings_init(cx, connection);
}

hitherto_error *hitherto_connect(hitherto_connection **out) {
    return host_connect(NULL, out);
}

hitherto_error *host_connect(const host_rules *rules, hitherto_connection **out) {
    *out = NULL;
    hitherto_connection *connection = calloc(1, sizeof *connection);
    if (!connection) return error_export(ERR_OUT_OF_MEMORY, NULL, NULL);
    pthread_mutex_init(&connection->turn, NULL);
    connection->references = 1;
    connection->options.threads = 1;
    connection->scope.budget = connection->shared.budget = rules ? rules->budget : memory_create();
    connection->shared.access = rules ? &rules->access : NULL;
    connection->host = rules;
    connection->shared.pool = thread_pool_create();
    connection->exports = arrow_pool_create();
    hitherto_error *failure = connection->shared.budget && connection->shared.pool && connection->exports
                                  ? api_call(connection, NULL, apply_defaults, connection)
                                  : error_export(ERR_OUT_OF_MEMORY, NULL, NULL);
    if (failure)
        connection_release(connection);
    else
        *out = connection;
    return failure;
}

typedef struct set_request {
    hitherto_connection *connection;
    const char *key, *value;
} set_request;

static status apply_setting(ctx *cx, arena *scope, void *argument) {
    (void)scope;
    const set_request *request = argument;
    return setting_change(cx, request->connection, str_of(request->key), str_of(request->value), NOWHERE);
}

hitherto_error *hitherto_set(hitherto_connection *connection, const char *key, const char *value) {
    return api_call(connection, NULL, apply_setting, &(set_request){connection, key, value});
}

void hitherto_interrupt(hitherto_connection *connection) {
    connection->interrupts++;
    connection->shared.interrupted = true;
}

double hitherto_progress(const hitherto_connection *connection) {
    size_t total = connection->shared.tasks_total, done = connection->shared.tasks_done;
    return total ? (double)size_min(done, total) / (double)total : 0;
}
