#include "api/host.h"

#include "api/command/command.h"
#include "api/live.h"
#include "catalog/delta/delta.h"
#include "catalog/memory_table.h"
#include "exec/execute.h"
#include "format/arrow/ipc.h"
#include "plan/nullability.h"

void host_interrupt_call(hitherto_connection *connection) {
    connection->shared.interrupted = true;
}

type host_row_type(const hitherto_result *result) {
    return result->row;
}

bool host_may_be_null(const hitherto_result *result, size_t column) {
    return column_may_be_null(result->plan, result->plan->columns.items[column].id);
}

const char *host_query_run_id(const hitherto_query *query) {
    return stream_query_run_id(query->running).data;
}

uint64_t host_query_mark(hitherto_query *query) {
    return stream_query_mark(query->running);
}

bool host_query_wait(hitherto_query *query, uint64_t mark, int64_t microseconds) {
    return stream_query_wait(query->running, mark == HOST_QUERY_END ? QUERY_END : mark, microseconds);
}

typedef struct build_request {
    hitherto_connection *connection;
    statement_builder build;
    void *argument;
} build_request;

static status build_statement(binder *b, void *argument, ast_statement *out) {
    const build_request *request = argument;
    host_call call = {.cx = b->cx, .scope = b->scope, .connection = request->connection, .binder = b};
    TRY(bind_among_frames(b));
    TRY(request->build(&call, request->argument, out));
    return out->kind == STATEMENT_CREATE_VIEW ? OK : bind_parameter_values(b, call.parameters);
}

hitherto_error *host_prepare(hitherto_connection *connection, statement_builder build, void *argument,
                             hitherto_result **out) {
    return statement_prepare(connection, build_statement, &(build_request){connection, build, argument}, out);
}

static status copy_fields(arena *home, column_list columns, field_list *out) {
    for (size_t i = 0; i < columns.count; i++) {
        field copy;
        TRY(str_copy(home, columns.items[i].name, &copy.name));
        TRY(type_copy(home, columns.items[i].type, &copy.type));
        TRY(PUSH(home, out, copy));
    }
    return OK;
}

static status describe_with(binder *b, arena *home, const ast_query *query, field_list *out) {
    plan *root;
    TRY(bind_statement_query(b, query, &root));
    return copy_fields(home, root->columns, out);
}

status host_describe(host_call *call, const ast_query *query, field_list *out) {
    return describe_with(call->binder, call->scope, query, out);
}

/* Runs a statement within the call's own. Its rows can be read until `scope` ends; a command may have none. */
static status open_inner(host_call *call, arena *scope, const ast_statement *statement, field_list *fields,
                         flow **rows) {
    hitherto_result inner = {.connection = call->connection, .options = *call->cx->settings};
    execution *run;
    TRY(statement_run(call->binder, scope, statement, &inner));
    row_store *nothing;
    TRY(NEW(scope, nothing, 1));
    if (!inner.plan) return store_scan(call->cx, scope, nothing, rows);
    TRY(copy_fields(call->scope, inner.plan->columns, fields));
    TRY(NEW(scope, run, 1));
    *run = (execution){.cx = call->cx, .scope = scope};
    return open_in_order(run, inner.plan, rows);
}

static status fetch_values(host_call *call, arena *scope, flow *rows, datum_list *out) {
    row_store stored;
    TRY(store_collect(call->cx, scope, rows, &stored));
    for (const batch *part = stored.batches.items; part < stored.batches.items + stored.batches.count; part++) {
        for (size_t cell = 0; cell < part->count * part->width; cell++) {
            const vector *values = &part->columns[cell % part->width];
            datum value, copy;
            TRY(vector_get(scope, values, cell / part->width, &value));
            TRY(datum_copy(call->scope, values->type, &value, &copy));
            TRY(PUSH(call->scope, out, copy));
        }
    }
    return OK;
}

status host_fetch(host_call *call, const ast_statement *statement, field_list *fields, datum_list *values) {
    arena scope = {.budget = call->scope->budget};
    flow *rows;
    status outcome = open_inner(call, &scope, statement, fields, &rows);
    if (outcome == OK) outcome = fetch_values(call, &scope, rows, values);
    arena_free(&scope);
    return outcome;
}

static status create_table(arena *home, field_list fields, table **out) {
    type row;
    TRY(type_copy(home, type_struct(fields), &row));
    return memory_table_create(home, STR("local rows"), (field_list){(field *)row.fields, row.field_count}, out);
}

