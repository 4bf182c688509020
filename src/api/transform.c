/* transform.c: stateful processors as views. */
#include "api/api.h"
#include "plan/binder.h"
#include "sql/parse.h"
#include "stream/processor/value.h"

typedef struct transform_request {
    catalog *catalog;
    catalog_entry *entry;
    stateful_processor *defined;
    const hitherto_transform *given;
} transform_request;

static void release_processor(void *object) {
    const hitherto_processor *calls = object;
    if (calls->release) calls->release(calls->context);
}

static status copy_definition(ctx *cx, catalog_entry *entry, const hitherto_transform *given, stateful_processor *out) {
    arena *home = &entry->scope;
    if (!given->query || !given->output_schema || given->key_count == 0 || given->time_mode > HITHERTO_EVENT_TIME ||
        !out->calls.init || !out->calls.handle_rows || (given->initial_state && !out->calls.handle_initial_state))
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE,
                    "A stateful processor needs a query, a key, an output schema, a time mode and its handlers.");
    for (size_t i = 0; i < given->key_count; i++) {
        TRY(PUSH(home, &out->keys, (str){0}));
        TRY(str_copy(home, str_of(given->keys[i]), &out->keys.items[i]));
    }
    out->time_mode = given->time_mode;
    TRY(copy_optional(home, given->query, &entry->sql));
    TRY(copy_optional(home, given->initial_state, &out->initial_sql));
    TRY(copy_optional(home, given->event_time_column, &out->event_time_name));
    return parse_row_schema(cx, home, given->output_schema, &out->output);
}

static status add_view(ctx *cx, arena *scope, void *argument) {
    const transform_request *request = argument;
    catalog_entry *entry = request->entry;
    ast_statement written;
    TRY(copy_definition(cx, entry, request->given, request->defined));
    TRY(sql_parse_statement(cx, scope, entry->sql, &written));
    if (written.kind != STATEMENT_QUERY)
        return fail(cx, ERR_INVALID_ARGUMENT, written.at, "A stateful processor reads a query, not a command.");
    relation checked;
    binder b = {.cx = cx, .scope = scope, .catalog = request->catalog};
    TRY(bind_query(&b, written.query, &checked));
    TRY(bind_processor(&b, request->defined, &checked));
    type output = request->defined->output;
    entry->columns = (field_list){(field *)output.fields, output.field_count};
    entry->processor = request->defined;
    entry->bound_with = *cx->settings;
    entry->temporary = true;
    catalog_put(request->catalog, entry);
    return OK;
}

hitherto_error *hitherto_transform_with_state(hitherto_connection *connection, const char *name,
                                              const hitherto_transform *transform,
                                              const hitherto_processor *processor) {
    arena holder = {.budget = connection->shared.budget};
    transform_request request = {&connection->catalog, .given = transform};
    status outcome = catalog_entry_create(&holder, ENTRY_QUERY_VIEW, str_of(name), &request.entry);
    if (outcome == OK) outcome = NEW(&request.entry->scope, request.defined, 1);
    if (outcome == OK) {
        request.defined->calls = *processor;
        outcome = arena_defer(&request.entry->scope, release_processor, &request.defined->calls);
    } else {
        release_processor((void *)processor);
    }
    hitherto_error *failure =
        outcome == OK ? api_call(connection, NULL, add_view, &request) : error_export(outcome, NULL, holder.budget);
    arena_free(&holder);
    return failure;
}
