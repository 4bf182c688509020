/* feed.c: input streams, which are temporary views that a program pushes frames into. */
#include "stream/source/feed.h"

#include "api/api.h"
#include "format/name_index.h"
#include "sql/parse.h"

#include <stdlib.h>

struct hitherto_feed {
    hitherto_connection *connection;
    arena holder; /* of the view */
    feed *log;
};

typedef struct feed_request {
    hitherto_feed *made;
    const char *name, *schema;
} feed_request;

static status add_view(ctx *cx, arena *scope, void *argument) {
    (void)scope;
    const feed_request *request = argument;
    catalog_entry *entry;
    str spelling;
    type row;
    TRY(catalog_entry_create(&request->made->holder, ENTRY_FRAME_VIEW, str_of(request->name), &entry));
    TRY(str_copy(&entry->scope, str_of(request->schema), &spelling));
    TRY(sql_parse_schema(cx, &entry->scope, spelling, &row));
    if (row.id != TYPE_STRUCT || row.field_count == 0)
        return fail(cx, ERR_INVALID_SCHEMA__NON_STRUCT_TYPE, NOWHERE,
                    "A schema lists columns, as in 'a INT, b STRING'.");
    entry->temporary = true;
    entry->columns = (field_list){(field *)row.fields, row.field_count};
    TRY(refuse_duplicate_names(cx, entry->columns, NOWHERE));
    TRY(feed_table_create(cx, &entry->scope, entry->name, entry->columns, &entry->table));
    request->made->log = entry->table->stream->feed;
    catalog_put(&request->made->connection->catalog, entry);
    return OK;
}

hitherto_error *hitherto_input_stream(hitherto_connection *connection, const char *name, const char *schema,
                                      hitherto_feed **out) {
    *out = NULL;
    hitherto_feed *made = calloc(1, sizeof *made);
    if (!made) return error_export(ERR_OUT_OF_MEMORY, NULL, NULL);
    *made = (hitherto_feed){connection, {connection->shared.budget}};
    connection->references++;
    hitherto_error *failure = api_call(connection, NULL, add_view, &(feed_request){made, name, schema});
    if (failure)
        hitherto_feed_free(made);
    else
        *out = made;
    return failure;
}

hitherto_error *hitherto_push(hitherto_feed *input, struct ArrowArrayStream *frame) {
    const hitherto_connection *connection = input->connection;
    error described = {0};
    status outcome =
        feed_push(input->log, frame, (interruption){&connection->interrupts, connection->interrupts}, &described);
    return outcome == OK ? NULL : error_export(outcome, &described, connection->shared.budget);
}

void hitherto_feed_close(hitherto_feed *input) {
    feed_close(input->log);
}

void hitherto_feed_free(hitherto_feed *input) {
    if (!input) return;
    arena_free(&input->holder);
    connection_release(input->connection);
    free(input);
}