status host_store(host_call *call, arena *home, const ast_statement *statement, const table **out) {
    arena scope = {.budget = call->scope->budget};
    field_list fields = {0};
    flow *rows;
    table *made = NULL;
    status outcome = open_inner(call, &scope, statement, &fields, &rows);
    if (outcome == OK) outcome = create_table(home, fields, &made);
    if (outcome == OK) outcome = memory_table_append(call->cx, &scope, made, (rule_list){0}, rows);
    arena_free(&scope);
    *out = made;
    return outcome;
}

static status append_stream(ctx *cx, arena *home, arena *scope, str stream, table **target) {
    ipc_contents contents = {0};
    row_store stored;
    flow *rows;
    TRY(ipc_read_all(cx, scope, STR("the client's rows"), stream, &contents));
    if (!*target) TRY(create_table(home, contents.fields, target));
    if (!type_equal(type_struct(contents.fields), type_struct((*target)->fields)))
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "The parts of one DataFrame must have one schema.");
    TRY(store_create(cx, scope, contents.batches, &stored));
    TRY(store_scan(cx, scope, &stored, &rows));
    return memory_table_append(cx, scope, *target, (rule_list){0}, rows);
}

status host_load(host_call *call, arena *home, str_list streams, const table **out) {
    table *made = NULL;
    if (streams.count == 0) TRY(create_table(home, (field_list){0}, &made));
    for (size_t i = 0; i < streams.count; i++) {
        arena scope = {.budget = call->scope->budget};
        status outcome = append_stream(call->cx, home, &scope, streams.items[i], &made);
        arena_free(&scope);
        TRY(outcome);
    }
    *out = made;
    return OK;
}

status host_define_view(host_call *call, str name, bool replaces, statement_builder build, void *argument) {
    catalog *all = &call->connection->catalog;
    catalog_entry *view;
    ast_statement definition = {0};
    if (!replaces && catalog_find_exactly(all, (str){0}, name))
        return fail(call->cx, ERR_TEMP_TABLE_OR_VIEW_ALREADY_EXISTS, NOWHERE, "The view `%.*s` exists already.",
                    STR_ARGS(name));
    TRY(catalog_entry_create(call->scope, ENTRY_QUERY_VIEW, name, &view));
    host_call building = *call;
    building.scope = &view->scope;
    TRY(build(&building, argument, &definition));
    binder defining = *call->binder;
    defining.defined_view = view;
    TRY(describe_with(&defining, &view->scope, definition.query, &view->columns));
    view->temporary = true;
    view->tree = definition.query;
    view->bound_with = *call->cx->settings;
    catalog_put(all, view);
    return OK;
}

bool host_drop_view(host_call *call, str name) {
    catalog_entry *found = catalog_find_exactly(&call->connection->catalog, (str){0}, name);
    if (found) catalog_remove(&call->connection->catalog, found);
    return found != NULL;
}

/* Either is NULL if there is none. */
static status find_table_and_log(host_call *call, str_list name, catalog_entry **entry, const delta_table **log) {
    catalog *all = &call->connection->catalog;
    catalog_entry *holder = NULL;
    str folder = {0};
    TRY(catalog_resolve(call->cx, call->scope, all, name, entry));
    if (*entry && (*entry)->kind == ENTRY_FILE_VIEW) TRY(find_delta_folder(call->cx, &(*entry)->files, &folder));
    if (folder.data) TRY(catalog_open_log(call->cx, call->scope, all, folder, next_serial(call->cx), &holder));
    *log = holder ? holder->log : NULL;
    return OK;
}

status host_partition_columns(host_call *call, str_list name, str_list *out) {
    catalog_entry *entry;
    const delta_table *log;
    TRY(find_table_and_log(call, name, &entry, &log));
    *out = entry ? entry->partition_columns : (str_list){0};
    if (log && log->metadata) *out = log->metadata->partition_columns;
    return OK;
}

status host_table_exists(host_call *call, str_list name, bool *out) {
    catalog_entry *entry;
    const delta_table *log;
    TRY(find_table_and_log(call, name, &entry, &log));
    *out = log ? log->version != DELTA_NO_VERSION : entry != NULL;
    return OK;
}

status host_read_setting(host_call *call, str name, str *out) {
    *out = (str){0};
    return setting_exists(call->connection, name) ? setting_read(call->connection, call->scope, name, out) : OK;
}

status host_list_settings(host_call *call, str_list *out) {
    return setting_names(call->connection, call->scope, out);
}

status host_change_setting(host_call *call, str name, str value) {
    if (!value.data) return setting_reset(call->cx, call->connection, name);
    return setting_change(call->cx, call->connection, name, value, NOWHERE);
}
